"""The cost of lock calls, beside native and the peers."""
import subprocess
from collections.abc import Callable, Mapping

import cost_plot
from measure import (NATIVE, Bench, Environment, Ratio, Slice, print_table, ratios_to_native,
                     take_turns, workers_for)

UNCONTENDED = {"mutex, 1 lock": "mutex 1", "mutex, 10,000 locks": "mutex 10000",
               "adaptive mutex": "adaptive 1", "rwlock, read": "read 1",
               "rwlock, write": "write 1", "make, take, destroy": "churn 100",
               "the same over 4,096 pages": "scattered 4096", "a failed trylock": "refused 1",
               "new thread every 200 pairs": "threads 200"}
CONTENDED = {**{f"{n} threads": f"contended {n}" for n in (2, 4, 16, 64)},
             "4 threads, no work": "frantic 4", "4 threads, a convoy": "convoy 1000",
             "4 threads, 4,000 locks": "crowded 4000"}
CONVOYS = {f"holds of {steps} steps": f"convoy {steps}" for steps in (300, 1000, 3000)}
SLEEPS = {"signal, no sleeper": "signal 1", "post, no sleeper": "post 1",
          "futex wake, no sleeper": "wake 1", "another system call": "syscall 1",
          "condition: sleep and wake, 2 cores": "condition 2", "the same, 1 core": "condition 1",
          "futex: sleep and wake, 2 cores": "futex 2", "the same on 1 core": "futex 1"}
WARM_UP_MS = 300


def cpu_ns_each(work: Slice) -> float:
    return work.cpu_ns / work.operations


def operations_per_us(work: Slice) -> float:
    return 1000 * work.operations / work.wall_ns


def compare(bench: Bench, sides: Mapping[str, Environment], order: str, milliseconds: int,
            repeats: int, figure: Callable[[Slice], float]) -> dict[str, list[float]]:
    """Each repeat has new processes, since where the code and the locks lie matters a little."""
    results: dict[str, list[float]] = {side: [] for side in sides}
    for _ in range(repeats):
        with workers_for(bench, sides) as workers:
            for side, worker in workers.items():
                worker.work(order, WARM_UP_MS if side == "lockprof" else milliseconds)
            turns = take_turns(list(sides), 6,
                               lambda side: figure(workers[side].work(order, milliseconds)))
        for side, values in turns.items():
            results[side] += values
    return results


def table(bench: Bench, title: str, orders: Mapping[str, str], milliseconds: int, repeats: int,
          figure: Callable[[Slice], float]) -> dict[str, dict[str, Ratio]]:
    sides = bench.sides()
    others = [side for side in sides if side != NATIVE]
    ratios, rows = {}, []
    for name, order in orders.items():
        results = compare(bench, sides, order, milliseconds, repeats, figure)
        ratios[name] = ratios_to_native(results)
        rows.append([name, f"{Ratio.of(results[NATIVE]).value:.2f}",
                     *(ratios[name][side].text() for side in others)])
    print_table([title, NATIVE, *others], rows)
    return ratios


def uncontended(bench: Bench, repeats: int) -> None:
    ratios = table(bench, "ns a pair, and times native", UNCONTENDED, 30, repeats, cpu_ns_each)
    one = ratios["mutex, 1 lock"]
    removed = 1 - (one["lockprof"].value - 1) / (one["all"].value - 1)
    print(f"Overhead removed against `all`: {100 * removed:.2f}%\n")
    (bench.build / "cost.svg").write_text(cost_plot.draw(ratios))


def contended(bench: Bench, repeats: int) -> None:
    table(bench, "operations a µs, and share of native", CONTENDED, 60, repeats, operations_per_us)


def switches(bench: Bench, repeats: int) -> None:
    table(bench, "sleeps a ms, and share of native", CONVOYS, 60, repeats,
          lambda work: 1e6 * work.sleeps / work.wall_ns)


def sleeps(bench: Bench, repeats: int) -> None:
    table(bench, "ns of CPU each, and times native", SLEEPS, 30, repeats, cpu_ns_each)


def capture(bench: Bench, repeats: int) -> None:
    """A capture is a walk, a hash and a look-up. A sample adds its clocks, tables and accounts."""
    captures = [float(subprocess.check_output([bench.build / "bench/capture"],
                                              env={**bench.lockprof(), "LD_PRELOAD": ""}))
                for _ in range(3 * repeats)]
    sides = {NATIVE: bench.native, "all": bench.lockprof(sampler="all")}
    results = compare(bench, sides, "deep 20", 30, repeats, cpu_ns_each)
    samples = [own - native for own, native in zip(results["all"], results[NATIVE])]
    print_table(["20 frames", "ns"], [["capture of the stack", Ratio.of(captures).text(0)],
                                      ["a whole sample", Ratio.of(samples).text(0)]])
