"""What the shim adds to a process's start and to its resident memory."""
import os
import re
import subprocess
import time
from pathlib import Path

from measure import NATIVE, Bench, Environment, Ratio, print_table, take_turns
from servers import SERVERS


def start_ms(environment: Environment) -> float:
    quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    began_s = time.perf_counter()
    os.waitpid(os.posix_spawn("/bin/true", ["true"], environment, file_actions=quiet), 0)
    return 1000 * (time.perf_counter() - began_s)


def start(bench: Bench, repeats: int) -> None:
    sides = {side: environment for side, environment in bench.sides().items()
             if side not in ("off", "all")}
    results = take_turns(list(sides), 40 * repeats, lambda side: start_ms(sides[side]))
    rows = [[side, Ratio.of([a - b for a, b in zip(values, results[NATIVE])]).text()]
            for side, values in results.items() if side != NATIVE]
    print_table(["start and exit of /bin/true", "ms added"], rows)


def shim_resident_kb(pid: int) -> int:
    """The shim's image, its segment, and its private state, which alone is wiped on fork."""
    total_kb = 0
    follows_image = False
    for mapping in re.split(r"\n(?=[0-9a-f]+-)", Path(f"/proc/{pid}/smaps").read_text()):
        title = mapping.partition("\n")[0]
        is_image = "liblockprof-shim" in title
        is_zeroed_data = follows_image and len(title.split()) == 5
        if is_image or is_zeroed_data or "/lockprof-" in title or re.search(r"\bwf\b", mapping):
            total_kb += int(mapping.split("\nRss:")[1].split()[0])
        follows_image = is_image
    return total_kb


def memory(bench: Bench, repeats: int) -> None:
    rows = []
    for name, kind in SERVERS.items():
        with kind(bench.scratch / name).running(bench.lockprof()) as server:
            server.load(10_000 * repeats)
            rows.append([f"{name} under load", str(shim_resident_kb(server.pid))])
    for locks in (100_000, 1_000_000):
        host = [str(bench.build / "tests/hosts/identity"), "crowd", str(locks)]
        with subprocess.Popen(host, env=bench.lockprof(), stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE) as crowd:
            assert crowd.stdout and crowd.stdout.readline()
            rows.append([f"{locks:,} locks, 1,000 threads", str(shim_resident_kb(crowd.pid))])
    print_table(["host", "KB resident: shim, state and segment"], rows)
