"""Python's locks and frames, against programs that time themselves."""
import json
import os
import subprocess
import sys

import pytest
from pytest import approx

from product import SOURCE, find_program, lock_named, wait_until
from programs import CONDA

HOSTS = SOURCE / "tests/hosts/python"
LISTS = ["conda", *os.environ.get("LOCKPROF_TEST_PYTHONS", "").split()]
PYTHONS = {"debian": sys.executable} | {
    name: str(CONDA / name / "bin/python") for file in LISTS
    for line in (SOURCE / f"tools/packages/{file}.txt").read_text().splitlines()
    if (name := line.split()[0].replace("=", "-")).startswith("python")}
HOLDERS = {"Cache._lock": "Cache.refresh", "ledger_lock": "audit"}


@pytest.fixture(params=PYTHONS)
def python(request):
    return PYTHONS[request.param]


def measure(product, python, case, seconds=1.5, **settings):
    path, done = product.run(python, HOSTS / "waits.py", case, seconds, **settings)
    return json.loads(done.stdout), product.report(path), path


def share_of(lock, function):
    return sum(x["blame_ns"]["value"] for x in lock["holders"]
               if function in x["stack"]) / lock["wait_ns"]["value"]


def test_each_lock_has_its_name_its_wait_and_its_holder(product, python):
    truth, report, path = measure(product, python, "locks", observe="off")
    for name, holder in HOLDERS.items():
        lock = lock_named(report, name)
        assert lock["wait_ns"]["value"] == approx(truth[name], rel=0.1)
        assert share_of(lock, holder) >= 0.85
    line = (HOSTS / "waits.py").read_text().splitlines().index("def book():") + 3
    assert f"book (waits.py:{line})" in product.call("report", path, "--lock", "ledger*").stdout


def test_the_same_from_outside(product, python):
    host = product.start(python, HOSTS / "waits.py", "locks", 4, stdout=subprocess.PIPE)
    wait_until(lambda: len(os.listdir(f"/proc/{host.pid}/task")) == 7, "its threads")
    # A busy machine leaves it no idle CPU, and so too few looks.
    report = product.report(product.snapshot(host.pid, "--seconds=3.5",
                                             "--set=target_overhead=10"))
    truth = json.loads(host.stdout.read())
    for name, holder in HOLDERS.items():
        lock = lock_named(report, name)
        assert lock["wait_ns"]["value"] / 3.5 == approx(truth[name] / 4, rel=0.2)
        assert share_of(lock, holder) >= 0.85


def test_blame_crosses_processes(product, python):
    truth, report, _ = measure(product, python, "processes", 1)
    lock = lock_named(report, "Cache._lock")
    assert lock["wait_ns"]["value"] == approx(truth["Cache._lock"], rel=0.1)
    assert share_of(lock, "Cache.refresh") >= 0.85


def test_the_gil_is_blamed_on_the_line_that_kept_it(product, python):
    truth, report, _ = measure(product, python, "gil")
    if "freethreading" in python:
        assert not [lock for lock in report["locks"] if "GIL" in lock["name"]]
        return
    lock = lock_named(report, "GIL")
    assert lock["wait_ns"]["value"] == approx(truth["GIL"], rel=0.1)
    assert share_of(lock, "gil.<locals>.crunch") >= 0.85
    assert "gil.<locals>.crunch" in report["stalls"][0]["holder_stack"]


def test_the_logging_lock_is_named(product, python):
    assert measure(product, python, "log", 0.7)[1]["finding"]["lock"] == "logging lock"


def test_a_pooled_connection_is_contention_and_idle_threads_are_not(product, python):
    truth, report, _ = measure(product, python, "pool", 1)
    assert report["locks"][0]["wait_ns"]["value"] == approx(truth["request"], rel=0.1)
    _, report, _ = measure(product, python, "idle", 1)
    assert not report["other_waits"]
    assert all("GIL" in x["name"] or x["kind"] == "mutex" or x["wait_ns"]["value"] < 5e7
               for x in report["locks"])
    assert report["totals"]["idle_ns"]["value"] > 8e9


@pytest.mark.parametrize("preload", [True, False])
def test_a_deadlock_has_both_stacks(product, python, preload):
    host = product.start(python, HOSTS / "waits.py", "deadlock", 0, stdout=subprocess.PIPE,
                         env=product.environment(preload=preload))
    host.stdout.readline()
    text = product.call("report", product.snapshot(host.pid, "--seconds", 0.5)).stdout
    assert text.startswith("DEADLOCK")
    assert all(x in text for x in ("stock_lock", "ledger_lock", ".sell (waits", ".count (waits"))


def test_asyncio_is_said_to_be_unseen(product):
    path, _ = product.run(sys.executable, "-c", """import asyncio, threading
async def main(): threading.Event().wait(0.1)
asyncio.run(main())""")
    assert any("asyncio" in note for note in product.report(path)["notes"])


@pytest.mark.parametrize("case, frame", [
    ("start_up", "contend"), ("finalisation", "contend"), ("fork", "contend"),
    ("subinterpreters", "contend"), ("recursion", "descend"), ("generators", "outer"),
    ("code_that_is_freed", "made_")])
def test_an_odd_interpreter_is_unharmed(product, python, case, frame):
    path, done = product.run(python, HOSTS / "hazards.py", case, sampler="all")
    assert done.stdout == "done\n"
    assert frame in product.call("report", path, "--format", "folded").stdout


@pytest.mark.parametrize("is_linked", [True, False])
def test_an_embedded_interpreter_is_unharmed(product, is_linked):
    library = "libpython%d.%d.so.1.0" % sys.version_info[:2]
    host = product.scratch / "embedding"
    subprocess.run([find_program("cc"), HOSTS / "embedding.c", "-o", host,
                    *["-Wl,--no-as-needed", f"-l:{library}"] * is_linked], check=True)
    code = subprocess.check_output([sys.executable, HOSTS / "hazards.py", "embedded"], text=True)
    path, _ = product.run(host, library, code, observe="off")
    folded = product.call("report", path, "--format", "folded", "--idle").stdout
    assert ("in_threads" in folded) == is_linked
