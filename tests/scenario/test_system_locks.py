"""Locks of files, System V's, SQLite's, hand-written ones and the kernel's own."""
import json
import subprocess
import sys

import pytest
from pytest import approx

from product import SOURCE, lock_named

NAMES = {"flock": "table.lock", "fcntl": "table.lock", "ofd": "table.lock", "lockf": "table.lock",
         "sysv": "semaphore 0x0[0]"}


def share_of(lock, function):
    return sum(x["blame_ns"]["value"] for x in lock["holders"]
               if any(function in y for y in x["stack"])) / lock["wait_ns"]["value"]


def measure(product, *command, **settings):
    path, done = product.run(*command, **settings)
    return json.loads(done.stdout), product.report(path)


@pytest.mark.parametrize("kind", [*NAMES, "retry"])
def test_wait_blame_and_stalls_across_processes(product, kind):
    truth, report = measure(product, product.host("truth_system_locks"), kind, 1)
    lock = lock_named(report, NAMES.get(kind, "table.lock"))
    assert lock["wait_ns"]["value"] == approx(truth["wait_ns"], rel=0.1)
    assert lock["contentions"]["value"] == approx(truth["waits"], abs=3)
    assert share_of(lock, "rewrite_table") >= 0.85
    assert any("read_row" in x["waiter_stack"] for x in report["stalls"])


@pytest.mark.parametrize("kind", NAMES)
def test_from_outside_the_holder_is_its_process(product, kind):
    host = product.start(product.host("truth_system_locks"), kind, 1.6, stdout=subprocess.PIPE)
    report = product.report(product.snapshot(host.pid, "--seconds", 1.2))
    host.wait()
    lock = lock_named(report, NAMES[kind])
    assert "read_row" in lock["waiters"][0]["stack"]
    assert share_of(lock, "process truth_system_lo") > 0.5


@pytest.mark.parametrize("kind", ["yield", "sleep"])
def test_a_hand_written_lock_has_its_place_and_its_time(product, kind):
    truth, report = measure(product, product.host("truth_system_locks"), kind, 2)
    lock = report["locks"][0]
    assert lock["kind"] == "loop" and "read_row" in lock["waiters"][0]["stack"]
    assert lock["wait_ns"]["value"] == approx(truth["wait_ns"], rel=0.3)


def test_odd_calls_end_as_they_do_without_the_shim(product, mode):
    outputs = [subprocess.check_output([product.host("truth_system_locks"), "hazards", "0"],
                                       env=product.environment(preload, **mode),
                                       cwd=product.scratch, text=True) for preload in (False, True)]
    assert outputs[0] == outputs[1] and "change(true) -1, errno 4" in outputs[0]


@pytest.mark.parametrize("journal", ["delete", "wal"])
@pytest.mark.parametrize("case", ["database", "database_of_processes"])
def test_sqlite_is_blamed_on_the_open_transaction(product, journal, case):
    truth, report = measure(product, sys.executable, SOURCE / "tests/hosts/python/waits.py", case,
                            2, journal)
    lock = lock_named(report, "shop.db")
    assert lock["wait_ns"]["value"] == approx(truth["shop.db"], rel=0.1)
    # The handler oversleeps, and that is nobody's hold.
    assert share_of(lock, "import_orders") >= 0.7 and share_of(lock, "save_order") < 0.15


@pytest.mark.parametrize("kind, name", [("inode", "inode lock of table.dat"),
                                        ("mmap", "mmap_lock")])
def test_the_kernels_locks_are_named(product, kind, name):
    report = product.report(product.run(product.host("truth_kernel"), kind, 2)[0])
    assert "run_client" in lock_named(report, name)["waiters"][0]["stack"]


@pytest.mark.parametrize("kind", ["faults", "computing"])
def test_page_faults_are_a_cause(product, kind):
    path, _ = product.run(product.host("truth_kernel"), kind, 2)
    causes = lock_named(product.report(path), "store_lock")["causes"]
    faulting, computing = (sum(x["wait_ns"]["value"] for x in causes if x["state"] == state)
                           for state in ("page_faults", "running"))
    assert (faulting if kind == "faults" else computing) > 0.7 * (faulting + computing)
