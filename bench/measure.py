"""What the cost benchmarks share: the sides to compare, taking turns, and ratios with spread."""
import json
import os
import random
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

NATIVE = "native"
Result = TypeVar("Result")
Environment = dict[str, str]


@dataclass(frozen=True)
class Ratio:
    """A median or a mean, and its 95% interval."""
    value: float
    low: float
    high: float

    @staticmethod
    def of(values: Sequence[float]) -> "Ratio":
        source = random.Random(1)
        medians = sorted(statistics.median(source.choices(values, k=len(values)))
                         for _ in range(1000))
        return Ratio(statistics.median(values), medians[25], medians[974])

    @staticmethod
    def of_mean(values: Sequence[float]) -> "Ratio":
        """By Student's t, whose quantile this gives within 2% from five values on."""
        freedom = len(values) - 1
        quantile = 1.96 + 2.4 / freedom + 3 / freedom ** 2
        mean, margin = statistics.mean(values), quantile * statistics.stdev(values)
        return Ratio(mean, mean - margin / len(values) ** 0.5, mean + margin / len(values) ** 0.5)

    def text(self, digits: int = 3) -> str:
        return f"{self.value:.{digits}f} ({self.low:.{digits}f} to {self.high:.{digits}f})"


class Bench:
    """A build to measure, and the environments that make each side."""

    def __init__(self, build: Path, scratch: Path, runtime_dir: Path) -> None:
        self.build = build.resolve()
        self.scratch = scratch
        self.runtime_dir = runtime_dir
        self.native = {k: v for k, v in os.environ.items() if not k.startswith("LOCKPROF_")}
        self.peers: dict[str, Environment] = {}

    def lockprof(self, **settings: object) -> Environment:
        shim = next(self.build.glob("lib*/**/liblockprof-shim.so"))
        settings = {"runtime_dir": self.runtime_dir, **settings}
        return {**self.native, "LD_PRELOAD": str(shim),
                **{f"LOCKPROF_{key.upper()}": str(value) for key, value in settings.items()}}

    def add_async_profiler(self, library: Path) -> None:
        order = f"start,quiet,nativelock=1ms,file={self.scratch}/async-profiler.collapsed"
        self.peers["async-profiler"] = {**self.native, "LD_PRELOAD": str(library.resolve()),
                                        "ASPROF_COMMAND": order}

    def add_mutrace(self, library: Path) -> None:
        self.peers["mutrace"] = {**self.native, "LD_PRELOAD": str(library.resolve())}

    def sides(self) -> dict[str, Environment]:
        return {NATIVE: self.native, "lockprof": self.lockprof(),
                "off": self.lockprof(enabled="off"), "all": self.lockprof(sampler="all"),
                **self.peers}

    def call(self, *arguments: object) -> str:
        return subprocess.run([str(self.build / "bin/lockprof"), *map(str, arguments)], check=True,
                              text=True, capture_output=True,
                              env={**self.native, "LOCKPROF_RUNTIME_DIR": str(self.runtime_dir)}
                              ).stdout

    def run_to_json(self, program: str, environment: Environment) -> tuple[Any, int]:
        """Runs bench/PROGRAM to its end. Returns the JSON that it printed, and its pid."""
        with subprocess.Popen([self.build / "bench" / program], env=environment,
                              stdout=subprocess.PIPE) as process:
            return json.loads(process.communicate()[0]), process.pid

    def report_on(self, pid: int, *options: object) -> dict[str, Any]:
        path = self.scratch / "snapshot.pb.gz"
        self.call("snapshot", pid, "-o", path, *options)
        return dict(json.loads(self.call("report", path, "--format", "json")))


@contextmanager
def bench_of(build: Path) -> Iterator[Bench]:
    with tempfile.TemporaryDirectory() as scratch, \
            tempfile.TemporaryDirectory(dir="/dev/shm") as runtime_dir:
        yield Bench(build, Path(scratch), Path(runtime_dir))


def take_turns(sides: Sequence[str], rounds: int,
               measure: Callable[[str], Result]) -> dict[str, list[Result]]:
    """Measures every side once a round, in a new order each time."""
    results: dict[str, list[Result]] = {side: [] for side in sides}
    for _ in range(rounds):
        for side in random.sample(sides, len(sides)):
            results[side].append(measure(side))
    return results


def ratios_to_native(results: Mapping[str, Sequence[float]]) -> dict[str, Ratio]:
    """Each round's figure is divided by the native one of the same round."""
    return {side: Ratio.of([own / native for own, native in zip(values, results[NATIVE])])
            for side, values in results.items() if side != NATIVE}


@dataclass(frozen=True)
class Slice:
    operations: int
    wall_ns: int
    cpu_ns: int
    sleeps: int


class Worker:
    """One process of bench/locks.c."""

    def __init__(self, bench: Bench, environment: Environment) -> None:
        self.process = subprocess.Popen([bench.build / "bench/locks"], env=environment, text=True,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        stderr=subprocess.DEVNULL)

    def work(self, order: str, milliseconds: int) -> Slice:
        assert self.process.stdin and self.process.stdout
        print(order, milliseconds, file=self.process.stdin, flush=True)
        return Slice(*map(int, self.process.stdout.readline().split()))

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()


@contextmanager
def workers_for(bench: Bench, sides: Mapping[str, Environment]) -> Iterator[dict[str, Worker]]:
    workers = {side: Worker(bench, environment) for side, environment in sides.items()}
    try:
        yield workers
    finally:
        for worker in workers.values():
            worker.close()


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """As Markdown, ready for the manual."""
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row) + " |")
    print(flush=True)
