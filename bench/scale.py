#!/usr/bin/python3
"""Times report, diff and HTML on made-up profiles of growing size."""
import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

COMMANDS = {
    "report": ["report", "before"],
    "report --by thread": ["report", "before", "--by", "thread"],
    "report --format json": ["report", "before", "--format", "json"],
    "report --format folded": ["report", "before", "--format", "folded"],
    "report --format html": ["report", "before", "--format", "html"],
    "diff": ["diff", "before", "after"],
    "diff --format json": ["diff", "before", "after", "--format", "json"],
    "diff --format html": ["diff", "before", "after", "--format", "html"],
}


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    memory_mib: float


def measure(command: list[str], folder: str) -> Cost:
    start_s = time.monotonic()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{' '.join(command)} failed")
    return Cost(time.monotonic() - start_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def measure_size(build: Path, stacks: int, rounds: int) -> None:
    costs: dict[str, list[Cost]] = {name: [] for name in COMMANDS}
    with tempfile.TemporaryDirectory() as folder:
        for name, seed, slowdown in [("before", "1", "1"), ("after", "2", "3")]:
            measure([str(build / "bench/make_profile"), name, str(stacks), seed, slowdown], folder)
        for _ in range(rounds):
            for name, arguments in COMMANDS.items():
                costs[name].append(measure([str(build / "bin/lockprof"), *arguments], folder))
    print(f"\n{f'{stacks:,} stacks':24} {'wall s (range)':>22} {'CPU s':>7} {'MiB':>6}")
    for name, runs in costs.items():
        walls, cpus, memories = zip(*runs)
        wall = f"{statistics.median(walls):.2f} ({min(walls):.2f}-{max(walls):.2f})"
        print(f"{name:24} {wall:>22} {statistics.median(cpus):7.2f} {max(memories):6.0f}",
              flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build directory")
    parser.add_argument("--stacks", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    for stacks in arguments.stacks:
        measure_size(arguments.build.resolve(), stacks, arguments.rounds)


if __name__ == "__main__":
    main()
