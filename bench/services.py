"""What a profiler adds to the CPU time that real programs take for each request, end to end.

One warm copy of the program runs for each side. The copies get the whole machine in turns, which
are so short that its changes of speed fall on all alike. Two processes of one program still differ
by where their memory lies, so each repeat has new ones, and counts as one observation.
"""
import statistics
import sys
from collections.abc import Mapping
from contextlib import ExitStack

from loaded_services import SERVICES, Service
from measure import NATIVE, Bench, Environment, Ratio, print_table, take_turns

CONTROL = "native again"
TURN_S = 0.01
WARM_UP_TURNS = 25
MEASURED_TURNS = 240
DEFAULT_CPU_FLOOR_PCT = 50


def sides_of(bench: Bench) -> dict[str, Environment]:
    """The second native side shows what the method reports when there is no difference."""
    peers = {name: peer for name, peer in bench.peers.items() if name != "mutrace"}
    # The budget's floor is a share of the elapsed time, of which a side now has only its part.
    floor_pct = DEFAULT_CPU_FLOOR_PCT / (4 + len(peers))
    return {NATIVE: bench.native, CONTROL: bench.native,
            "lockprof": bench.lockprof(cpu_floor=floor_pct),
            "at 0.2%": bench.lockprof(cpu_floor=floor_pct, target_overhead=0.2), **peers}


def cpu_us_each(bench: Bench, service: Service,
                sides: Mapping[str, Environment]) -> dict[str, float]:
    with ExitStack() as stack:
        places = iter(bench.runtime_dir / f"{service.__name__}{i}" for i in range(len(sides)))
        copies = {side: copy for side, (copy,) in take_turns(
            list(sides), 1,
            lambda side: stack.enter_context(service(next(places), sides[side]))).items()}
        readings = []
        for turns in WARM_UP_TURNS, MEASURED_TURNS:
            take_turns(list(sides), turns, lambda side: copies[side].work_for(TURN_S))
            readings.append({side: (copy.cpu_us(), copy.requests())
                             for side, copy in copies.items()})
    first, last = readings
    return {side: (last[side][0] - first[side][0]) / (last[side][1] - first[side][1])
            for side in sides}


def row(bench: Bench, name: str, repeats: int) -> list[str]:
    sides = sides_of(bench)
    results = []
    for _ in range(repeats):
        results.append(cpu_us_each(bench, SERVICES[name], sides))
        print(name, *(f"{us:.2f}" for us in results[-1].values()), file=sys.stderr)

    def added_pct(side: str, natives: list[str]) -> str:
        return Ratio.of_mean([100 * (us[side] / statistics.mean(us[x] for x in natives) - 1)
                              for us in results]).text(1)

    return [name, f"{statistics.median(us[NATIVE] for us in results):.1f}",
            added_pct(CONTROL, [NATIVE]),
            *(added_pct(side, [NATIVE, CONTROL]) for side in list(sides)[2:])]


def services(bench: Bench, repeats: int) -> None:
    print_table(["% of CPU time added", "native µs a request", *list(sides_of(bench))[1:]],
                [row(bench, name, 2 * repeats) for name in SERVICES])
