"""How often printed intervals cover what a workload measured itself, beside width and error."""
import argparse
import json
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import Bench, bench_of, print_table

WAITERS = ("wait_ns", "contentions")
HOLDERS = ("blame_ns", "hold_ns", "acquisitions")
Entry = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    truth: float
    value: float
    error: float
    has_interval: bool  # "rough", "at least" and a figure without ± have none

    @staticmethod
    def of(truth: float, figure: Entry) -> "Outcome":
        return Outcome(truth, figure["value"], figure["error"],
                       figure["error"] > 0 and not figure.get("quality"))


def against_counters(lock: Entry) -> Iterator[tuple[str, Outcome]]:
    for metric in WAITERS:
        yield f"lock {metric}, by exact counters", Outcome.of(lock["exact"][metric], lock[metric])


def outcomes_of(lock: Entry, takers: list[Entry]) -> Iterator[tuple[str, Outcome]]:
    yield from against_counters(lock)
    for entry in lock, *lock["holders"]:
        entry["hold_ns"]["quality"] = entry["hold_quality"]
    for metric in ("wait_ns", "hold_ns", "acquisitions"):
        yield f"lock {metric}", Outcome.of(sum(taker[metric] for taker in takers), lock[metric])
    # A lock that the host saw busy may be free by the time of its call, and then nobody waits.
    waits = sum(taker["contentions"] for taker in takers)
    for taker in takers:
        taker["contentions"] *= lock["exact"]["contentions"] / max(waits, 1)
    for side, metrics in (("waiters", WAITERS), ("holders", HOLDERS)):
        for taker in takers:
            for stack in (entry for entry in lock[side] if taker["taker"] in entry["stack"]):
                yield from ((f"stack {metric}", Outcome.of(taker[metric], stack[metric]))
                            for metric in metrics if stack[metric]["value"])


def start(bench: Bench, scenario: str, seconds: float, target: float) -> "subprocess.Popen[bytes]":
    command = [str(bench.build / "tests/hosts/truth_intervals"), scenario, str(seconds)]
    return subprocess.Popen(command, stdout=subprocess.PIPE,
                            env=bench.lockprof(target_overhead=target, exact_counters="on"))


def one_run(bench: Bench, scenario: str, seconds: float,
            target: float) -> Iterator[tuple[str, Outcome]]:
    with start(bench, scenario, seconds, target) as process:
        truth = [json.loads(line) for line in process.communicate()[0].splitlines()]
    for lock in bench.report_on(process.pid)["locks"]:
        takers = [taker for taker in truth if taker["name"] == lock["name"]]
        if takers:
            yield from outcomes_of(lock, takers)


def windows(bench: Bench, scenario: str, count: int,
            target: float) -> Iterator[tuple[str, Outcome]]:
    """Windows of 2 s of one long run, once its budget has settled."""
    with start(bench, scenario, 3600, target) as process:
        try:
            time.sleep(4)
            for _ in range(count):
                for lock in bench.report_on(process.pid, "--seconds", 2)["locks"]:
                    if lock["exact"] and lock["name"].startswith("locks["):
                        yield from against_counters(lock)
        finally:
            process.kill()


def row(title: str, outcomes: list[Outcome]) -> list[str]:
    known = [x for x in outcomes if x.truth]
    printed = [x for x in known if x.has_interval]
    errors = sorted(100 * abs(x.value / x.truth - 1) for x in known)
    covered = sum(abs(x.value - x.truth) <= x.error for x in printed)
    widths = [100 * x.error / x.value for x in printed]
    return [title, f"{len(printed)} of {len(known)}",
            f"{100 * covered / len(printed):.0f}" if printed else "-",
            f"{statistics.median(widths):.1f}" if printed else "-",
            f"{statistics.median(errors):.2f}", f"{errors[len(errors) * 95 // 100]:.2f}",
            f"{100 * (sum(x.value for x in known) / sum(x.truth for x in known) - 1):+.1f}"]


def print_outcomes(title: str, outcomes: list[tuple[str, Outcome]]) -> None:
    by_figure = defaultdict(list)
    for figure, outcome in outcomes:
        by_figure[figure].append(outcome)
    print_table([title, "with an interval", "covered %", "median ± %", "median error %",
                 "95th percentile %", "bias %"], [row(*item) for item in by_figure.items()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--runs", type=int, default=100, help="of each workload")
    parser.add_argument("--seconds", type=float, default=2, help="of each run")
    parser.add_argument("--windows", type=int, default=10, help="of each workload, at 0.1%%")
    parser.add_argument("--target", type=float, default=1, help="target_overhead, in percent")
    parser.add_argument("--workload", choices=("sleeping", "computing"), action="append")
    options = parser.parse_args()
    with bench_of(options.build) as bench:
        for workload in options.workload or ("sleeping", "computing"):
            if options.runs:
                print_outcomes(f"{workload}, {options.runs} runs of {options.seconds:g} s", [
                    outcome for _ in range(options.runs)
                    for outcome in one_run(bench, workload, options.seconds, options.target)])
            if options.windows:
                print_outcomes(f"{workload}, {options.windows} windows of 2 s at 0.1%",
                               list(windows(bench, workload, options.windows, 0.1)))


if __name__ == "__main__":
    main()
