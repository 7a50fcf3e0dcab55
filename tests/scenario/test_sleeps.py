"""Waits that are no pthread lock call, on workloads that time themselves."""
import json
import subprocess
import sys

import pytest
from pytest import approx

from product import SOURCE, find_program
from truth import STARVED, value

RUNTIMES = SOURCE / "tests/hosts/runtimes"

GIL_PYTHON = """
import json, threading, time
waits_s = []

def compute():
    began_s, began_cpu_s = time.monotonic(), time.thread_time()
    while time.monotonic() < began_s + 1:
        sum(range(1000))
    with open("/proc/thread-self/schedstat") as stat:
        runnable_s = int(stat.read().split()[1]) / 1e9
    off_cpu_s = time.monotonic() - began_s - (time.thread_time() - began_cpu_s)
    waits_s.append((off_cpu_s - runnable_s, off_cpu_s))

threads = [threading.Thread(target=compute) for _ in range(6)]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
least_s, most_s = map(sum, zip(*waits_s))
print(json.dumps({"name": "all", "least_ns": least_s * 1e9, "most_ns": most_s * 1e9}))
"""

POOL_PYTHON = """
import concurrent.futures, time
with concurrent.futures.ThreadPoolExecutor(3) as pool:
    for _ in range(40):
        pool.submit(time.sleep, 0.02).result()
"""


def measure(product, *command, **settings):
    path, done = product.run(*command, **settings)
    tallies = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    return {tally["name"]: tally for tally in tallies}, product.report(path), path


def contention_ns(report):
    return sum(value(lock, "wait_ns") for lock in report["locks"])


def blame_ns(report, function):
    return sum(value(holder, "blame_ns") for lock in report["locks"] for holder in lock["holders"]
               if any(function in frame for frame in holder["stack"]))


def assert_true_to_turns(truth, report):
    assert contention_ns(report) == approx(truth["all"]["wait_ns"], rel=0.1)
    assert blame_ns(report, "slow_rebuild") >= 0.85 * truth["behind_slow_work"]["wait_ns"] > 0


@pytest.mark.parametrize("lock", [
    "futex", "bitset", "polling", "wake_op", "requeue", "waitv", "new_calls", "inheriting",
    "condition", "semaphore", "seats", "tries", "tries_then_blocks", "spins",
    "shared_futex", "shared_condition", "shared_semaphore", "shared_seats"])
def test_a_homemade_lock(product, lock):
    truth, report, _ = measure(product, product.host("truth_sleeps"), lock, 1)
    assert_true_to_turns(truth, report)
    assert "quick_lookup" in report["locks"][0]["waiters"][0]["stack"]


@pytest.mark.parametrize("lock", ["futex", "seats"])
def test_on_a_spent_budget(product, lock):
    truth, report, _ = measure(product, product.host("truth_sleeps"), lock, 1.5, **STARVED,
                               warmup_events=0, contention_threshold="100us")
    assert_true_to_turns(truth, report)


@pytest.mark.parametrize("lock", ["futex", "condition", "seats"])
def test_a_stripped_lock_is_known_by_its_behaviour(product, lock):
    stripped = product.scratch / "stripped"
    subprocess.run([find_program("strip"), "-o", stripped, "--remove-section=.note.gnu.build-id",
                    product.host("truth_sleeps")], check=True)
    truth, report, path = measure(product, stripped, lock, 0.7)
    assert report["locks"][0]["name"].startswith("stripped+0x")
    assert value(report["locks"][0], "wait_ns") == approx(truth["all"]["wait_ns"], rel=0.15)
    assert "its sleepers take turns" in product.call("report", path).stdout


def test_a_lock_that_behaves_like_a_pool_is_left_open(product):
    truth, report, path = measure(product, product.host("truth_sleeps"), "reserved_seats", 0.7)
    rows = report["other_waits"] + report["locks"]
    assert sum(value(row, "wait_ns") for row in rows) == approx(truth["all"]["wait_ns"], rel=0.1)
    assert_true_to_turns(truth, product.report(path, "--as-lock", "quick_lookup*"))


@pytest.mark.parametrize("lock", ["abseil", "glib", "tbb", "tcmalloc", "atomic",
                                  "binary_semaphore"])
def test_a_lock_of_a_library(product, lock):
    truth, report, _ = measure(product, product.host("library_locks"), lock, 1)
    assert_true_to_turns(truth, report)


