"""Where a real program's added CPU time goes, by perf's samples."""
import re
import statistics
import subprocess
from collections import Counter

from loaded_services import SERVICES, Service
from measure import Bench, Environment, Ratio, print_table, take_turns
from programs import find_program

SAMPLES_A_SECOND = 10_000
WARM_UP_S = 1.5
MEASURED_S = 3

# The first that matches. Together they are all that the shim runs, calls or stands in for.
CODE = {
    "lock calls": re.compile(r"(pthread_(mutex|rwlock|spin)_|lll_lock_|mutex_wa(it|ke))"
                             r".*lib(c\.so|lockprof-shim)"),
    "the rest of the shim": re.compile(r"liblockprof-shim|\[vdso\]|_dl_find_object"),
}


def shares_pct(bench: Bench, service: Service, environment: Environment) -> dict[str, float]:
    """Over the rest of the work, in the kernel too, which is the same on both sides."""
    samples = bench.scratch / "perf.data"
    with service(bench.runtime_dir / service.__name__, environment) as loaded:
        loaded.work_for(WARM_UP_S)
        with subprocess.Popen([find_program("perf"), "record", "--quiet", "--event=cpu-clock",
                               f"--freq={SAMPLES_A_SECOND}", f"--pid={loaded.pid}",
                               f"--output={samples}"]) as perf:
            loaded.work_for(MEASURED_S)
            perf.terminate()
    listing = subprocess.run(
        [find_program("perf"), "script", f"--input={samples}", "--fields=ip,sym,dso",
         "--no-demangle"], check=True, text=True, errors="replace", capture_output=True).stdout
    counts = Counter(next((kind for kind, code in CODE.items() if code.search(line)), "rest")
                     for line in listing.splitlines())
    return {kind: 100 * counts[kind] / counts["rest"] for kind in CODE}


def row(bench: Bench, name: str, repeats: int) -> list[str]:
    sides = {"native": bench.native, "lockprof": bench.lockprof(),
             "thrifty": bench.lockprof(target_overhead=0.2)}
    shares = take_turns(list(sides), repeats,
                        lambda side: shares_pct(bench, SERVICES[name], sides[side]))

    def added_pct(side: str, *kinds: str) -> str:
        return Ratio.of([100 * sum(own[kind] - native[kind] for kind in kinds)
                         / (100 + sum(native.values()))
                         for native, own in zip(shares["native"], shares[side])]).text(2)

    return [name, f"{statistics.median(x['lock calls'] for x in shares['native']):.1f}",
            *(added_pct("lockprof", kind) for kind in CODE), added_pct("lockprof", *CODE),
            added_pct("thrifty", *CODE)]


def lock_share(bench: Bench, repeats: int) -> None:
    print_table(["% of native CPU", "native lock calls", "added to them", "the rest of the shim",
                 "added in all", "the same at 0.2%"],
                [row(bench, name, repeats) for name in SERVICES])
