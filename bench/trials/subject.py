"""A program on trial, and the loads and faults that trials share."""
import fcntl
import os
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from programs import find_program, free_port, wait_until
from scoring import Truth
from servers import LOOPBACK

NOBODY = 65534
SETTLING_S = 0.7

Watch = Callable[[], None]


def descendants(pid: int) -> list[int]:
    children = [int(x) for path in Path(f"/proc/{pid}/task").glob("*/children")
                for x in path.read_text().split()]
    return [pid, *(y for x in children for y in descendants(x))]


class Subject:
    """Each name in `trials` is a method that makes a situation, watches it and gives its truth."""
    trials: Sequence[str] = ("idle",)
    refuses_root = False

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.port = 0
        self.settings: dict[str, str] = {}
        self.process: subprocess.Popen[bytes]
        self.log = SlowDevice(directory / "slow.log")

    def command(self) -> Sequence[object]:
        """Writes the program's files, and gives what runs it in the foreground."""
        raise NotImplementedError

    def is_ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, self.port)) == 0

    def prepare(self) -> None:
        """Runs once the program is ready."""

    def write(self, name: str, text: str) -> str:
        (self.directory / name).write_text(text)
        return name

    @contextmanager
    def running(self, environment: Mapping[str, str]) -> Iterator[None]:
        self.port = free_port()
        program, *arguments = map(str, self.command())
        user = NOBODY if self.refuses_root and os.getuid() == 0 else None
        for path in [self.directory, *self.directory.rglob("*")] if user else []:
            os.chown(path, NOBODY, NOBODY)
        with self.log.drained() as log:
            # By its bare name, so that a stored profile has no path of the machine.
            self.process = subprocess.Popen(
                [Path(program).name, *arguments], executable=program, cwd=self.directory,
                env={**environment, **self.settings,
                     "PATH": f"{Path(program).parent}:{environment['PATH']}"},
                user=user, group=user, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
                stderr=log, start_new_session=True)
            try:
                wait_until(lambda: self.process.poll() is not None or self.is_ready(), program, 20)
                if self.process.poll() is not None:
                    raise RuntimeError(f"{program} ended: {self.log.tail.decode()}")
                self.prepare()
                yield
            finally:
                end_group(self.process)

    def idle(self, watch: Watch) -> Truth:
        time.sleep(SETTLING_S)
        watch()
        return Truth()


def end_group(process: "subprocess.Popen[bytes]") -> None:
    for pid in descendants(process.pid) if process.poll() is None else []:
        try:
            os.kill(pid, 9)
        except ProcessLookupError:
            pass
    process.wait()


class SlowDevice:
    """A named pipe that stands for a log's disk. It keeps up until `slowed`."""

    def __init__(self, path: Path) -> None:
        self.path, self.pause_s, self.tail = path, 0.0, b""
        os.mkfifo(path)
        path.chmod(0o666)

    def drain(self, source: int) -> None:
        while data := os.read(source, 4096):
            self.tail = (self.tail + data)[-2000:]
            time.sleep(self.pause_s)

    @contextmanager
    def drained(self) -> Iterator[int]:
        source = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
        sink = os.open(self.path, os.O_WRONLY)
        os.set_blocking(source, True)
        fcntl.fcntl(source, fcntl.F_SETPIPE_SZ, 4096)
        reader = threading.Thread(target=self.drain, args=[source])
        reader.start()
        try:
            yield sink
        finally:
            os.close(sink)
            reader.join()
            os.close(source)

    @contextmanager
    def slowed(self) -> Iterator[None]:
        self.pause_s = 0.02
        try:
            yield
        finally:
            self.pause_s = 0


@contextmanager
def background(name: str, *arguments: object) -> Iterator[None]:
    process = subprocess.Popen([find_program(name), *map(str, arguments)],
                               stdout=subprocess.DEVNULL)
    try:
        time.sleep(SETTLING_S)
        yield
        assert process.poll() is None, f"{name} ended early"
    finally:
        end_group(process)


@contextmanager
def busy_machine() -> Iterator[None]:
    """Other programs want every CPU."""
    with ExitStack() as stack:
        stack.enter_context(background("sysbench", "cpu", f"--threads={2 * (os.cpu_count() or 1)}",
                                       "--time=0", "run"))
        yield


class Clients:
    """Threads that each repeat a request, and time it. `connect` gives a client its request."""

    def __init__(self, count: int, connect: Callable[[int], Callable[[], object]]) -> None:
        self.is_stopping = False
        self.spans: list[tuple[float, float]] = []
        self.threads = [threading.Thread(target=self.repeat, args=[connect(i)])
                        for i in range(count)]

    def repeat(self, request: Callable[[], object]) -> None:
        while not self.is_stopping:
            began_s = time.monotonic()
            request()
            self.spans.append((began_s, time.monotonic()))

    def __enter__(self) -> "Clients":
        for thread in self.threads:
            thread.start()
        time.sleep(SETTLING_S)
        return self

    def __exit__(self, *_: object) -> None:
        self.is_stopping = True
        for thread in self.threads:
            thread.join()

    def length_s(self) -> float:
        return max(end for _, end in self.spans) - min(start for start, _ in self.spans)

    def rate(self) -> float:
        return len(self.spans) / self.length_s()

    def blocked(self, longer_than_s: float) -> float:
        """How many were in a slow request, on average."""
        return sum(y - x for x, y in self.spans if y - x > longer_than_s) / self.length_s()
