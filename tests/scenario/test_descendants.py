"""A service is taken as a whole."""
import os
import signal
import sys

import pytest
from pytest import approx

from product import SOURCE, lock_named, wait_until

WORKER = f"{sys.executable} {SOURCE}/tests/hosts/python/waits.py"


@pytest.fixture(params=["shim", "outside", "shim in the workers"])
def service(product, request):
    """A master with one worker from the start, and another that comes later and goes."""
    preload = f"LD_PRELOAD={product.shim}" if "workers" in request.param else ""
    master = product.start(
        "sh", "-c", f"{preload} {WORKER} locks 60 & echo $! > worker; while ! test -e go; do "
        f"sleep 0.1; done; sleep 0.3; {preload} {WORKER} log 1 > /dev/null; wait",
        env=product.environment(preload=request.param == "shim"), start_new_session=True)
    file = product.scratch / "worker"
    wait_until(lambda: file.exists() and file.read_text().endswith("\n"), "the worker")
    yield master.pid, int(file.read_text())
    os.killpg(master.pid, signal.SIGKILL)


def test_snapshot_covers_those_that_stay_and_those_that_come_and_go(product, service):
    master, worker = service
    (product.scratch / "go").touch()
    path = product.snapshot(master, "--seconds", 2.5)
    report = product.report(path)
    assert {"Cache._lock", "logging lock"} <= {x["name"] for x in report["locks"]}
    assert {master, worker} < {x["pid"] for x in report["processes"]}
    assert f"({len(report['processes'])} processes)" in " ".join(
        product.call("report", path).stdout.split())
    names = {x["name"] for x in product.report(path, "--process", worker)["locks"]}
    assert "Cache._lock" in names and "logging lock" not in names
    assert product.report(path, "--process", "python")["locks"]
    alone = product.report(product.snapshot(master, "--seconds", 0.3, "--no-children"))
    assert not alone["locks"] and [x["pid"] for x in alone["processes"]] == [master]


def test_top_covers_them_too(product, service):
    options = [service[0], "--iterations", 2, "--interval", 0.6]
    assert "Cache._lock" in product.call("top", *options).stdout
    assert "Cache._lock" not in product.call("top", *options, "--no-children").stdout


def test_a_child_with_a_profile_of_its_own_counts_once(product, service):
    paths = [product.new_profile_path() for _ in service]
    for taking in [product.start(product.command, "snapshot", pid, "--seconds=1.5", "-o", path)
                   for pid, path in zip(service, paths)]:
        assert taking.wait() == 0
    waits = [lock_named(product.report(*x), "Cache._lock")["wait_ns"]["value"]
             for x in (paths[:1], paths, paths[::-1])]
    assert waits[1] == waits[2] == approx(waits[0], rel=0.01)
