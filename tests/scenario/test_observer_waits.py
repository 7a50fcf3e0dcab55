"""Waits that the kernel shows in unusual ways, seen from outside."""
import signal
from pathlib import Path

import pytest

from observed import DENSE
from product import GLIBC_BUILD, wait_until


def threads_of(process):
    return list(Path(f"/proc/{process.pid}/task").iterdir())


def await_state(process, letter, count):
    def is_reached():
        try:
            states = [(task / "stat").read_text().split()[2] for task in threads_of(process)]
        except (FileNotFoundError, ProcessLookupError):
            return False
        return states == [letter] * count
    wait_until(is_reached, f"{count} threads in the state {letter}")


def start(product, *scenario, threads, **options):
    process = product.start(product.host("odd_waits"), *scenario, **options)
    await_state(process, "S", threads)
    return process


def look(product, process, seconds=0.3):
    path = product.snapshot(process.pid, "--seconds", seconds, *DENSE)
    return product.report(path), product.call("report", path).stdout


def waits_in(report):
    return {wait["thread"]["name"]: (wait["lock"], wait["owner"] and wait["owner"]["name"])
            for wait in report["live_waits"]}


CYCLE = {"forward": ("second_lock", "backward"), "backward": ("first_lock", "forward")}


@pytest.mark.parametrize("scenario, variant, waits", [
    ("cycle", "inherit", CYCLE),
    ("cycle", "inherit robust", CYCLE),
    ("cycle", "inherit tail", CYCLE),
    ("retake", "inherit", CYCLE),
    ("relock", "inherit", {"forward": ("first_lock", "forward")}),
])
def test_a_deadlock_that_the_kernel_refused_to_join(product, scenario, variant, waits):
    report, text = look(product, start(product, scenario, variant, threads=len(waits)))
    assert waits_in(report) == waits and text.startswith("DEADLOCK")


def test_a_refused_mutex_is_found_in_an_object_on_the_heap(product):
    report, text = look(product, start(product, "heap_cycle", "inherit", threads=2))
    one, other = report["live_waits"]
    assert (one["owner"], other["owner"]) == (other["thread"], one["thread"])
    assert text.startswith("DEADLOCK")


def test_a_wait_that_was_refused_as_the_owner_has_ended_is_a_stall(product):
    process = product.start(product.host("odd_waits"), "orphan", "inherit")
    wait_until(lambda: Path(f"/proc/{process.pid}/comm").read_text() == "alone\n", "the join")
    await_state(process, "S", 1)
    report, text = look(product, process)
    assert [wait["lock"] for wait in report["live_waits"]] == ["first_lock"]
    assert text.startswith("STALLED")


def test_a_refused_wait_with_a_deadline_is_a_stall(product):
    report, text = look(product, start(product, "cycle", "inherit timed", threads=2))
    waits = waits_in(report)
    assert waits.items() <= CYCLE.items() and text.startswith("STALLED")
    # Old versions wait for the deadline in nanosleep, which counts as a sleep.
    assert len(waits) == (1 if (GLIBC_BUILD or "").endswith("2.28") else 2)


@pytest.mark.parametrize("variant", ["private", "robust", "shared", "robust tail"])
def test_waits_go_on_as_what_they_were_after_a_stop(product, variant):
    process = start(product, "deadlines", f"timed {variant}", threads=4)
    process.send_signal(signal.SIGSTOP)
    await_state(process, "T", 4)
    process.send_signal(signal.SIGCONT)
    await_state(process, "S", 4)
    report, text = look(product, process)
    assert waits_in(report) == {"waiter": ("first_lock", "forward")} and text.startswith("STALLED")
    groups = {group["name"]: group for group in report["thread_groups"]}
    for name, part in [("waiter", "lock_wait_ns"), ("poller", "idle_ns"),
                       ("sleeper", "sleeping_ns")]:
        assert groups[name][part]["value"] == pytest.approx(report["duration_ns"], rel=0.05)


def test_a_join_through_a_tail_call_is_no_lock(product):
    process = product.start(product.host("odd_waits"), "joins")
    wait_until(lambda: len(threads_of(process)) > 1, "the first job")
    report, _ = look(product, process, 0.5)
    assert not report["locks"] and not report["other_waits"]
    assert report["thread_time"]["idle_ns"]["value"] > 0.5 * report["duration_ns"]


@pytest.mark.parametrize("variant", ["word", "list"])
def test_a_lock_that_sleeps_by_futex2(product, variant):
    process = product.start(product.host("odd_waits"), "futex2", variant)
    wait_until(lambda: len(threads_of(process)) == 5, "its threads")
    report, _ = look(product, process, 0.6)
    lock, = report["locks"]
    assert (lock["name"], lock["kind"]) == ("word_lock", "futex")
    assert 1.5 < lock["wait_ns"]["value"] / report["duration_ns"] < 4
