"""Real programs under a load that goes on until it is paused, each with a count of its requests."""
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from measure import Environment
from programs import find_program, wait_until
from servers import LOOPBACK, MariaDB, Memcached, run_tool

FOR_EVER_S = 86400


@dataclass(frozen=True)
class Loaded:
    pid: int
    load: "subprocess.Popen[bytes]"  # what makes the requests, which may be the program itself
    requests: Callable[[], int]  # so far

    def cpu_us(self) -> float:
        """By the kernel's id for the CPU clock of another process."""
        return time.clock_gettime_ns(~self.pid << 3 | 2) / 1000

    def work_for(self, seconds: float) -> None:
        self.load.send_signal(signal.SIGCONT)
        time.sleep(seconds)
        pause(self.load)


Service = Callable[[Path, Environment], AbstractContextManager[Loaded]]


def pause(load: "subprocess.Popen[bytes]") -> None:
    load.send_signal(signal.SIGSTOP)
    assert os.WIFSTOPPED(os.waitpid(load.pid, os.WUNTRACED)[1]), f"{load.args!r} has ended"


@contextmanager
def paused_load(command: list[object], log: Path, requests: Callable[[], int],
                environment: Environment | None = None) -> Iterator["subprocess.Popen[bytes]"]:
    """Pauses it as soon as the first requests are done."""
    with log.open("w") as output, subprocess.Popen(
            [find_program(str(command[0])), *map(str, command[1:])], env=environment,
            stdout=output, stderr=output) as load:
        try:
            before = requests()
            wait_until(lambda: requests() > before, f"the requests of {command[0]}")
            pause(load)
            yield load
        finally:
            load.kill()


@contextmanager
def memcached(directory: Path, environment: Environment) -> Iterator[Loaded]:
    """One client thread: several race to connect, and the outcome moves a copy's cost by 7%."""
    def requests() -> int:
        with socket.create_connection((LOOPBACK, server.port)) as connection:
            connection.sendall(b"stats\r\nquit\r\n")
            statistics = connection.makefile().read()
        return sum(map(int, re.findall(r"STAT cmd_[gs]et (\d+)", statistics)))

    with Memcached(directory).running(environment) as server, paused_load(
            ["memcaslap", "-s", f"{LOOPBACK}:{server.port}", "--binary", "--threads=1",
             "--concurrency=16", "--win_size=1k", f"--time={FOR_EVER_S}s"], directory / "load.log",
            requests) as load:
        yield Loaded(server.pid, load, requests)


@contextmanager
def mariadb(directory: Path, environment: Environment) -> Iterator[Loaded]:
    def ask(script: str) -> str:
        return run_tool("mariadb", *database.client_options(), script=script)

    def requests() -> int:
        return int(ask("show global status like 'Com_commit'").split()[-1])

    database = MariaDB(directory)
    with database.running(environment):
        sysbench = ["oltp_read_write", f"--mysql-host={LOOPBACK}", f"--mysql-port={database.port}",
                    "--mysql-user=root", "--table-size=10000", "--rand-type=uniform"]
        ask("create or replace database sbtest")
        run_tool("sysbench", *sysbench, "prepare")
        with paused_load(["sysbench", *sysbench, "--threads=8", f"--time={FOR_EVER_S}", "run"],
                         directory / "load.log", requests) as load:
            yield Loaded(database.pid, load, requests)


@contextmanager
def db_bench(directory: Path, environment: Environment) -> Iterator[Loaded]:
    """Its write buffer is small, so that flushes are many and fall on all sides alike."""
    requests_a_line = 250

    def requests() -> int:
        return requests_a_line * log.read_text().count(") ops and (")

    directory.mkdir()
    log = directory / "load.log"
    with paused_load(["db_bench", "--benchmarks=readrandomwriterandom", f"--db={directory}/db",
                      "--threads=4", "--num=5000", "--readwritepercent=50",
                      "--compression_type=none", "--write_buffer_size=524288",
                      f"--duration={FOR_EVER_S}", f"--stats_interval={requests_a_line}"],
                     log, requests, environment) as load:
        yield Loaded(load.pid, load, requests)
    shutil.rmtree(directory)


SERVICES: dict[str, Service] = {"memcached": memcached, "db_bench": db_bench, "MariaDB": mariadb}
