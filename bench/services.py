"""What the shim adds to real programs: CPU time for each request, and the 99th percentile."""
import os
import random
import re
import shutil
import socket
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from measure import NATIVE, Bench, Environment, print_table, ratios_to_native
from programs import find_program
from servers import LOOPBACK, MariaDB, Memcached, run_tool

CONTROL = "native again"
ROUNDS = 10


@dataclass(frozen=True)
class Load:
    cpu_us_each: float
    p99_us: float


Runner = Callable[[], Load]
Service = Callable[[Path, Environment], AbstractContextManager[Runner]]


def cpu_us(pid: int) -> float:
    """By the kernel's id for the CPU clock of another process."""
    return time.clock_gettime_ns(~pid << 3 | 2) / 1000


def figure(pattern: str, text: str) -> float:
    found = re.search(pattern, text)
    assert found, f"no {pattern!r} in: {text}"
    return float(found[1])


@contextmanager
def memcached(directory: Path, environment: Environment) -> Iterator[Runner]:
    requests = 20_000

    def run() -> Load:
        """memcaslap gives no percentiles, so one more client times its own requests."""
        before_us, latencies_us = cpu_us(server.pid), []
        load = pool.submit(server.send_load, requests)
        with socket.create_connection((LOOPBACK, server.port)) as probe:
            while not load.done():
                began_s = time.perf_counter()
                probe.sendall(b"get absent\r\n")
                probe.recv(64)
                latencies_us.append(1e6 * (time.perf_counter() - began_s))
                time.sleep(0.001)
        load.result()
        return Load((cpu_us(server.pid) - before_us) / (requests + len(latencies_us)),
                    statistics.quantiles(latencies_us, n=100)[98])

    with Memcached(directory).running(environment) as server, ThreadPoolExecutor() as pool:
        yield run


@contextmanager
def mariadb(directory: Path, environment: Environment) -> Iterator[Runner]:
    transactions = 400
    database = MariaDB(directory)

    def sysbench(*arguments: object) -> str:
        return run_tool("sysbench", "oltp_read_write", f"--mysql-host={LOOPBACK}",
                        f"--mysql-port={database.port}", "--mysql-user=root", "--table-size=20000",
                        "--rand-type=uniform", *arguments)

    def run() -> Load:
        before_us = cpu_us(database.pid)
        output = sysbench("--threads=8", f"--events={transactions}", "--percentile=99", "run")
        return Load((cpu_us(database.pid) - before_us) / transactions,
                    1000 * figure(r"99th percentile: +([\d.]+)", output))

    with database.running(environment):
        run_tool("mariadb", *database.client_options(), script="create database sbtest")
        sysbench("prepare")
        yield run


@contextmanager
def db_bench(directory: Path, environment: Environment) -> Iterator[Runner]:
    threads, writes = 4, 25_000

    def run() -> Load:
        """A whole process each time, so the shim's start and first captures are in the figure."""
        with subprocess.Popen(
                [find_program("db_bench"), "--benchmarks=readrandomwriterandom",
                 f"--db={directory}", f"--threads={threads}", f"--num={writes}",
                 "--readwritepercent=50", "--histogram", "--compression_type=none"],
                env=environment, text=True, stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL) as process:
            assert process.stdout
            output = process.stdout.read()
            _, process.returncode, usage = os.wait4(process.pid, 0)
        spent_us = 1e6 * (usage.ru_utime + usage.ru_stime)
        shutil.rmtree(directory)
        return Load(spent_us / (threads * writes), figure(r"P99: ([\d.]+)", output))

    yield run


SERVICES: dict[str, tuple[str, Service]] = {  # the program's name, and how to run it
    "memcached, memcaslap": ("memcached", memcached),
    "RocksDB, db_bench": ("db_bench", db_bench),
    "MariaDB, sysbench": ("mariadbd", mariadb),
}


def run_together(runners: dict[str, Runner], source: random.Random) -> dict[str, Load]:
    """At once, so that every change in the machine's speed falls on all sides alike."""
    with ThreadPoolExecutor(len(runners)) as pool:
        started = {side: pool.submit(runners[side])
                   for side in source.sample(list(runners), len(runners))}
        return {side: load.result() for side, load in started.items()}


def compare(bench: Bench, service: Service, repeats: int) -> list[str]:
    """A second native side shows what the method reports when there is no difference."""
    sides = {NATIVE: bench.native, "lockprof": bench.lockprof(), CONTROL: bench.native}
    loads: dict[str, list[Load]] = {side: [] for side in sides}
    source = random.Random(1)
    for _ in range(repeats):
        places = {side: bench.runtime_dir / f"data{i}" for i, side in enumerate(sides)}
        with service(places[NATIVE], sides[NATIVE]) as native, \
                service(places["lockprof"], sides["lockprof"]) as profiled, \
                service(places[CONTROL], sides[CONTROL]) as control:
            runners = {NATIVE: native, "lockprof": profiled, CONTROL: control}
            run_together(runners, source)
            for _ in range(ROUNDS):
                for side, load in run_together(runners, source).items():
                    loads[side].append(load)
        for place in places.values():
            shutil.rmtree(place, ignore_errors=True)
    cpu = ratios_to_native({side: [x.cpu_us_each for x in loads[side]] for side in sides})
    p99 = ratios_to_native({side: [x.p99_us for x in loads[side]] for side in sides})
    return [f"{statistics.median(x.cpu_us_each for x in loads[NATIVE]):.1f}",
            cpu["lockprof"].text(), cpu[CONTROL].text(), p99["lockprof"].text(2)]


def services(bench: Bench, repeats: int) -> None:
    rows = [[title, *compare(bench, service, repeats)] for title, (_, service) in SERVICES.items()]
    print_table(["service", "native CPU µs a request", "CPU, times native", CONTROL,
                 "p99, times native"], rows)
