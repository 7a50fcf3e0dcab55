"""How often `lockprof diff` is wrong about real runs.

Each round profiles a workload three times, in random order: twice as it is, and once with the
critical section of its first lock three times as long. Rounds share no runs.
"""
import argparse
import json
import os
import random
import statistics
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from measure import Bench, bench_of, print_table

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
    changes_pct: list[float] = field(default_factory=list)


def compare(bench: Bench, before: Path, after: Path) -> Any:
    return json.loads(bench.call("diff", before, after, "--format=json"))


def tripled_lock(diff: Any) -> Any:
    return next(lock for lock in diff["locks"] if lock["name"] == TRIPLED_LOCK)


def play_round(bench: Bench, workload: Workload, seconds: float, stem: Path, tally: Tally) -> None:
    runs = {Path(f"{stem}-{name}.pb.gz"): factor
            for name, factor in (("first", 1), ("second", 1), ("tripled", 3))}
    for path in random.sample(list(runs), len(runs)):
        bench.call("run", "-o", path, "--", bench.build / "tests/hosts/tunable_load",
                   *workload.arguments(seconds, runs[path]))
    first, second, tripled = runs
    same = compare(bench, first, second)
    slower, faster = compare(bench, first, tripled), compare(bench, tripled, second)
    tally.false_alarms += any(x["verdict"] != "unchanged" for x in (same, *same["locks"]))
    tally.worse += slower["verdict"] == tripled_lock(slower)["verdict"] == "worse"
    tally.better += faster["verdict"] == tripled_lock(faster)["verdict"] == "better"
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

    tallies = {x: Tally() for x in WORKLOADS if not options.only or x.name in options.only}
    loads = []
    with bench_of(options.build) as bench:
        for number in range(rounds):
            for workload, tally in tallies.items():
                stem = (options.keep or bench.scratch) / f"{workload.name}-{number}"
                play_round(bench, workload, options.seconds, stem, tally)
                loads.append(os.getloadavg()[0])

    print(f"Runs of {options.seconds:g} s; load average {min(loads):.0f} to {max(loads):.0f}.\n")
    print_table(["workload", "false alarms", "3x is worse", "reverse is better", "wait/s at 3x"],
                [[workload.name, *(f"{n}/{rounds}" for n in (x.false_alarms, x.worse, x.better)),
                  f"{statistics.median(x.changes_pct):+.0f}%"] for workload, x in tallies.items()])
    pairs = rounds * len(tallies)
    false_alarms = sum(x.false_alarms for x in tallies.values())
    misses = sum(2 * rounds - x.worse - x.better for x in tallies.values())
    print(f"false alarms: {false_alarms} of {pairs} (target: at most 5%); "
          f"threefold changes missed: {misses} of {2 * pairs} (target: none)")
    return int(false_alarms > 0.05 * pairs or misses > 0)


if __name__ == "__main__":
    raise SystemExit(main())
