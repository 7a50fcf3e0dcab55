"""Where the kernel may freeze a throttled thread, no command reads what it is blocked in."""
import os
import re
import subprocess
import time
from pathlib import Path

import pytest

from fleet_support import Agent
from product import TIMEOUT_S, find_program, lock_named, wait_until
from observed import DENSE, PIPES, read_host

WITHHELD = "could not look for locks"
IS_IN_FIRST_NAMESPACE = os.readlink("/proc/self/ns/cgroup") == "cgroup:[4026531835]"


class Machine:
    """A mount namespace with made-up cgroups, in which lockprof's reads are traced."""

    def __init__(self, product):
        self.product, self.groups = product, product.scratch / "cgroups"
        self.trace = product.scratch / "trace"
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            top = self.groups / controllers
            (top / path[1:]).mkdir(parents=True, exist_ok=True)
            (top / ("release_agent" if controllers else "cgroup.controllers")).touch()
        for directory, _, _ in os.walk(self.groups):
            Path(directory, "cgroup.procs").touch()
        is_root = os.geteuid() == 0
        keeper = product.start(
            find_program("unshare"), "--mount", *([] if is_root else ["--map-root-user"]), "sh",
            "-c", f"mount --bind {self.groups} /sys/fs/cgroup && echo ready && exec cat", **PIPES)
        assert keeper.stdout.readline() == "ready\n"
        self.enter = [find_program("nsenter"), f"--target={keeper.pid}", "--mount",
                      *([] if is_root else ["--user", "--preserve-credentials"])]
        self.wrap()

    def wrap(self, *wrapper):
        """From now on the product's command runs in here."""
        command = self.product.scratch / "traced"
        words = [*self.enter, *wrapper, find_program("strace"), "-D", "-f", "--seccomp-bpf", "-y",
                 "-e", "trace=read,pread64", "-o", self.trace, self.product.build / "bin/lockprof"]
        command.write_text(f'#!/bin/sh\nexec {" ".join(map(str, words))} "$@"\n')
        command.chmod(0o755)
        self.product.command = command

    def limit(self, below="."):
        for top in [self.groups, *self.groups.glob("*cpu*/")]:
            (top / below).mkdir(exist_ok=True)
            for name, text in [("cpu.cfs_period_us", "100000"), ("cpu.cfs_quota_us", "50000"),
                               ("cpu.max", "50000 100000")]:
                (top / below / name).write_text(text + "\n")

    def start(self, scenario, preload=False):
        host = self.product.start(*self.enter, self.product.host("observed"), scenario, **PIPES,
                                  env=self.product.environment(preload))
        read_host(host)
        return host

    def read(self, name):
        """The thread of each read of that file so far."""
        return re.findall(rf"/(\d+)/{name}>", self.trace.read_text() if self.trace.exists() else "")

    def report(self, *arguments):
        return subprocess.run([self.product.build / "bin/lockprof", "report", *arguments],
                              text=True, capture_output=True, check=True).stdout


@pytest.fixture
def machine(product):
    return Machine(product)


def snapshot(product, host, *options):
    path = product.new_profile_path()
    said = product.call("snapshot", host.pid, "-o", path, "--set=kernel=faulty", *DENSE, *options)
    return path, " ".join(said.stderr.replace("lockprof:", "").split())


@pytest.mark.parametrize("options", [[], ["--seconds", 1]])
def test_a_snapshot_gives_what_is_safe_and_says_what_is_not(product, machine, options):
    machine.limit()
    path, said = snapshot(product, machine.start("states"), *options)
    assert machine.read("schedstat") and not machine.read("syscall")
    screen = " ".join(" ".join(machine.report(path).splitlines()[:24]).split())
    for text in [said, screen]:
        assert WITHHELD in text and "The process has one" in text and "kernel=patched" in text
        assert "No contention" not in text and "No wait" not in text
    report = product.report(path)
    groups = {group["name"]: group for group in report["thread_groups"]}
    for name, part in [("computing-0", "running_ns"), ("dozing-*", "sleeping_ns"),
                       ("pool-*", "unexplained_ns")]:
        assert groups[name][part]["value"] > 0
    assert report["totals"]["wait_ns"] is None


def test_run_keeps_the_shims_figures_and_spares_children(product, machine):
    machine.limit()
    path, done = product.run("sh", "-c", f"sleep 1 | {product.host('observed')} sleeper",
                             kernel="faulty", target_overhead="15%")
    assert len(set(machine.read("wchan"))) >= 4 and not machine.read("syscall")
    assert WITHHELD in done.stderr
    assert lock_named(product.report(path), "ledger_lock")["wait_ns"]["value"] > 0


def test_top_says_so(product, machine):
    machine.limit()
    text = product.call("top", machine.start("sleeper").pid, "--iterations=1", "--interval=0.5",
                        "--set=kernel=faulty").stdout
    assert machine.read("schedstat") and not machine.read("syscall")
    assert WITHHELD in text and "kernel=patched" in text


def test_the_agent_makes_no_such_read(product, machine):
    machine.limit()
    machine.start("sleeper", preload=True)
    Agent(product, ["--listen", "127.0.0.1:0", "--state-dir", product.scratch / "state", *DENSE],
          product.environment(observe="on", kernel="faulty"))
    wait_until(lambda: len(machine.read("wchan")) > 10, "the agent to observe")
    assert not machine.read("syscall")


def test_the_setting_overrules_it(product, machine):
    machine.limit()
    _, said = snapshot(product, machine.start("sleeper"), "--seconds=0.5", "--set=kernel=patched")
    assert machine.read("syscall") and WITHHELD not in said


def test_groups_above_a_namespace_may_have_a_quota(product, machine):
    machine.wrap(find_program("unshare"), "--cgroup")
    _, said = snapshot(product, machine.start("sleeper"))
    assert machine.read("schedstat") and not machine.read("syscall")
    assert "The process may have one" in said


def test_each_thread_is_judged_by_its_own_group(product, machine):
    machine.limit("slow")
    host, membership = machine.start("sleeper"), product.scratch / "membership"
    membership.write_text("0::/slow\n")
    tids = set(os.listdir(f"/proc/{host.pid}/task"))
    slow = max(tids - {str(host.pid)})
    subprocess.run([*machine.enter, "mount", "--bind", membership,
                    f"/proc/{host.pid}/task/{slow}/cgroup"], check=True)
    assert WITHHELD in snapshot(product, host)[1]
    assert set(machine.read("syscall")) == (tids - {slow} if IS_IN_FIRST_NAMESPACE else set())


def test_a_quota_that_comes_later_ends_the_reads(product, machine):
    host = machine.start("sleeper")
    watcher = product.start(product.command, "snapshot", host.pid, "--seconds=100", *DENSE, "-o",
                            product.new_profile_path(), "--set=kernel=faulty",
                            stderr=subprocess.PIPE, text=True)

    def await_looks():
        enough = len(machine.read("schedstat")) + 30
        wait_until(lambda: len(machine.read("schedstat")) > enough, "more looks")
        return len(machine.read("syscall"))
    assert bool(await_looks()) == IS_IN_FIRST_NAMESPACE
    machine.limit()
    time.sleep(0.01)
    assert await_looks() == await_looks()
    watcher.terminate()
    assert WITHHELD in watcher.communicate(timeout=TIMEOUT_S)[1]
