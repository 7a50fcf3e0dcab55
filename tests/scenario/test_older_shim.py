"""A service outlives an upgrade of the command, and is read as before.

The host here is this process. It holds the sample segment of version 1 as that version's shim did,
by a lock and a mapping, and reads and writes it at that version's offsets.
"""
import fcntl
import gzip
import mmap
import os
import struct

import pytest

from obedient import listed
from product import SOURCE

PID, ID, ROW_COUNT = 16, 24, 92
ROWS, ROW_BYTES = 2094080, 64
STORE_LOCK_WAITS = 5


@pytest.fixture
def segment(product):
    content = bytearray(gzip.decompress((SOURCE / "tests/samples/segment-v1.gz").read_bytes()))
    struct.pack_into("i", content, PID, os.getpid())
    name = f"lockprof-{os.getpid()}-{field(content, 'Q', ID):016x}.seg"
    with open(product.runtime_dir / name, "w+b", buffering=0) as file:
        file.write(content)
        fcntl.flock(file, fcntl.LOCK_EX)
        with mmap.mmap(file.fileno(), 0) as mapping:
            yield mapping


def field(segment, form, offset):
    return struct.unpack_from(form, segment, offset)[0]


def add_a_wait(segment, wait_ns):
    for row in range(ROWS, ROWS + field(segment, "I", ROW_COUNT) * ROW_BYTES, ROW_BYTES):
        samples, count, _, time_ns, _ = struct.unpack_from("Q4d", segment, row + 24)
        if segment[row + 1] == 0 and samples > 0:
            struct.pack_into("Q4d", segment, row + 24, samples + 1, count + 1, 0,
                             time_ns + wait_ns, 0)
            return


def test_it_is_listed_and_read_while_it_runs(product, segment):
    assert [(x["pid"], x["state"]) for x in listed(product)] == [(os.getpid(), "live")]
    before = product.report(product.snapshot(os.getpid()))["totals"]
    assert before["contentions"]["value"] == STORE_LOCK_WAITS
    add_a_wait(segment, 7000)
    after = product.report(product.snapshot(os.getpid()))["totals"]
    assert after["contentions"]["value"] == STORE_LOCK_WAITS + 1
    assert after["wait_ns"]["value"] == before["wait_ns"]["value"] + 7000


def test_tuning_it_is_refused_and_changes_nothing(product, segment):
    before = segment[:]
    assert "restart it" in product.call("tune", os.getpid(), "max_frames=9", status=2).stderr
    assert segment[:] == before
