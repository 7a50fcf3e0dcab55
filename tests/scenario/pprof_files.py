"""Builds pprof files byte by byte, and asks the real `go tool pprof` about others."""
import re
import subprocess

from product import SOURCE, TIMEOUT_S, find_program

SHOP = SOURCE / "tests/samples/profile-v1.pb.gz"


def varint(number):
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def contention_profile(name=b"f", delay=5, unit=b"nanoseconds", depth=1):
    """One sample, whose function, file, lock, thread and label all have the given name."""
    strings = [b"", b"contentions", b"count", b"delay", unit, name, b"lock", b"thread", b"query"]
    labels = b"".join(field(3, field(1, key) + field(2, 5)) for key in (6, 7, 8))
    return b"".join([
        field(1, field(1, 1) + field(2, 2)),
        field(1, field(1, 3) + field(2, 4)),
        field(2, field(1, varint(70) * depth) + field(2, 1) + field(2, delay) + labels),
        field(4, field(1, 70) + field(4, field(1, 9) + field(2, 12))),
        field(5, field(1, 9) + field(2, 5) + field(4, 5)),
        *(field(6, text) for text in strings),
    ])


def many_waiters_profile(count):
    """That many functions wait for one lock."""
    strings = [b"", b"delay", b"nanoseconds", b"lock", *(b"get%d" % n for n in range(count))]
    label = field(3, field(1, 3) + field(2, 3))
    return field(1, field(1, 1) + field(2, 2)) + b"".join(
        field(2, field(1, n) + field(2, 10**9) + label) +
        field(4, field(1, n) + field(4, field(1, n))) + field(5, field(1, n) + field(2, 3 + n))
        for n in range(1, count + 1)) + b"".join(field(6, text) for text in strings)


def go_pprof(*arguments):
    done = subprocess.run([find_program("go"), "tool", "pprof", *map(str, arguments)],
                          capture_output=True, text=True, timeout=TIMEOUT_S)
    assert done.returncode == 0, done.stderr
    return done.stdout


def go_total(path, sample_type):
    text = go_pprof("-top", "-unit=ns", f"-sample_index={sample_type}", path)
    return int(re.search(r" of (\d+)\w* total", text)[1])
