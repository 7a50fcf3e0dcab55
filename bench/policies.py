"""Compares the five sampling policies on the same work, through the real shim."""
import argparse
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from profiled import json_from, profile

POLICIES = ["all", "fixed", "contention", "overhead", "hybrid"]
LOCKS = ["hot_lock", "warm_lock", "cold_lock"]


@dataclass
class Run:
    added_ns: float  # of CPU, for each lock and unlock
    reported_ns: float  # the same, by the profiler's own account
    errors_pct: list[float]
    hot_captured_pct: float
    cold_samples_pct: float


def captured_pct(count: dict[str, float]) -> float:
    """Capturing a share p of n events gives their count the variance n (1 - p) / p."""
    return 100 / (1 + (count["error"] / 1.96) ** 2 / count["value"]) if count["value"] else 0


def judge(native: Any, truth: Any, report: Any) -> Run:
    unseen = {"wait_ns": {"value": 0}, "contentions": {"value": 0}, "samples": 0}
    by_name = {lock["name"]: lock for lock in report["locks"]}
    hot, warm, _ = locks = [by_name.get(name, unseen) for name in LOCKS]
    profiler = report["profiler"]
    return Run(
        added_ns=(truth["cpu_ns"] - native["cpu_ns"]) / truth["pairs"],
        reported_ns=(profiler["overhead_ns"] + profiler["fast_path_ns"]) / truth["pairs"],
        errors_pct=[100 * abs(lock["wait_ns"]["value"] / max(truth[name], 1) - 1)
                    for name, lock in zip(LOCKS, locks)],
        hot_captured_pct=captured_pct(hot["contentions"]),
        cold_samples_pct=100 * (1 - (hot["samples"] + warm["samples"]) / profiler["samples"]))


def spread(values: list[float]) -> str:
    return f"{median(values):.1f} ({min(values):.1f} to {max(values):.1f})"


def print_table(runs: dict[str, list[Run]]) -> None:
    print("| policy | CPU added, ns a pair | removed against `all`, % "
          "| both as the profiler reports them | error of wait: hot, warm, cold, % "
          "| hot events captured, % | samples on cold locks, % |")
    print("|---" * 7 + "|")
    reported_ns = {policy: median(run.reported_ns for run in own) for policy, own in runs.items()}
    for policy, own in runs.items():
        removed = [100 * (1 - run.added_ns / whole.added_ns)
                   for run, whole in zip(own, runs["all"])]
        errors = [median(run.errors_pct[i] for run in own) for i in range(len(LOCKS))]
        print(f"| `{policy}` | {spread([run.added_ns for run in own])} "
              f"| {spread(removed)} "
              f"| {reported_ns[policy]:.1f}, "
              f"{100 * (1 - reported_ns[policy] / reported_ns['all']):.1f} "
              f"| {', '.join(f'{error:.1f}' for error in errors)} "
              f"| {median(run.hot_captured_pct for run in own):.1f} "
              f"| {median(run.cold_samples_pct for run in own):.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()

    runs: dict[str, list[Run]] = {policy: [] for policy in POLICIES}
    native_ns = []
    for round_ in range(arguments.rounds):
        native = json_from(arguments.build / "bench/mixed_locks")
        native_ns.append(native["cpu_ns"] / native["pairs"])
        for i in range(len(POLICIES)):
            policy = POLICIES[(round_ + i) % len(POLICIES)]
            runs[policy].append(judge(native, *profile(arguments.build, "mixed_locks", policy)))
    print(f"Medians and ranges of {arguments.rounds} rounds. Without the shim, a pair and its "
          f"share of the work take {spread(native_ns)} ns.\n")
    print_table(runs)


if __name__ == "__main__":
    main()
