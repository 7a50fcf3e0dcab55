"""Profiles a benchmark's program that prints JSON."""
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any


def json_from(*command: str | Path) -> Any:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"{command[0]} failed: {done.stderr}")
    return json.loads(done.stdout)


def profile(build: Path, program: str, sampler: str) -> tuple[Any, Any]:
    """What the program printed, and the report on it."""
    lockprof = build / "bin/lockprof"
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "profile.pb.gz"
        printed = json_from(lockprof, "run", "-o", path, "--set", f"sampler={sampler}", "--",
                            build / "bench" / program)
        return printed, json_from(lockprof, "report", path, "--format", "json")
