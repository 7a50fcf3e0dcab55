"""Keeps a churning host under the shim, snapshotting and tuning it, and checks that it lasts.

usage: soak.py BUILD_DIRECTORY MINUTES
"""
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

CHECK_INTERVAL_S = 10
FEWEST_CHECKS = 6
HANG_S = 60
MEMORY_SLACK_KIB = 2048
KEEP_ENDED = 16
TOTALS = ("acquisitions", "contentions", "wait_ns", "hold_ns")
TUNINGS = (["sampler=all"], ["sampler=hybrid", "target_overhead=0.2"], ["enabled=off"],
           ["enabled=on", "sampler=fixed", "idle_waits=on"], ["sampler=contention"],
           ["sampler=overhead", "exact_counters=on", "idle_waits=off"],
           ["sampler=hybrid", "target_overhead=4", "exact_counters=off"])


class SoakFailure(Exception):
    pass


def require(condition: bool, complaint: str) -> None:
    if not condition:
        raise SoakFailure(complaint)


@dataclass
class Reading:
    progress: list[int]
    private_kib: int
    shared_kib: int
    segments: int
    totals: dict[tuple[str, str], int]  # by lock and figure


class Soak:
    def __init__(self, build: Path, scratch: Path, runtime_dir: Path) -> None:
        self.command = build / "bin/lockprof"
        self.profile = scratch / "soak.pb.gz"
        self.log = scratch / "progress"
        self.runtime_dir = runtime_dir
        self.environment = {"LOCKPROF_RUNTIME_DIR": str(runtime_dir),
                            "LOCKPROF_KEEP_ENDED": str(KEEP_ENDED)}
        shim = next(build.glob("lib*/**/liblockprof-shim.so"))
        hosts = build / "tests/hosts"
        with self.log.open("w") as log:
            self.host = subprocess.Popen(
                [hosts / "soak", hosts / "libhazard_plugin.so"], stdin=subprocess.PIPE, stdout=log,
                env={**self.environment, "LD_PRELOAD": str(shim)})

    def lockprof(self, *arguments: object) -> str:
        done = subprocess.run([self.command, *map(str, arguments)], env=self.environment,
                              capture_output=True, text=True, timeout=HANG_S)
        require(done.returncode == 0, f"lockprof {arguments[0]} failed: {done.stderr.strip()}")
        return done.stdout

    def await_progress(self) -> list[int]:
        size = self.log.stat().st_size
        deadline_s = time.monotonic() + HANG_S
        while self.log.stat().st_size == size:
            require(self.host.poll() is None, f"the host ended with status {self.host.returncode}")
            require(time.monotonic() < deadline_s, f"the host has hung for {HANG_S} s")
            time.sleep(0.1)
        return list(map(int, self.log.read_text().splitlines()[-1].split()))

    def read(self) -> Reading:
        progress = self.await_progress()
        status = Path(f"/proc/{self.host.pid}/status").read_text()
        memory_kib = dict(re.findall(r"Rss(\w+):\s*(\d+)", status))
        self.lockprof("snapshot", self.host.pid, "-o", self.profile)
        report = json.loads(self.lockprof("report", self.profile, "--format=json"))
        totals: dict[tuple[str, str], int] = {}
        for lock, figure in itertools.product(report["locks"], TOTALS):
            key = (lock["name"], figure)
            totals[key] = totals.get(key, 0) + lock[figure]["value"]
        return Reading(progress, int(memory_kib["Anon"]), int(memory_kib["Shmem"]),
                       len(os.listdir(self.runtime_dir)), totals)

    def watch(self, duration_s: float) -> list[Reading]:
        checks = max(FEWEST_CHECKS, round(duration_s / CHECK_INTERVAL_S))
        start_s = time.monotonic()
        readings = [self.read()]
        for check, tuning in zip(range(1, checks + 1), itertools.cycle(TUNINGS)):
            self.lockprof("tune", self.host.pid, *tuning)
            time.sleep(max(0, start_s + duration_s * check / checks - time.monotonic()))
            readings.append(self.read())
            print(f"{time.monotonic() - start_s:6.0f} s  {describe(readings[-1])}", flush=True)
            check_step(readings[-2], readings[-1])
        self.host.communicate(timeout=HANG_S)
        require(self.host.returncode == 0, f"the host ended with status {self.host.returncode}")
        return readings


def contentions(reading: Reading) -> int:
    return sum(value for (_, figure), value in reading.totals.items() if figure == "contentions")


def describe(reading: Reading) -> str:
    return (f"private {reading.private_kib} KiB, segment {reading.shared_kib} KiB, "
            f"{reading.segments} files, {contentions(reading)} contentions")


def check_step(earlier: Reading, later: Reading) -> None:
    for key, value in earlier.totals.items():
        now = later.totals.get(key, 0)
        require(now >= value, f"{key[1]} of {key[0]} fell from {value} to {now}")
    require(later.segments <= 2 * KEEP_ENDED, f"{later.segments} segment files have piled up")


def check_whole(readings: list[Reading]) -> None:
    """The first third of the run is warm-up, in which fixed tables are still being touched."""
    warm = len(readings) // 3 + 1
    warm_kib = max(reading.private_kib for reading in readings[:warm])
    peak_kib = max(reading.private_kib for reading in readings[warm:])
    require(peak_kib <= warm_kib + MEMORY_SLACK_KIB,
            f"private memory grew from {warm_kib} to {peak_kib} KiB")
    require(contentions(readings[-1]) > contentions(readings[warm]), "recording has stopped")
    threads, locks, forks, loads = readings[-1].progress
    print(f"soak passed: {threads} threads, {locks} locks, {forks} forks, {loads} library loads, "
          f"{len(readings)} snapshots; private memory {warm_kib} KiB once warm, "
          f"at most {peak_kib} KiB later; segment {readings[-1].shared_kib} KiB")


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch, \
            tempfile.TemporaryDirectory(prefix="soak-", dir="/dev/shm") as runtime_dir:
        soak = Soak(Path(sys.argv[1]).resolve(), Path(scratch), Path(runtime_dir))
        try:
            check_whole(soak.watch(float(sys.argv[2]) * 60))
        except (SoakFailure, subprocess.TimeoutExpired) as failure:
            print(f"soak FAILED: {failure}", file=sys.stderr)
            return 1
        finally:
            soak.host.kill()
            soak.host.wait()
    return 0


if __name__ == "__main__":
    sys.exit(main())
