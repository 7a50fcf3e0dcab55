"""Estimates match what the workloads measured themselves, at default settings unless named."""
import pytest
from pytest import approx

from product import lock_named
from truth import STARVED, profile, value

WITHIN = 0.1


def profile_and_count(product, scenario, cpu_seconds, name, **settings):
    """Checks a lock's acquisitions to 10%. The budget is a share of CPU time, so the run is timed
    in that: long enough for an interval of 5%, however busy the machine is."""
    truth, report = profile(product, "truth_totals", scenario, f"{cpu_seconds}cpu", **settings)
    assert value(lock_named(report, name), "acquisitions") == approx(truth[name]["acquisitions"],
                                                                     rel=WITHIN)
    return truth, report


def test_steady_contention(product):
    truth, report = profile_and_count(product, "steady", 2, "steady_lock")
    lock = report["locks"][0]
    assert lock["name"] == "steady_lock"
    assert value(lock, "wait_ns") == approx(truth["steady_lock"]["wait_ns"], rel=WITHIN)
    assert lock["waiters"][0]["stack"][-2:] == ["contend_steadily", "update_steadily"]

    # They were named after their first lock.
    waiting = {thread["name"] for thread in report["threads"] if value(thread, "wait_ns")}
    assert waiting == {f"worker-{i}" for i in range(4)}


@pytest.mark.parametrize("settings", [{}, STARVED], ids=["default", "starved"])
def test_long_waits_add_up_to_the_exact_counters_on_any_budget(product, settings):
    truth, report = profile(product, "truth_totals", "queued", 1, exact_counters="on", **settings)
    lock = lock_named(report, "steady_lock")
    exact = lock["exact"]
    assert exact["wait_ns"] == approx(truth["steady_lock"]["wait_ns"], rel=WITHIN)
    assert 0 < exact["contentions"] <= truth["steady_lock"]["acquisitions"]
    assert value(lock, "wait_ns") == approx(exact["wait_ns"], rel=0.05)


def test_exact_counters_equal_what_all_captures(product):
    _, report = profile(product, "truth_totals", "queued", 0.3, exact_counters="on", sampler="all")
    lock = lock_named(report, "steady_lock")
    assert lock["exact"] == {metric: value(lock, metric) for metric in ("contentions", "wait_ns")}


def test_rare_stalls_and_a_frantic_count(product):
    truth, report = profile_and_count(product, "rare_stalls", 3, "frantic_lock")
    assert value(lock_named(report, "stalling_lock"), "wait_ns") == approx(
        truth["stalling_lock"]["wait_ns"], rel=WITHIN)
    assert report["profiler"]["samples"] < truth["frantic_lock"]["acquisitions"] / 20


def test_stalls_on_a_frantic_lock_are_all_seen_and_blamed(product):
    truth, report = profile(product, "truth_totals", "frantic_stalls", 1.5)
    lock, stalls = lock_named(report, "frantic_lock"), truth["stalls"]
    buckets = lock["wait_histogram"]["buckets"]
    assert sum(b["count"] for b in buckets if b["from_ns"] > 100e6) >= stalls["acquisitions"] > 0
    assert all(b["count"] <= 12 for b in buckets if b["from_ns"] > 100e6)
    holder = lock["holders"][0]
    assert holder["stack"][-1] == "stall_frantic_lock"
    assert value(holder, "blame_ns") >= 100e6 * stalls["acquisitions"]


def test_rare_holds_beside_a_frantic_lock(product):
    # The frantic lock's fast path takes about 3%, and sampling gets what that leaves.
    truth, report = profile(product, "truth_totals", "rare_holds", 6, target_overhead=4)
    for name in (f"rare_locks[{i}]" for i in range(32)):
        lock = lock_named(report, name)
        assert value(lock, "acquisitions") == approx(truth[name]["acquisitions"], rel=WITHIN, abs=3)
    estimated = sum(value(x, "hold_ns") for x in report["locks"] if x["name"] != "frantic_lock")
    # The two differ if the thread was preempted just inside a lock or an unlock.
    least, most = (sum(x[figure] for x in truth.values()) for figure in ("hold_ns", "span_ns"))
    assert (1 - WITHIN) * least <= estimated <= (1 + WITHIN) * most


def test_short_lived_threads_are_counted_truly(product):
    profile_and_count(product, "brief_threads", 5, "frantic_lock")


def test_short_lived_threads_are_not_captured_whole_on_a_spent_budget(product):
    truth, report = profile(product, "truth_totals", "brief_threads", 0.5, target_overhead=0.01,
                            **STARVED)
    assert report["profiler"]["samples"] < 1000 + truth["frantic_lock"]["acquisitions"] / 10


def test_short_lived_threads_are_seldom_captured_at_the_least_multiplier(product):
    truth, report = profile(product, "truth_totals", "brief_threads", 1, target_overhead=0.01,
                            max_multiplier="0.0001")
    assert report["profiler"]["samples"] < 1000 + truth["frantic_lock"]["acquisitions"] / 1000


def test_the_totals_of_many_contended_locks(product):
    truth, report = profile(product, "truth_totals", "ranked", 2)
    for name in sorted(truth, key=lambda name: -truth[name]["wait_ns"])[:3]:
        assert value(lock_named(report, name), "wait_ns") == approx(truth[name]["wait_ns"],
                                                                    rel=WITHIN)


@pytest.mark.parametrize("settings", [{}, {"fast_path": "off"}, {"clock": "monotonic"}], ids=str)
def test_all_is_exact(product, settings):
    truth, report = profile(product, "truth_totals", "steady", 0.3, sampler="all", **settings)
    lock = lock_named(report, "steady_lock")
    assert lock["acquisitions"] == {"value": truth["steady_lock"]["acquisitions"], "error": 0}
    assert lock["wait_ns"]["error"] == 0
    assert lock["hold_histogram"]["p50_ns"] == approx(20_000, rel=0.25)
    assert sum(b["count"] for b in lock["wait_histogram"]["buckets"]) == value(lock, "contentions")


@pytest.mark.parametrize("sampler", ["fixed", "contention", "overhead"])
def test_other_policies_count_truly(product, sampler):
    _, report = profile_and_count(product, "rare_holds", 0.4, "frantic_lock", sampler=sampler)
    assert report["profiler"]["sampler"] == sampler


def test_hybrid_falls_back_when_its_clock_is_unfit(product):
    _, report = profile_and_count(product, "rare_holds", 0.4, "frantic_lock", clock="coarse")
    assert report["profiler"]["sampler"] == "fixed"
    assert any("clock" in note for note in report["notes"])
