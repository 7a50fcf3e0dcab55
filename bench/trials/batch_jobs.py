"""Programs that work through their input on a pool of threads, with no lock in the way."""
import os
import random
from collections.abc import Sequence

from programs import CONDA, find_program
from scoring import Truth
from subject import Clients, Subject, Watch


class Job(Subject):
    """It is idle until it is fed."""
    trials = ("idle", "fed")
    HEAD = b""

    def portion(self) -> bytes:
        raise NotImplementedError

    def is_ready(self) -> bool:
        return True

    def feed(self, data: bytes) -> None:
        assert self.process.stdin
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def prepare(self) -> None:
        self.feed(self.HEAD + self.portion())

    def fed(self, watch: Watch) -> Truth:
        portion = self.portion()
        with Clients(1, lambda _: lambda: self.feed(portion)):
            watch()
        return Truth(needs_observer=True)


class Compressor(Job):
    def portion(self) -> bytes:
        words = random.Random(1)
        return b" ".join(b"%d" % words.randrange(10**6) for _ in range(200_000))


class Pigz(Compressor):
    def command(self) -> Sequence[object]:
        return [find_program("pigz"), "-9", "-p", 2 * (os.cpu_count() or 1)]


class Zstd(Compressor):
    def command(self) -> Sequence[object]:
        return [find_program("zstd"), "-9", "-B1M", f"-T{2 * (os.cpu_count() or 1)}"]


class Xz(Compressor):
    def command(self) -> Sequence[object]:
        return [find_program("xz"), "-2", "--block-size=1M", f"-T{2 * (os.cpu_count() or 1)}"]


class X265(Job):
    WIDTH, HEIGHT = 640, 360
    HEAD = b"YUV4MPEG2 W%d H%d F25:1 C420\n" % (WIDTH, HEIGHT)

    def command(self) -> Sequence[object]:
        return [find_program("x265"), "--y4m", "--input", "-", "--output", "/dev/null",
                "--pools", 8, "--frame-threads", 3, "--preset", "fast", "--no-progress"]

    def portion(self) -> bytes:
        shades = random.Random(1)
        row = bytes(shades.randrange(100, 130) for _ in range(self.WIDTH + 7))
        size = self.WIDTH * self.HEIGHT * 3 // 2
        return b"".join(b"FRAME\n" + (row * self.HEIGHT * 2)[i:i + size] for i in range(4))


class FFmpeg(X265):
    def command(self) -> Sequence[object]:
        return [find_program("ffmpeg"), "-nostdin", "-nostats", "-f", "yuv4mpegpipe", "-i", "-",
                "-filter_threads", 4, "-vf", "gblur", "-c:v", "libx264", "-threads", 6,
                "-f", "null", "-"]


class DuckDB(Job):
    HEAD = b"""set autoinstall_known_extensions = false; set threads = 8;
        create table sales as select range as id, range % 1000 as shop from range(300000);\n"""

    def command(self) -> Sequence[object]:
        return [CONDA / "duckdb-cli/bin/duckdb", "-init", "/dev/null"]

    def portion(self) -> bytes:
        """Few rows, so that most workers have no task. It is padded to fill the pipe."""
        query = b"select shop, sum(id) from sales group by 1 order by 2 limit 1;"
        return query.ljust(4000) + b"\n"


SUBJECTS = [Pigz, Zstd, Xz, X265, FFmpeg, DuckDB]
