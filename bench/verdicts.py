"""How often `lockprof compare` and `lockprof diff` are wrong about real runs.

Each try sets a workload against itself, or against a copy in which the critical section of the
first lock is longer. Odd tries put the longer one first. Tries share no runs, and every option of
lockprof has its default. A try is right if that lock gets the right verdict, and the whole gets
the same or `moved`. It is wrong if either gets the opposite one, or, between identical commands,
if anything gets a verdict but `unchanged` or `inconclusive`.
"""
import argparse
import json
import os
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import Bench, bench_of, print_table

CHANGED_LOCK = "locks[0]"


@dataclass(frozen=True)
class Workload:
    """The arguments of tests/hosts/tunable_load.c."""
    name: str
    mode: str
    threads: int
    pause_us: int
    holds_us: tuple[int, ...]

    def command(self, bench: Bench, seconds: float, factor: float) -> list[str]:
        holds = (round(self.holds_us[0] * factor), *self.holds_us[1:])
        return [str(x) for x in (bench.build / "tests/hosts/tunable_load", self.mode, seconds,
                                 self.threads, self.pause_us, *holds)]


WORKLOADS = (
    Workload("sleeping", "sleep", 6, 6000, (400,)),
    Workload("sleeping-saturated", "sleep", 4, 100, (1000,)),
    Workload("eight-locks", "sleep", 8, 4000, (400,) * 8),
    Workload("computing", "compute", 2, 100, (25,)),
    Workload("computing-saturated", "compute", 4, 2, (50,)),
    Workload("computing-brief", "compute", 4, 20, (10,)),
)


@dataclass(frozen=True)
class Question:
    """`runs` is None for `compare`. The target is the least share right, or the most wrong."""
    name: str
    runs: int | None
    factor: float
    target: float


QUESTIONS = (
    Question("compare-same", None, 1, 0.02),
    Question("compare-1.2x", None, 1.2, 0.9),
    Question("diff3-same", 3, 1, 0.05),
    Question("diff3-1.3x", 3, 1.3, 0.8),
    Question("diff1-same", 1, 1, 0.05),
    Question("diff1-3x", 1, 3, 1),
)


@dataclass(frozen=True)
class Outcome:
    right: bool
    wrong: bool
    seconds: float
    load: float


def diff_in_turns(bench: Bench, commands: dict[str, list[str]], runs: int) -> str:
    with tempfile.TemporaryDirectory(dir=bench.scratch) as directory:
        options = []
        for number in range(runs):
            for side in random.sample(list(commands), 2):
                path = f"{directory}/{side}{number}.pb.gz"
                bench.call("run", "-o", path, "--", *commands[side])
                options.append(f"--{side}={path}")
        return bench.call("diff", *options, "--format=json")


def judge(diff: Any, expected: str) -> Outcome:
    lock = next(lock for lock in diff["locks"] if lock["name"] == CHANGED_LOCK)
    if expected == "unchanged":
        wrong = any(x["verdict"] not in ("unchanged", "inconclusive")
                    for x in (diff, *diff["locks"]))
        right = not wrong
    else:
        wrong = bool({diff["verdict"], lock["verdict"]} - {expected, "unchanged", "moved",
                                                           "inconclusive"})
        right = lock["verdict"] == expected and diff["verdict"] in (expected, "moved")
    seconds = (diff["before"]["duration_ns"] + diff["after"]["duration_ns"]) / 1e9
    return Outcome(right, wrong, seconds, os.getloadavg()[0])


def try_once(bench: Bench, seconds: float, workload: Workload, question: Question,
             number: int) -> Outcome:
    factors = (question.factor, 1) if number % 2 else (1, question.factor)
    before, after = (workload.command(bench, seconds, factor) for factor in factors)
    if question.runs:
        output = diff_in_turns(bench, {"before": before, "after": after}, question.runs)
    else:
        output = bench.call("compare", shlex.join(before), shlex.join(after), "--format=json")
    expected = "unchanged" if question.factor == 1 else "better" if number % 2 else "worse"
    diff = json.loads(output)
    outcome = judge(diff, expected)
    print(f"{workload.name} {question.name} {outcome.seconds:.0f} s:",
          "right" if outcome.right else f"not {expected}. {diff['headline']}", file=sys.stderr)
    return outcome


@contextmanager
def busy_processes(count: int) -> Iterator[None]:
    spinners = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(count)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def cell(question: Question, outcomes: list[Outcome]) -> str:
    wrong = sum(x.wrong for x in outcomes)
    if question.factor == 1:
        return f"{wrong}/{len(outcomes)} false"
    time = "" if question.runs else f" in {statistics.median(x.seconds for x in outcomes):.0f} s"
    return (f"{sum(x.right for x in outcomes)}/{len(outcomes)} found{time}"
            + (f", {wrong} reversed" if wrong else ""))


def meets_target(question: Question, outcomes: list[Outcome]) -> bool:
    wrong = statistics.mean(x.wrong for x in outcomes)
    if question.factor == 1:
        return wrong <= question.target
    return wrong == 0 and statistics.mean(x.right for x in outcomes) >= question.target


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--tries", "--rounds", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=2, help="the length of each run")
    parser.add_argument("--only", choices=[x.name for x in WORKLOADS], action="append")
    parser.add_argument("--ask", choices=[x.name for x in QUESTIONS], action="append")
    parser.add_argument("--jobs", type=int, default=1,
                        help="tries to make side by side; sleeping workloads allow many")
    parser.add_argument("--busy", type=int, default=0, help="processes that spin meanwhile")
    options = parser.parse_args()
    workloads = [x for x in WORKLOADS if not options.only or x.name in options.only]
    questions = [x for x in QUESTIONS if not options.ask or x.name in options.ask]

    with bench_of(options.build) as bench, busy_processes(options.busy), \
            ThreadPoolExecutor(options.jobs) as pool:
        tries = [(workload, question,
                  pool.submit(try_once, bench, options.seconds, workload, question, number))
                 for number in range(options.tries)
                 for question in questions for workload in workloads]
        results = [(workload, question, future.result()) for workload, question, future in tries]

    def outcomes(question: Question, workload: Workload | None = None) -> list[Outcome]:
        return [x for w, q, x in results if q == question and workload in (w, None)]

    loads = [x.load for _, _, x in results]
    print(f"Runs of {options.seconds:g} s; load average {min(loads):.0f} to {max(loads):.0f}.\n")
    print_table(["workload", *(x.name for x in questions)],
                [[workload.name if workload else "all",
                  *(cell(x, outcomes(x, workload)) for x in questions)]
                 for workload in (*workloads, None)])
    missed = [x.name for x in questions if not meets_target(x, outcomes(x))]
    print(f"targets missed: {', '.join(missed) or 'none'}")
    return int(bool(missed))


if __name__ == "__main__":
    raise SystemExit(main())
