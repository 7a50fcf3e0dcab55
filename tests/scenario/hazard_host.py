"""Runs the scenarios of tests/hosts/hazards, natively and under a plainly preloaded shim.

LOCKPROF_TEST_AARCH64 names a cross build, whose hosts and shim then run under qemu-user.
LOCKPROF_TEST_GLIBC names a folder of hosts that were built for another glibc, without the C++ ones.
"""
import os
import re
import signal
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from product import GLIBC_BUILD, TIMEOUT_S, find_program

AARCH64_BUILD = os.environ.get("LOCKPROF_TEST_AARCH64")

MODES = {
    "default": {},
    "all": {"sampler": "all", "idle_waits": "on", "exact_counters": "on"},
    "fallback": {"fast_path": "off"},
}


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str
    pid: int = field(compare=False)


class HazardHost:
    def __init__(self, product, name="hazards"):
        self.product = product
        build = Path(AARCH64_BUILD).resolve() if AARCH64_BUILD else product.build
        self.program = Path(GLIBC_BUILD or build).resolve() / "tests/hosts" / name
        self.shim = next(build.glob("lib*/**/liblockprof-shim.so"))

    def library(self, name):
        return self.program.parent / f"libhazard_{name}.so"

    def run(self, *scenario, preload=(), launcher=(), warm=False, **settings):
        """`launcher` is a command that runs the host, and is not itself preloaded into."""
        scenario = [*scenario, "warm"] if warm else scenario
        variable = "LD_PRELOAD=" + " ".join(map(str, preload))
        if AARCH64_BUILD:
            entry = [find_program("qemu-aarch64"), "-L", "/usr/aarch64-linux-gnu", "-E", variable]
        else:
            entry = ["env", variable]
        process = self.product.start(
            *launcher, *entry, self.program, *scenario, env=self.product.environment(**settings),
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
            errors="replace", start_new_session=True)
        try:
            stdout, stderr = process.communicate(timeout=TIMEOUT_S)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise
        return Outcome(process.returncode, stdout, stderr, process.pid)

    def compare(self, scenario, before=(), after=(), launcher=(), warm=False, **settings):
        """Requires the same outcome with the shim, put between other libraries, as without."""
        native = self.run(scenario, preload=[*before, *after], launcher=launcher, warm=warm)
        assert "FAILED" not in native.stdout and "LD_PRELOAD" not in native.stderr, native
        profiled = self.run(scenario, preload=[*before, self.shim, *after], launcher=launcher,
                            warm=warm, **settings)
        assert profiled == native
        return profiled

    def profiled_pids(self):
        names = os.listdir(self.product.runtime_dir)
        return [int(re.match(r"lockprof-(\d+)-", name)[1]) for name in names]

    def report(self, pid):
        return self.product.report(self.product.snapshot(pid))
