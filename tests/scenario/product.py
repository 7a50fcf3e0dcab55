"""Drives the built command and shim as a user would."""
import json
import os
import re
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
TIMEOUT_S = 120
GLIBC_BUILD = os.environ.get("LOCKPROF_TEST_GLIBC")  # a folder of hosts built for another glibc
UNITS_NS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9, "min": 6e10}

sys.path.append(str(SOURCE / "bench"))
from programs import UNPACKED, find_program, free_port, wait_until  # noqa: E402, F401


def duration_in(text):
    """The first duration in `text`, in nanoseconds."""
    number, unit = re.search(r"([\d.]+) (ns|us|ms|s|min)\b", text).groups()
    return float(number) * UNITS_NS[unit]


def lock_named(report, part):
    """The one lock of a JSON report that has this name, or else whose name contains it."""
    locks = report["locks"]
    found = [x for x in locks if x["name"] == part] or [x for x in locks if part in x["name"]]
    assert len(found) == 1, f"{part!r} among {[x['name'] for x in locks]}"
    return found[0]


class Product:
    def __init__(self, build, runtime_dir, scratch):
        self.build = Path(build).resolve()
        self.command = self.build / "bin/lockprof"
        self.runtime_dir = Path(runtime_dir)
        self.scratch = scratch
        self.started = []
        self.profiles = 0
        self.closings = {}  # what run and snapshot said of each profile

    @property
    def shim(self):
        return next(self.build.glob("lib*/**/liblockprof-shim.so"))

    def host(self, name):
        return Path(GLIBC_BUILD or self.build).resolve() / "tests/hosts" / name

    def environment(self, preload=False, **settings):
        env = {k: v for k, v in os.environ.items() if not k.startswith("LOCKPROF_")}
        settings = {"runtime_dir": self.runtime_dir, **settings}
        env.update({f"LOCKPROF_{key.upper()}": str(value) for key, value in settings.items()})
        if preload:
            env["LD_PRELOAD"] = str(self.shim)
        return env

    def call(self, *arguments, status=0, **options):
        """Runs `lockprof ARGUMENTS` and checks its exit status, unless that is None."""
        options = {"env": self.environment(), "cwd": self.scratch, "timeout": TIMEOUT_S, **options}
        done = subprocess.run([self.command, *map(str, arguments)], capture_output=True,
                              text=True, errors="replace", **options)
        assert status is None or done.returncode == status, (done.returncode, done.stderr)
        return done

    def new_profile_path(self):
        self.profiles += 1
        return self.scratch / f"profile{self.profiles}.pb.gz"

    def run(self, *command, status=0, **settings):
        """Profiles a command with `lockprof run`. Returns the profile's path and the process."""
        path = self.new_profile_path()
        sets = [f"--set={key}={value}" for key, value in settings.items()]
        done = self.call("run", "-o", path, *sets, "--", *command, status=status)
        self.closings[path] = done.stderr
        return path, done

    def snapshot(self, pid, *options):
        path = self.new_profile_path()
        self.closings[path] = self.call("snapshot", pid, "-o", path, *options).stderr
        return path

    def report(self, *arguments):
        return json.loads(self.call("report", *arguments, "--format", "json").stdout)

    def start(self, *command, **options):
        """Starts a process that is killed, by its id, when the test ends."""
        options = {"env": self.environment(), "cwd": self.scratch, **options}
        process = subprocess.Popen(list(map(str, command)), **options)
        self.started.append(process)
        return process

    def stop_all(self):
        for process in self.started:
            process.kill()
            process.wait()
