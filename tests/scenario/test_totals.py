"""At default settings, estimates match what the workloads measured themselves."""
import pytest
from pytest import approx

from product import lock_named
from truth import profile, value

WITHIN = 0.1


def test_steady_contention(product):
    truth, report = profile(product, "truth_totals", "steady", 2, exact_counters="on")
    lock = report["locks"][0]
    assert lock["name"] == "steady_lock"
    assert value(lock, "wait_ns") == approx(truth["steady_lock"]["wait_ns"], rel=WITHIN)
    assert value(lock, "acquisitions") == approx(truth["steady_lock"]["acquisitions"],
                                                 abs=2.5 * lock["acquisitions"]["error"] + 1)
    assert lock["waiters"][0]["stack"][-2:] == ["contend_steadily", "update_steadily"]

    assert lock["exact"]["wait_ns"] == approx(truth["steady_lock"]["wait_ns"], rel=0.03)
    for metric in "wait_ns", "contentions":
        assert abs(value(lock, metric) - lock["exact"][metric]) <= 3 * lock[metric]["error"] + 1

    # They were named after their first lock.
    waiting = {thread["name"] for thread in report["threads"] if value(thread, "wait_ns")}
    assert waiting == {f"worker-{i}" for i in range(4)}


def test_rare_stalls_and_a_frantic_count(product):
    truth, report = profile(product, "truth_totals", "rare_stalls", 2)
    assert value(lock_named(report, "stalling_lock"), "wait_ns") == approx(
        truth["stalling_lock"]["wait_ns"], rel=WITHIN)
    frantic = lock_named(report, "frantic_lock")
    assert value(frantic, "acquisitions") == approx(truth["frantic_lock"]["acquisitions"],
                                                    rel=WITHIN)
    assert 0 < frantic["acquisitions"]["error"] < WITHIN * value(frantic, "acquisitions")
    assert report["profiler"]["samples"] < value(frantic, "acquisitions") / 20


def test_stalls_on_a_frantic_lock_are_all_seen(product):
    truth, report = profile(product, "truth_totals", "frantic_stalls", 1.5)
    histogram = lock_named(report, "frantic_lock")["wait_histogram"]
    stalls = sum(b["count"] for b in histogram["buckets"] if b["from_ns"] > 100e6)
    # Two threads wait out each stall, and three or four stalls fit the run.
    assert 4 <= stalls <= 8
    assert histogram["longest_ns"] >= 150e6


def test_rare_holds_beside_a_frantic_lock(product):
    truth, report = profile(product, "truth_totals", "rare_holds", 2)
    for name in (f"rare_locks[{i}]" for i in range(32)):
        lock = lock_named(report, name)
        assert value(lock, "acquisitions") == approx(truth[name]["acquisitions"], rel=WITHIN, abs=3)
    estimated = sum(value(x, "hold_ns") for x in report["locks"] if x["name"] != "frantic_lock")
    assert estimated == approx(sum(x["hold_ns"] for x in truth.values()), rel=WITHIN)


def test_short_lived_threads_are_sampled_too(product):
    truth, report = profile(product, "truth_totals", "brief_threads", 2)
    count = truth["frantic_lock"]["acquisitions"]
    assert value(lock_named(report, "frantic_lock"), "acquisitions") == approx(count, rel=WITHIN)
    assert report["profiler"]["samples"] < 5000 + count / 10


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
    truth, report = profile(product, "truth_totals", "rare_holds", 0.4, sampler=sampler)
    assert report["profiler"]["sampler"] == sampler
    assert value(lock_named(report, "frantic_lock"), "acquisitions") == approx(
        truth["frantic_lock"]["acquisitions"], rel=WITHIN)


def test_hybrid_falls_back_when_its_clock_is_unfit(product):
    truth, report = profile(product, "truth_totals", "rare_holds", 0.4, clock="coarse")
    assert report["profiler"]["sampler"] == "fixed"
    assert any("clock" in note for note in report["notes"])
    assert value(lock_named(report, "frantic_lock"), "acquisitions") == approx(
        truth["frantic_lock"]["acquisitions"], rel=WITHIN)
