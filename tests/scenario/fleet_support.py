"""Services, agents and ClickHouse servers for the tests of `agent` and `fleet`."""
import os
import re
import signal
import subprocess
import urllib.error
import urllib.request
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

from product import TIMEOUT_S, wait_until
from clickhouse import CLUSTER, DIRECT, make_cluster
from fleet_proxy import Proxy

SAMPLE = re.compile(r'(\w+)(?:\{(.*)\})? (\S+)')
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')
FIGURES = ("acquisitions", "contentions", "wait_ns", "hold_ns", "wait_histogram", "hold_histogram",
           "samples", "exact", "timeouts", "failed_tries")


class Service:
    """A profiled tests/hosts/scripted_service.c, by default with every event captured."""

    def __init__(self, product, *locks, **settings):
        env = product.environment(preload=True, **{"sampler": "all", **settings})
        self.process = product.start(product.host("scripted_service"), *(locks or ["cart"]),
                                     env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                     text=True)
        self.pid = self.process.pid

    def tell(self, *words):
        print(*words, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n"
        return self

    def contend(self, times, lock=0, hold_us=100):
        return self.tell("contend", lock, hold_us, times)

    def finish(self):
        self.process.communicate(timeout=TIMEOUT_S)
        assert self.process.returncode == 0
        return self


class Agent:
    def __init__(self, product, arguments, env, **options):
        self.log_path = product.scratch / f"agent-{uuid.uuid4().hex}.log"
        with open(self.log_path, "wb") as log:
            self.process = product.start(product.command, "agent", *arguments, env=env, stderr=log,
                                         **options)
        self.url = wait_until(self.address, "the agent to listen")

    def address(self):
        assert self.process.poll() is None, self.log
        found = re.search(r"listening on (\S+)\n", self.log)
        return found and found[1]

    @property
    def log(self):
        return self.log_path.read_text()

    def get(self, path, headers={}):
        """The status and the body."""
        try:
            with DIRECT.open(urllib.request.Request(self.url + path, headers=headers),
                             timeout=TIMEOUT_S) as reply:
                return reply.status, reply.read()
        except urllib.error.HTTPError as refusal:
            return refusal.code, refusal.read()

    def samples(self, headers={}):
        lines = self.get("/metrics", headers)[1].decode().splitlines()
        parts = [SAMPLE.fullmatch(line).groups("") for line in lines if line[0] != "#"]
        return [(name, {k: re.sub(r"\\(.)", r"\1", v) for k, v in LABEL.findall(labels)},
                 float(value)) for name, labels, value in parts]

    def value(self, metric, headers={}, **wanted):
        return sum(value for name, labels, value in self.samples(headers)
                   if name == f"lockprof_{metric}" and wanted.items() <= labels.items())

    def await_value(self, metric, least, **wanted):
        wait_until(lambda: self.value(metric, **wanted) >= least, f"{metric} to reach {least}")

    def await_round(self):
        """Returns after a round that began later than this call."""
        for _ in range(2):
            last = self.value("agent_last_read_timestamp_seconds")
            self.await_value("agent_last_read_timestamp_seconds", last + 0.001)

    def await_log(self, text):
        wait_until(lambda: text in self.log, f"the agent to log {text!r}")

    def spool_files(self):
        return sorted(Path(re.search("state is in (.*)", self.log)[1]).glob("spool/*.batch"))

    def await_sent(self):
        """Until all that happened before is sent. A slow server may never empty the spool."""
        self.await_round()
        waiting = self.spool_files()
        wait_until(lambda: not any(path.exists() for path in waiting), "the spool to be sent")

    @contextmanager
    def paused(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)
        yield
        self.process.send_signal(signal.SIGCONT)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(TIMEOUT_S) == 0, self.log

    def kill(self):
        self.process.kill()
        self.process.wait()


class Fleet:
    """One test's database, on servers that start when they are first needed."""

    def __init__(self, product, servers):
        self.product = product
        self.servers = servers
        self.server = servers[0]
        self.database = f"test_{uuid.uuid4().hex}"
        self.proxies = []

    def environment(self, **settings):
        return {**self.product.environment(**{"clickhouse_database": self.database, **settings}),
                "XDG_STATE_HOME": str(self.product.scratch / "state"), "no_proxy": "*"}

    def call(self, action, *arguments, url=None, status=0, **settings):
        return self.product.call("fleet", action, "--clickhouse", url or self.server.url,
                                 *arguments, status=status, env=self.environment(**settings))

    def init(self, *arguments):
        self.server.start()
        return self.call("init", *arguments)

    def init_cluster(self):
        for server in self.servers:
            server.start()
            self.call("init", "--cluster", CLUSTER, url=server.url)

    def sql(self, statement, server=None):
        return (server or self.server).sql(statement.replace("DB.", f"{self.database}."))

    def service(self, *locks, **settings):
        return Service(self.product, *locks, **settings)

    def short_jobs(self, count, **settings):
        subprocess.run([self.product.host("short_jobs"), str(count), "8"], check=True,
                       env=self.product.environment(preload=True, sampler="all", **settings))

    def agent(self, *arguments, interval=0.1, **settings):
        return Agent(self.product, ["--listen", "0", "--interval", interval, *arguments],
                     self.environment(**settings))

    def shipping_agent(self, *arguments, url=None, **settings):
        return self.agent("--clickhouse", url or self.server.url, "--service", "shop", *arguments,
                          **settings)

    def ship_once(self, *arguments, **settings):
        agent = self.shipping_agent(*arguments, **settings)
        agent.await_sent()
        agent.stop()
        return agent

    def proxy(self, **options):
        self.proxies.append(Proxy(self.server.http_port, **options))
        return self.proxies[-1]

    def query(self, *arguments, **options):
        path = self.product.new_profile_path()
        self.call("query", *arguments, "-o", path, **options)
        return path

    def report(self, *arguments, **options):
        return self.product.report(self.query(*arguments, **options))

    def contentions(self, *arguments, **options):
        locks = self.report(*arguments, **options)["locks"]
        return sum(lock["contentions"]["value"] for lock in locks)

    def refusal(self, *arguments, **options):
        """The message of a query that must fail and write nothing."""
        path = self.product.new_profile_path()
        done = self.call("query", *arguments, "-o", path, status=2, **options)
        assert not path.exists() and done.stderr.count("\n") == 1
        return done.stderr

    def local_report(self, *services):
        return self.product.report(*[self.product.snapshot(service.pid) for service in services])

    def assert_equals_local(self, *services):
        assert essence(self.report("--service", "shop")) == essence(self.local_report(*services))

    def keep_repeats(self):
        """Stops the merges of the tables that exist, which would hide what was sent twice."""
        for server in self.servers:
            if server.process:
                server.sql("SYSTEM STOP MERGES")


def essence(report):
    """Every lock's totals with their errors, its histograms, and who waited where."""
    figures = {}
    for lock in report["locks"]:
        figures.update({(lock["name"], key): lock[key] for key in FIGURES})
        for role, key in ("waiters", "wait_ns"), ("holders", "hold_ns"):
            figures.update({(lock["name"], key, *row["stack"]): row[key] for row in lock[role]
                            if row[key]["value"]})
    return figures


@pytest.fixture(scope="session")
def clickhouse_pair(tmp_path_factory):
    servers = make_cluster(tmp_path_factory.mktemp("clickhouse"), 2)
    yield servers
    for server in servers:
        server.kill()


@pytest.fixture
def fleet(product, clickhouse_pair):
    made = Fleet(product, clickhouse_pair)
    yield made
    for proxy in made.proxies:
        proxy.close()
