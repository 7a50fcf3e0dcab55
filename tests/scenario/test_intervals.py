"""Counted totals are tight on any budget, and no figure of a real run is impossible."""
import json
import time
from statistics import median

import pytest
from pytest import approx

from product import SOURCE, lock_named
from truth import STARVED, value


def assert_counted(lock):
    for metric in ("wait_ns", "contentions"):
        assert value(lock, metric) == approx(lock["exact"][metric], rel=0.01)
        assert lock[metric]["error"] <= 0.05 * value(lock, metric)


def assert_possible(report, threads):
    for lock in report["locks"]:
        holders = threads if lock["kind"] == "rwlock" else 1
        assert value(lock, "hold_ns") <= report["duration_ns"] * holders * lock["instances"]
        assert value(lock, "wait_ns") <= report["duration_ns"] * threads
        assert value(lock, "contentions") <= value(lock, "acquisitions") + value(lock, "timeouts")
        assert sum(value(x, "wait_ns") for x in lock["waiters"]) == value(lock, "wait_ns")
        assert sum(value(x, "blame_ns") for x in lock["holders"]) == value(lock, "wait_ns")
        slowest_ns = max((x["wait_ns"] for x in lock["exemplars"]), default=0)
        assert lock["wait_histogram"]["longest_ns"] == slowest_ns


@pytest.mark.parametrize("settings", [{}, STARVED], ids=["default", "starved"])
@pytest.mark.parametrize("host, scenario, threads", [
    ("truth_intervals", "sleeping", 6), ("truth_intervals", "computing", 4),
    ("truth_totals", "ranked", 12), ("truth_totals", "frantic_stalls", 3),
    ("truth_blame", "slow_reader_among_quick", 8),
])
def test_what_must_always_hold(product, host, scenario, threads, settings):
    path, _ = product.run(product.host(host), scenario, 0.4, exact_counters="on", observe="off",
                          **settings)
    report = product.report(path)
    assert_possible(report, threads)
    contended = [lock for lock in report["locks"] if value(lock, "wait_ns")]
    assert contended
    for lock in contended:
        assert_counted(lock)


def test_a_window_of_a_long_run_on_a_small_budget(product):
    env = product.environment(preload=True, target_overhead=0.1, exact_counters="on", **STARVED)
    host = product.start(product.host("truth_intervals"), "sleeping", 100, env=env)
    time.sleep(1)
    report = product.report(product.snapshot(host.pid, "--seconds", 2))
    for i in range(3):
        assert_counted(lock_named(report, f"locks[{i}]"))


def test_rare_long_holds_are_found_by_their_waiters(product):
    path, done = product.run(product.host("truth_intervals"), "stalling", 1)
    truth = [json.loads(line) for line in done.stdout.splitlines()]
    [rare] = [x for x in truth if (x["name"], x["taker"]) == ("locks[0]", "take_rarely")]
    lock = lock_named(product.report(path), "locks[0]")
    [holder] = [x for x in lock["holders"] if "take_rarely" in x["stack"]]
    assert value(holder, "hold_ns") == approx(rare["hold_ns"], rel=0.15)
    assert lock["hold_histogram"]["longest_ns"] > 80e6


def hold_over_truth(product):
    # So large a budget leaves next to no error from sampling.
    path, done = product.run(product.host("truth_intervals"), "computing", 1, target_overhead=20)
    truth = [json.loads(line) for line in done.stdout.splitlines()]
    held_ns = sum(x["hold_ns"] for x in truth if x["name"] == "locks[0]")
    return lock_named(product.report(path), "locks[0]")["hold_ns"]["value"] / held_ns


def test_short_holds_do_not_merge_while_a_woken_waiter_queues_for_a_cpu(product):
    # The host cannot time a preemption at the very edge of a hold, and one can spoil a run's truth.
    assert median(hold_over_truth(product) for _ in range(7)) == approx(1, abs=0.08)


def test_a_released_profile_keeps_its_totals_and_their_errors(product):
    totals = product.report(SOURCE / "tests/samples/profile-v1.pb.gz")["totals"]
    released = {"contentions": (545, 65), "wait_ns": (1100000000, 133910157),
                "blame_ns": (1000000000, 177482289), "hold_ns": (500000000, 97998200),
                "acquisitions": (5000, 980), "timeouts": (3, 1), "failed_tries": (7, 1)}
    assert {key: (totals[key]["value"], totals[key]["error"]) for key in released} == released
