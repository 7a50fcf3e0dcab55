"""Estimates at default settings, beside what the workloads measured themselves."""
import itertools
import json
import statistics
import subprocess
from typing import Any

from measure import Bench, print_table

SECONDS = 3
Locks = dict[str, dict[str, Any]]


def profile(bench: Bench, scenario: str, seconds: int = SECONDS,
            host: str = "truth_totals") -> tuple[Locks, Locks]:
    """The truth and the report, each by lock name."""
    command = [str(bench.build / "tests/hosts" / host), scenario, str(seconds)]
    with subprocess.Popen(command, env=bench.lockprof(), stdout=subprocess.PIPE) as process:
        lines = process.communicate()[0].splitlines()
    truth = {lock["name"]: lock for lock in map(json.loads, lines)}
    return truth, {lock["name"]: lock for lock in bench.report_on(process.pid)["locks"]}


def error_pct(truth: Locks, report: Locks, name: str, metric: str) -> float:
    estimate = report[name][metric]["value"] if name in report else 0
    return float(100 * abs(estimate / truth[name][metric] - 1))


def row(title: str, errors: list[float]) -> list[str]:
    return [title, f"{statistics.median(errors):.2f}", f"{max(errors):.2f}"]


def top_ten(bench: Bench, seconds: int, runs: int) -> list[str]:
    """A pair counts as out of order only where the truth differs by more than 5%."""
    errors, misordered = [], 0
    for truth, report in [profile(bench, "ranked", seconds) for _ in range(runs)]:
        top = sorted(truth, key=lambda name: -int(truth[name]["wait_ns"]))[:10]
        errors += [error_pct(truth, report, name, "wait_ns") for name in top]
        misordered += sum(truth[a]["wait_ns"] > 1.05 * truth[b]["wait_ns"] and
                          report[a]["wait_ns"]["value"] < report[b]["wait_ns"]["value"]
                          for a, b in itertools.combinations(top, 2))
    return row(f"wait of the top ten locks, {seconds} s; {misordered} pairs out of order", errors)


def blame_row(bench: Bench, scenario: str, runs: int) -> list[str]:
    shares, errors = [], []
    for _ in range(runs):
        lock = profile(bench, scenario, host="truth_blame")[1].popitem()[1]
        wait_ns = lock["wait_ns"]["value"]
        shares.append(100 * sum(holder["blame_ns"]["value"] for holder in lock["holders"]
                                if "slow_rebuild" in holder["stack"]) / wait_ns)
        errors.append(100 * abs(lock["measured_blame_ns"] / wait_ns - 1))
    return [scenario, f"{min(shares):.1f}", f"{max(errors):.2f}"]


def blame(bench: Bench, repeats: int) -> None:
    print_table(["blame", "least on the slow holder %", "worst gap to wait, unscaled %"],
                [blame_row(bench, scenario, repeats)
                 for scenario in ("mutex", "frantic_mutex", "slow_writer", "slow_reader")])


def accuracy(bench: Bench, repeats: int) -> None:
    rows = []
    for title, scenario, prefix, metric in [
            ("wait, steady contention", "steady", "steady_lock", "wait_ns"),
            ("wait, rare long stalls", "rare_stalls", "stalling_lock", "wait_ns"),
            ("count of a frantic lock", "rare_stalls", "frantic_lock", "acquisitions"),
            ("hold of rare locks beside a frantic one", "rare_holds", "rare_locks", "hold_ns")]:
        runs = [profile(bench, scenario) for _ in range(max(1, repeats // 2))]
        rows.append(row(title, [error_pct(truth, report, name, metric) for truth, report in runs
                                for name in truth if name.startswith(prefix)]))

    rows += [top_ten(bench, seconds, max(1, repeats // 4)) for seconds in (SECONDS, 5 * SECONDS)]
    print_table([f"error, in runs of {SECONDS} s unless stated", "median %", "worst %"], rows)
