"""Waiting is charged to the code that held the lock."""
import pytest
from pytest import approx

from truth import profile, share_of_blame, value


@pytest.mark.parametrize("scenario, settings", [
    ("mutex", {}), ("mutex", {"fast_path": "off"}), ("condition", {}), ("slow_writer", {}),
    ("slow_reader", {}), ("slow_reader_among_quick", {}), ("spinlock", {}),
], ids=str)
def test_the_slow_holder_is_blamed(product, scenario, settings):
    truth, report = profile(product, "truth_blame", scenario, 0.7, **settings)
    lock = report["locks"][0]
    wait_ns = value(lock, "wait_ns")
    assert wait_ns == approx(truth[lock["name"]]["wait_ns"], rel=0.1)
    assert "quick_lookup" in lock["waiters"][0]["stack"]
    assert share_of_blame(lock, "slow_rebuild") >= 0.85

    # As the shim measured it, before the command scales it.
    assert lock["measured_blame_ns"] == approx(wait_ns, rel=0.05)
    assert sum(value(h, "blame_ns") for h in lock["holders"]) == approx(wait_ns, rel=0.001)


def test_the_slow_holder_is_blamed_on_a_frantic_lock(product):
    truth, report = profile(product, "truth_blame", "frantic_mutex", 2)
    lock = report["locks"][0]
    assert share_of_blame(lock, "slow_rebuild") >= 0.7
    assert lock["measured_blame_ns"] == approx(value(lock, "wait_ns"), rel=0.25)


def test_it_shows_where_and_for_whom_the_lock_was_held(product):
    _, report = profile(product, "truth_blame", "mutex", 0.5)
    lock = report["locks"][0]
    holder = lock["holders"][0]
    assert holder["acquired_at"]["function"] == "lock_mutex"
    assert holder["released_at"]["function"] == "slow_rebuild"
    assert holder["stack"][-2:] == ["slow_rebuild", "unlock_mutex"]
    assert ["[wake-up]"] in [h["stack"] for h in lock["holders"]]

    labels = {label["name"]: label for label in report["labels"]}
    assert value(labels["query=rebuild"], "blame_ns") >= 0.85 * value(lock, "wait_ns")
    assert value(labels["query=lookup"], "wait_ns") >= 0.85 * value(lock, "wait_ns")


def test_a_holder_that_ends_in_a_tail_call_keeps_its_name(product):
    _, report = profile(product, "truth_blame", "tail_call", 0.3)
    assert report["locks"][0]["holders"][0]["stack"][-2:] == ["serve_with_tail_call",
                                                              "slow_rebuild_with_tail_call"]
