"""Waits and holds that end in unusual ways, or that come in unusual numbers, stay true."""
import subprocess

from product import lock_named, wait_until
from truth import profile, value


def waits_at_gate(product, scenario, count):
    host = product.start(product.host("wait_endings"), scenario, stdout=subprocess.PIPE,
                         env=product.environment(preload=True))
    assert host.stdout.readline() == b"ready\n"

    def waits():
        return [wait for wait in product.report(product.snapshot(host.pid))["live_waits"]
                if wait["lock"] == "gate"]
    wait_until(lambda: len(waits()) == count, "every thread to be shown at the gate")
    return waits()


def test_more_waiters_than_records_are_all_counted(product):
    waits = waits_at_gate(product, "crowd_at_gate", 3000)
    lengths = [wait["wait_ns"] for wait in waits]
    assert 0 < min(lengths) and max(lengths) < 60e9


def test_idle_threads_leave_records_to_those_that_wait_for_a_lock(product):
    waits = waits_at_gate(product, "idle_crowd", 3)
    assert all(wait["stack"][-1] == "wait_at_gate" for wait in waits)


def test_a_wait_ends_when_its_process_execs(product):
    """The next program runs for 0.4 s, and `run` looks at its hosts every 0.1 s."""
    shown_by_truth = []
    for _ in range(5):
        truth, report = profile(product, "wait_endings", "exec", 0.02, observe="off")
        [wait] = report["live_waits"]
        shown_by_truth.append(wait["wait_ns"] / truth["gate"]["wait_ns"])
    assert 0.8 < sorted(shown_by_truth)[2] < 2, shown_by_truth


def test_an_inner_unlock_does_not_end_a_hold(product):
    _, report = profile(product, "wait_endings", "inner_unlock", 0.05, sampler="all")
    assert value(lock_named(report, "recursive"), "hold_ns") >= 50e6


def test_a_hold_does_not_go_to_the_lock_that_took_an_evicted_record(product):
    _, report = profile(product, "wait_endings", "evicted_sleeper", 1.5, sampler="all")
    assert any("gave up" in note for note in report["notes"])
    bearers = {lock["name"] for lock in report["locks"] for holder in lock["holders"]
               if "hold_after_sleep" in holder["stack"]}
    assert bearers and bearers <= {"gate", "[other]"}
