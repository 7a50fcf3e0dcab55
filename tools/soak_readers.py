"""The soak's third part: the agent and `top PID` beside a service whose stacks keep changing.

One agent is only scraped. The other is also asked for totals, as by a continuous profiler. Their
intervals are short, and the service meets new stacks, locks, labels and threads as fast as it can,
so that their tables fill in a minute or two.

usage: soak_readers.py BUILD_DIRECTORY MINUTES
"""
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack
from pathlib import Path

from soak_ageing import Service, require

EVENTS_A_STEP = 2000
FEWEST_MINUTES = 6
PARTS = 8
# The first parts are left out: tables fill, and top has debug information open for a minute.
MIDDLE, END = slice(2, 5), slice(5, PARTS)
MEMORY_SLACK = 1.1
AGENT_ROUTES = {"agent": ["/metrics"], "agent with totals": ["/metrics", "/debug/pprof/contention"]}
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Reader:
    def __init__(self, stack: ExitStack, service: Service, runtime_dir: str, *words: str) -> None:
        self.process = subprocess.Popen(
            [service.command, *words], env={"LOCKPROF_RUNTIME_DIR": runtime_dir}, text=True,
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        stack.enter_context(self.process)
        stack.callback(self.process.kill)
        self.urls: list[str] = []
        self.peaks_kib = [0] * PARTS

    def serve(self, *routes: str) -> None:
        assert self.process.stderr
        address = next(line.split()[-1] for line in self.process.stderr if "listening on" in line)
        self.urls = [address + route for route in routes]

    def visit(self, part: int) -> None:
        for url in self.urls:
            with DIRECT.open(url, timeout=60) as reply:
                reply.read()
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        resident = re.search(r"VmRSS:\s*(\d+)", status)
        require(resident is not None, "a reader has ended")
        assert resident
        self.peaks_kib[part] = max(self.peaks_kib[part], int(resident[1]))


def start_readers(stack: ExitStack, service: Service, runtime_dir: str) -> dict[str, Reader]:
    readers = {"top": Reader(stack, service, runtime_dir, "top", str(service.host.pid))}
    for name, routes in AGENT_ROUTES.items():
        state_dir = stack.enter_context(tempfile.TemporaryDirectory())
        readers[name] = Reader(stack, service, runtime_dir, "agent", "--listen=127.0.0.1:0",
                               "--interval=2", f"--state-dir={state_dir}")
        readers[name].serve(*routes)
    return readers


def main() -> None:
    part_s = max(float(sys.argv[2]), FEWEST_MINUTES) * 60 / PARTS
    with ExitStack() as stack:
        runtime_dir = stack.enter_context(
            tempfile.TemporaryDirectory(prefix="soak-", dir="/dev/shm"))
        service = Service(Path(sys.argv[1]).resolve(), runtime_dir, "all")
        stack.enter_context(service.host)
        stack.callback(service.host.kill)
        service.order("live 1")
        readers = start_readers(stack, service, runtime_dir)
        for part in range(PARTS):
            end_s = time.monotonic() + part_s
            while time.monotonic() < end_s:
                events = service.order(f"drag {EVENTS_A_STEP}")
                for reader in readers.values():
                    reader.visit(part)
            peaks = (f"{name} {x.peaks_kib[part] / 1024:.0f} MiB" for name, x in readers.items())
            print(f"{(part + 1) * part_s:5.0f} s, {events} events: {', '.join(peaks)}", flush=True)
    for name, reader in readers.items():
        warm, last = max(reader.peaks_kib[MIDDLE]), max(reader.peaks_kib[END])
        require(last <= warm * MEMORY_SLACK, f"{name} grew from {warm} to {last} KiB")
    print("soak passed: no reader grew by a tenth once warm")


if __name__ == "__main__":
    main()
