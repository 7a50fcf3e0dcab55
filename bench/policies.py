"""Compares the five sampling policies on the same work, through the real shim."""
import argparse
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from measure import NATIVE, Bench, Ratio, bench_of, print_table, take_turns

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


def run_side(bench: Bench, side: str) -> tuple[Any, Any]:
    if side == NATIVE:
        return bench.run_to_json("mixed_locks", bench.native)[0], None
    truth, pid = bench.run_to_json("mixed_locks", bench.lockprof(sampler=side))
    return truth, bench.report_on(pid)


def row_of(policy: str, runs: list[Run], whole_runs: list[Run]) -> list[str]:
    pairs = list(zip(runs, whole_runs))
    reported_pct = median(100 * (1 - run.reported_ns / whole.reported_ns) for run, whole in pairs)
    return [f"`{policy}`",
            Ratio.of([run.added_ns for run in runs]).text(0),
            Ratio.of([100 * (1 - run.added_ns / whole.added_ns) for run, whole in pairs]).text(1),
            f"{median(run.reported_ns for run in runs):.1f}, {reported_pct:.1f}",
            ", ".join(f"{median(run.errors_pct[i] for run in runs):.1f}"
                      for i in range(len(LOCKS))),
            f"{median(run.hot_captured_pct for run in runs):.1f}",
            f"{median(run.cold_samples_pct for run in runs):.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()

    with bench_of(arguments.build) as bench:
        results = take_turns([NATIVE, *POLICIES], arguments.rounds,
                             lambda side: run_side(bench, side))
    natives = [truth for truth, _ in results[NATIVE]]
    runs = {policy: [judge(native, *result) for native, result in zip(natives, results[policy])]
            for policy in POLICIES}
    native_ns = Ratio.of([native["cpu_ns"] / native["pairs"] for native in natives])
    print(f"Medians of {arguments.rounds} rounds, with 95% intervals. Natively, a lock and unlock "
          f"with its share of the work takes {native_ns.text(0)} ns.\n")
    print_table(["policy", "CPU added to each, ns", "removed against `all`, %",
                 "both by the profiler's own account", "error of wait: hot, warm, cold, %",
                 "hot events captured, %", "samples on cold locks, %"],
                [row_of(policy, runs[policy], runs["all"]) for policy in POLICIES])


if __name__ == "__main__":
    main()
