"""The share of a real program's CPU time that is spent in lock code, by perf's samples."""
import os
import re
import shutil
import statistics
import subprocess
import time
from collections import Counter, defaultdict
from pathlib import Path

from measure import Bench, Environment, Ratio, print_table
from programs import find_program
from services import SERVICES, Service

SAMPLES_A_SECOND = 10_000
WARM_UP_S = 2
MEASURED_S = 5

# The first that matches. Together they are all that the shim runs, calls or stands in for.
CODE = {
    "calls": re.compile(r"(pthread_(mutex|rwlock|spin)_|lll_lock_|mutex_wake_waiter)"
                        r".*lib(c\.so|lockprof-shim)"),
    "sampling": re.compile(r"liblockprof-shim|\[vdso\]|_dl_find_object"),
}


def record(service: Service, directory: Path, environment: Environment, samples: Path) -> str:
    """Returns the times between which the service was warm. perf follows later children."""
    with subprocess.Popen([find_program("perf"), "record", "--quiet", "--event=cpu-clock",
                           f"--freq={SAMPLES_A_SECOND}", f"--pid={os.getpid()}",
                           "--clockid=monotonic", f"--output={samples}"]) as perf:
        try:
            time.sleep(1)
            with service(directory, environment) as run:
                for limit_s in WARM_UP_S, MEASURED_S:
                    began_s = time.monotonic()
                    while time.monotonic() < began_s + limit_s:
                        run()
                window = f"{began_s:.6f},{time.monotonic():.6f}"
        finally:
            perf.terminate()
    shutil.rmtree(directory, ignore_errors=True)
    return window


def count_samples(samples: Path, window: str, program: str) -> Counter[str]:
    """Those of the program's processes, in the kernel too, by the kind of code."""
    listing = subprocess.run(
        [find_program("perf"), "script", f"--input={samples}", "--fields=pid,ip,sym,dso",
         f"--time={window}", "--no-demangle"],
        check=True, text=True, errors="replace", capture_output=True).stdout
    by_pid: dict[str, Counter[str]] = defaultdict(Counter)
    own_pids = set()
    for line in listing.splitlines():
        pid = line.split()[0]
        by_pid[pid][next((kind for kind, code in CODE.items() if code.search(line)), "rest")] += 1
        if line.endswith(f"/{program})"):
            own_pids.add(pid)
    return sum((by_pid[pid] for pid in own_pids), Counter())


def shares_pct(bench: Bench, title: str, environment: Environment) -> dict[str, float]:
    """Over the rest of the work, which is the same on both sides."""
    program, service = SERVICES[title]
    samples = bench.scratch / "perf.data"
    window = record(service, bench.runtime_dir / "data", environment, samples)
    counts = count_samples(samples, window, program)
    return {kind: 100 * counts[kind] / counts["rest"] for kind in CODE}


def lock_share(bench: Bench, repeats: int) -> None:
    rows = []
    for title in SERVICES:
        pairs = [(shares_pct(bench, title, bench.native),
                  shares_pct(bench, title, bench.lockprof())) for _ in range(repeats)]
        added = [[100 * (own[kind] - native[kind]) / (100 + sum(native.values()))
                  for native, own in pairs] for kind in CODE]
        rows.append([title, f"{statistics.median(native['calls'] for native, _ in pairs):.1f}",
                     *(Ratio.of(values).text(2) for values in added),
                     Ratio.of([sum(parts) for parts in zip(*added)]).text(2)])
    print_table(["service", "native lock calls, % of CPU", "added to them", "added by sampling",
                 "added in all"], rows)
