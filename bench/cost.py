"""Measures lockprof beside native and its peers. Run it through `./dev bench`."""
import argparse
from collections.abc import Callable
from pathlib import Path

import accuracy
import footprint
import gain
import honesty
import lock_share
import observer
import services
import speed
import stalls
from measure import Bench, bench_of

PARTS: dict[str, Callable[[Bench, int], None]] = {
    "uncontended": speed.uncontended, "contended": speed.contended, "capture": speed.capture,
    "switches": speed.switches, "sleeps": speed.sleeps,
    "start": footprint.start, "memory": footprint.memory, "accuracy": accuracy.accuracy,
    "blame": accuracy.blame, "settling": honesty.settling, "honesty": honesty.honesty,
    "services": services.services, "lock-share": lock_share.lock_share,
    "observer": observer.accuracy, "observer-budget": observer.budget,
    "observer-slowdown": observer.slowdown, "gain": gain.gain, "stalls": stalls.stalls,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of: {', '.join(PARTS)}")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--repeats", type=int, default=8)
    parser.add_argument("--async-profiler", type=Path, metavar="libasyncProfiler.so")
    parser.add_argument("--mutrace", type=Path, metavar="libmutrace.so")
    options = parser.parse_args()
    for part in set(options.parts) - set(PARTS):
        parser.error(f"there is no part '{part}'")
    for library in options.async_profiler, options.mutrace:
        if library and not library.is_file():
            parser.error(f"there is no file {library}")

    with bench_of(options.build) as bench:
        if options.async_profiler:
            bench.add_async_profiler(options.async_profiler)
        if options.mutrace:
            bench.add_mutrace(options.mutrace)
        for part in options.parts or PARTS:
            PARTS[part](bench, options.repeats)


if __name__ == "__main__":
    main()
