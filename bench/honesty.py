"""The overhead that the profiler reports, beside its target and the CPU time really added."""
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from measure import (NATIVE, Bench, Ratio, print_table, ratios_to_native, take_turns, workers_for)
from speed import cpu_ns_each

TARGETS_PCT = (0.2, 1, 4)
ORDERS = {"uncontended": "deep 20", "contended": "contended 4", "frantic": "frantic 4"}
SETTLING_S = 2


def settled_overhead_pct(bench: Bench, order: str, target_pct: float) -> float:
    """Over the one second that follows the first two."""
    side = {"lockprof": bench.lockprof(target_overhead=target_pct)}
    with workers_for(bench, side) as workers, ThreadPoolExecutor() as pool:
        worker = workers["lockprof"]
        pool.submit(worker.work, order, 1000 * SETTLING_S + 1300)
        time.sleep(SETTLING_S)
        report = bench.report_on(worker.process.pid, "--seconds", 1)
    return float(report["profiler"]["overhead_pct"])


def settling(bench: Bench, repeats: int) -> None:
    rows = []
    for name, order in ORDERS.items():
        shares = [[settled_overhead_pct(bench, order, target) / target
                   for _ in range(max(1, repeats // 4))] for target in TARGETS_PCT]
        rows.append([name, *(f"{min(s):.2f} to {max(s):.2f}" for s in shares)])
    print_table(["reported overhead over the target", *(f"{t}%" for t in TARGETS_PCT)], rows)


def added_and_reported(bench: Bench, order: str, target_pct: float, repeats: int) -> list[str]:
    sides = {NATIVE: bench.native, "lockprof": bench.lockprof(target_overhead=target_pct)}
    results: dict[str, list[float]] = {side: [] for side in sides}
    whole_pct, fixed_pct = [], []
    for _ in range(repeats):
        with workers_for(bench, sides) as workers:
            workers["lockprof"].work(order, 300)
            turns = take_turns(list(sides), 8,
                               lambda side: cpu_ns_each(workers[side].work(order, 60)))
            profiler = bench.report_on(workers["lockprof"].process.pid)["profiler"]
        whole_pct.append(profiler["overhead_pct"])
        fixed_pct.append(profiler["fast_path_pct"])
        for side, values in turns.items():
            results[side] += values
    # Overhead is a share of the profiled process's CPU time, not of the native one's.
    ratio = ratios_to_native(results)["lockprof"]
    added = Ratio(*(100 * (1 - 1 / x) for x in (ratio.value, ratio.low, ratio.high)))
    return [f"{statistics.mean(whole_pct):.2f}", f"{statistics.mean(fixed_pct):.2f}",
            added.text(2)]


def honesty(bench: Bench, repeats: int) -> None:
    rows = [[order, f"{target}%", *added_and_reported(bench, order, target, repeats)]
            for order in ("deep 20", "contended 4", "futex 1", "condition 1") for target in (1, 10)]
    print_table(["work", "target", "reported %", "of which fast path",
                 "CPU really added %"], rows)
