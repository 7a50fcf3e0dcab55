"""Finding and awaiting other people's programs, for benchmarks and tests alike."""
import os
import shutil
import socket
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
UNPACKED = CACHE / "lockprof" / "unpacked"
CONDA = CACHE / "lockprof" / "conda"
PORT_HOLDERS: list[socket.socket] = []

Result = TypeVar("Result")


def find_program(name: str) -> str:
    """A program that ./dev installed or unpacked. A missing one is an error."""
    places = [UNPACKED / "usr/bin", UNPACKED / "usr/sbin", os.environ["PATH"], "/usr/sbin"]
    path = shutil.which(name, path=os.pathsep.join(map(str, places)))
    assert path, f"{name} is missing: ./dev test installs it"
    return path


def free_port() -> int:
    """It stays bound, so that only a server that asks for it, with SO_REUSEADDR, can have it."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    PORT_HOLDERS.append(holder)
    return int(holder.getsockname()[1])


def wait_until(condition: Callable[[], Result], what: str, timeout_s: float = 60) -> Result:
    """Polls until `condition` returns something true, and returns that."""
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.05)
    return result
