"""How often `lockprof diff` is wrong about real runs.

Each round profiles a workload three times, in random order: twice as it is, and once with the
critical section of its first lock three times as long. Rounds share no runs.
"""
import argparse
import json
import os
import random
import statistics
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

TRIPLED_LOCK = "locks[0]"


@dataclass(frozen=True)
class Workload:
    """The arguments of tests/hosts/tunable_load.c."""
    name: str
    mode: str
    threads: int
    pause_us: int
    holds_us: tuple[int, ...]

    def arguments(self, seconds: float, factor: int) -> list[str]:
        holds = (self.holds_us[0] * factor, *self.holds_us[1:])
        return [str(x) for x in (self.mode, seconds, self.threads, self.pause_us, *holds)]


WORKLOADS = (
    Workload("sleeping", "sleep", 6, 6000, (400,)),
    Workload("sleeping-saturated", "sleep", 4, 100, (1000,)),
    Workload("eight-locks", "sleep", 8, 4000, (400,) * 8),
    Workload("computing", "compute", 2, 100, (25,)),
    Workload("computing-saturated", "compute", 4, 2, (50,)),
    Workload("computing-brief", "compute", 4, 2, (1,)),
)


@dataclass
class Tally:
    false_alarms: int = 0
    worse: int = 0
    better: int = 0
    per_acquisition: int = 0
    changes_pct: list[float] = field(default_factory=list)


def compare(build: Path, before: Path, after: Path) -> Any:
    command = [build / "bin/lockprof", "diff", before, after, "--format=json"]
    return json.loads(subprocess.check_output(list(map(str, command))))


def tripled_lock(diff: Any) -> Any:
    return next(lock for lock in diff["locks"] if lock["name"] == TRIPLED_LOCK)


def play_round(build: Path, workload: Workload, seconds: float, stem: Path, tally: Tally) -> None:
    runs = {Path(f"{stem}-{name}.pb.gz"): factor
            for name, factor in (("first", 1), ("second", 1), ("tripled", 3))}
    for path in random.sample(list(runs), len(runs)):
        subprocess.run([build / "bin/lockprof", "run", "-o", path, "--",
                        build / "tests/hosts/tunable_load",
                        *workload.arguments(seconds, runs[path])], check=True, capture_output=True)
    first, second, tripled = runs
    same = compare(build, first, second)
    slower, faster = compare(build, first, tripled), compare(build, tripled, second)
    tally.false_alarms += any(x["verdict"] != "unchanged" for x in (same, *same["locks"]))
    tally.worse += slower["verdict"] == tripled_lock(slower)["verdict"] == "worse"
    tally.better += faster["verdict"] == tripled_lock(faster)["verdict"] == "better"
    tally.per_acquisition += tripled_lock(slower)["judged"]["per"] == "acquisition"
    tally.changes_pct.append(tripled_lock(slower)["wait"]["change_pct"] or float("inf"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=2, help="the length of each run")
    parser.add_argument("--only", choices=[x.name for x in WORKLOADS], action="append")
    parser.add_argument("--keep", type=Path, help="a directory to leave the profiles in")
    options = parser.parse_args()
    rounds = options.rounds

    print(f"{rounds} rounds of {options.seconds:g} s runs; load average {os.getloadavg()[0]:.1f}")
    print(f"{'workload':20} {'false alarms':>12} {'3x worse':>9} {'reverse better':>15} "
          f"{'wait/s (median)':>16} {'by acquisition':>15}")
    tallies = []
    with tempfile.TemporaryDirectory() as scratch:
        for workload in WORKLOADS:
            if options.only and workload.name not in options.only:
                continue
            tally = Tally()
            for number in range(rounds):
                stem = Path(options.keep or scratch) / f"{workload.name}-{number}"
                play_round(options.build, workload, options.seconds, stem, tally)
            tallies.append(tally)
            print(f"{workload.name:20} {tally.false_alarms:12} {tally.worse:9} {tally.better:15} "
                  f"{statistics.median(tally.changes_pct):+15.0f}% {tally.per_acquisition:15}",
                  flush=True)
    pairs = rounds * len(tallies)
    false_alarms = sum(x.false_alarms for x in tallies)
    misses = sum(2 * rounds - x.worse - x.better for x in tallies)
    print(f"false alarms: {false_alarms} of {pairs} (target: at most 5%); "
          f"threefold changes missed: {misses} of {2 * pairs} (target: none)")
    return int(false_alarms > 0.05 * pairs or misses > 0)


if __name__ == "__main__":
    raise SystemExit(main())