def test_a_latch_and_a_future_are_no_locks(product):
    _, report, _ = measure(product, product.host("library_locks"), "latch")
    assert value(report["other_waits"][0], "wait_ns") > 200e6
    assert contention_ns(report) < 20e6


def test_rust(product):
    program = product.scratch / "std_locks"
    subprocess.run(["/usr/bin/rustc", "--edition=2021", "-O", "-o", program,
                    RUNTIMES / "std_locks.rs"], check=True)
    for kind in ("mutex", "rwlock"):
        truth, report, _ = measure(product, program, kind, 1)
        assert contention_ns(report) == approx(truth["all"]["wait_ns"], rel=0.1)
        assert blame_ns(report, "std_locks::slow_rebuild") >= 0.8 * contention_ns(report)
    assert contention_ns(measure(product, program, "pool", 0.5)[1]) < 20e6


def test_java_monitors(product):
    truth, report, _ = measure(product, find_program("java"), "-Xint", "-XX:-UsePerfData",
                               RUNTIMES / "Monitors.java")
    assert report["locks"][0]["name"].startswith("ObjectMonitor::")
    assert any("Flight Recorder" in note for note in report["notes"])
    assert value(report["locks"][0], "wait_ns") == approx(truth["all"]["wait_ns"], rel=0.1)


def test_pythons_gil(product):
    """Of a thread's time off the CPU, only that in which it was runnable may be no wait."""
    truth, report, _ = measure(product, sys.executable, "-c", GIL_PYTHON)
    assert 0.9 * truth["all"]["least_ns"] <= contention_ns(report) <= 1.1 * truth["all"]["most_ns"]
    assert report["locks"][0]["name"] == "GIL"


def test_pythons_futures_are_no_locks(product):
    _, report, _ = measure(product, sys.executable, "-c", POOL_PYTHON)
    assert value(report["totals"], "idle_ns") > 0.8e9
    assert not [lock for lock in report["locks"]
                if lock["kind"] == "semaphore" and value(lock, "wait_ns") > 0.2e9]


@pytest.mark.parametrize("pool", ["condition", "chained", "herd", "semaphore", "futex", "timers",
                                  "dialogue"])
def test_an_idle_pool_is_no_contention(product, pool):
    _, report, path = measure(product, product.host("truth_pools"), pool, 0.7)
    asleep = product.report(path, "--as-lock", "*")
    assert contention_ns(asleep) > 1e9
    assert contention_ns(report) < 0.03 * contention_ns(asleep)
    assert ("thundering herd" in product.call("report", path).stdout) == (pool == "herd")


@pytest.mark.parametrize("scenario, holder", [("slow_announcer", "announce_round"),
                                              ("slow_followers", "follow_rounds")])
def test_retaking_a_mutex_is_a_wait_for_it(product, scenario, holder):
    truth, report, _ = measure(product, product.host("truth_pools"), scenario, 1)
    lock = report["locks"][0]
    assert lock["name"] == "pool_mutex"
    assert value(lock, "wait_ns") == approx(truth["all"]["wait_ns"], rel=0.1)
    assert blame_ns(report, holder) >= 0.8 * value(lock, "wait_ns")


@pytest.mark.parametrize("scenario", ["cancelled_in_condition_wait", "cancelled_among_sleepers",
                                      "sleeps_interrupted"])
def test_a_sleep_that_never_returns_is_not_left_in_progress(host, scenario):
    pid = host.compare(scenario).pid
    path = host.product.snapshot(pid)
    assert host.product.report(path, "--as-lock", "*")["live_waits"] == []


def test_tries_with_work_between_them_are_no_wait(product):
    _, report, _ = measure(product, product.host("truth_pools"), "passing_tries", 0.7)
    assert value(report["locks"][0], "failed_tries") > 100
    assert contention_ns(report) < 35e6


@pytest.mark.parametrize("scenario, is_costly", [("busy_readers", True), ("calm_readers", False)])
def test_a_lock_whose_calls_are_the_cost(product, scenario, is_costly):
    _, _, path = measure(product, product.host("truth_pools"), scenario, 1.5)
    text = product.call("report", path).stdout
    assert ("names_rwlock: calls on it took" in text and "look_up_name" in text) == is_costly, text


def test_the_first_screen_says_what_a_runtime_hides(product):
    _, run = product.run(find_program("node"), "-e", "setTimeout(() => {}, 500)")
    assert "It runs Node" in run.stderr and "No contention" not in run.stderr
