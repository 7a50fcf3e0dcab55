"""Waiting is charged to the code that held the lock."""
import pytest
from pytest import approx

from truth import STARVED, profile, value


def slow_holders_due(truth):
    """Nearly all the waiting on an idle machine. On a busy one, wake-ups take a larger part."""
    return 0.9 * truth["behind_slow_work"]["wait_ns"]


def blame_ns(lock, function):
    return sum(value(h, "blame_ns") for h in lock["holders"] if function in h["stack"])


@pytest.mark.parametrize("scenario, settings", [
    ("mutex", {}), ("mutex", {"fast_path": "off"}), ("condition", {}), ("slow_writer", {}),
    ("slow_reader", {}), ("slow_reader_among_quick", {}), ("spinlock", {}),
    ("frantic_mutex", {}),
], ids=str)
def test_the_slow_holder_is_blamed(product, scenario, settings):
    truth, report = profile(product, "truth_blame", scenario, 0.7, **settings)
    lock = report["locks"][0]
    wait_ns = value(lock, "wait_ns")
    assert wait_ns == approx(truth[lock["name"]]["wait_ns"], rel=0.1)
    assert "quick_lookup" in lock["waiters"][0]["stack"]
    assert blame_ns(lock, "slow_rebuild") >= slow_holders_due(truth) > 0

    # As the shim measured it, before the command scales it.
    assert lock["measured_blame_ns"] == approx(wait_ns, rel=0.05)
    assert sum(value(h, "blame_ns") for h in lock["holders"]) == approx(wait_ns, rel=0.001)


@pytest.mark.parametrize("scenario", ["mutex", "slow_writer", "slow_reader", "spinlock"])
def test_the_slow_holder_is_blamed_when_no_wait_is_tracked(product, scenario):
    truth, report = profile(product, "truth_blame", scenario, 1, **STARVED, warmup_events=0,
                            contention_threshold="100us")
    lock = report["locks"][0]
    assert blame_ns(lock, "slow_rebuild") >= slow_holders_due(truth) > 0
    assert lock["measured_blame_ns"] == approx(value(lock, "wait_ns"), rel=0.1)


def test_it_shows_where_and_for_whom_the_lock_was_held(product):
    truth, report = profile(product, "truth_blame", "mutex", 0.5)
    lock = report["locks"][0]
    holder = lock["holders"][0]
    assert holder["acquired_at"]["function"] == "lock_mutex"
    assert holder["released_at"]["function"] == "slow_rebuild"
    assert holder["stack"][-2:] == ["slow_rebuild", "unlock_mutex"]
    assert ["[wake-up]"] in [h["stack"] for h in lock["holders"]]

    labels = {label["name"]: label for label in report["labels"]}
    assert value(labels["query=rebuild"], "blame_ns") >= slow_holders_due(truth)
    assert value(labels["query=lookup"], "wait_ns") >= slow_holders_due(truth)


def test_a_holder_that_ends_in_a_tail_call_keeps_its_name(product):
    _, report = profile(product, "truth_blame", "tail_call", 0.3)
    assert report["locks"][0]["holders"][0]["stack"][-2:] == ["serve_with_tail_call",
                                                              "slow_rebuild_with_tail_call"]
