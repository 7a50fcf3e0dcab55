"""DEADLOCK rests on who holds each lock now, in a live process and in one that was killed."""
import contextlib
import os
import subprocess
import time
from pathlib import Path

import pytest

from product import wait_until
from test_agent import pulled_report

KINDS = ["plain", "recursive", "robust", "rwlock"]


class Actors:
    """Threads A, B and C of tests/hosts/holders.c, which take and release locks 1 and 2."""

    def __init__(self, product, kind, *arguments, **settings):
        self.product = product
        self.process = product.start(product.host("holders"), "obey", kind, *arguments, text=True,
                                     env=product.environment(preload=True, **settings),
                                     stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        tasks = [Path(f"/proc/{int(self.process.stdout.readline())}") for _ in "ABC"]
        self.tasks = {(task / "comm").read_text().strip(): task for task in tasks}

    def do(self, *orders, finishers=None):
        """Gives each order, and waits for its actor, or for `finishers`, to be done."""
        for order in orders:
            print(order, file=self.process.stdin, flush=True)
            expected = finishers or order[0]
            assert {self.process.stdout.readline().strip() for _ in expected} == set(expected)

    def sleeps_on(self, actor):
        call = (self.tasks[actor] / f"task/{self.tasks[actor].name}/syscall").read_text().split()
        return call[1] if len(call) > 1 else None

    def block(self, *orders):
        """Gives each order, and waits until its actor sleeps on something other than its orders."""
        for order in orders:
            actor = order[0]
            wait_until(lambda: self.sleeps_on(actor), "an idle actor")
            idle = self.sleeps_on(actor)
            print(order, file=self.process.stdin, flush=True)
            wait_until(lambda: self.sleeps_on(actor) not in (None, idle), "a blocked actor")

    def reports(self):
        """Of the live process, and then of what it leaves when it is killed."""
        time.sleep(0.15)
        yield self.product.report(self.product.snapshot(self.process.pid))
        self.process.kill()
        self.process.wait()
        yield self.product.report(self.product.snapshot(self.process.pid))


def waits_in(report):
    """Each waiter's name, with its lock's holder and whether it is deadlocked."""
    return {x["thread"]["name"]: (x["owner"] and x["owner"]["name"], x["deadlock"])
            for x in report["live_waits"] if x["thread"]["name"] in "ABC"}


def hand_over(actors):
    """A holds lock 2 and waits for lock 1, which then passes from B to C."""
    actors.do("B+1", "A+2")
    actors.block("C+1", "A+1")
    actors.do("B-1", finishers="BC")


@pytest.mark.parametrize("kind", KINDS)
def test_a_former_holder_makes_no_deadlock(product, kind):
    actors = Actors(product, kind)
    hand_over(actors)
    actors.block("B+2")
    for report in actors.reports():
        assert waits_in(report) == {"A": ("C", False), "B": ("A", False)}


@pytest.mark.parametrize("kind, settings", [
    *((kind, {}) for kind in KINDS),
    ("plain", {"fast_path": "off"}), ("plain", {"sampler": "fixed"})
], ids=str)
def test_a_later_holder_does(product, kind, settings):
    actors = Actors(product, kind, **settings)
    hand_over(actors)
    actors.block("C+2")
    for report in actors.reports():
        assert waits_in(report) == {"A": ("C", True), "C": ("A", True)}


def test_a_holder_that_took_the_lock_back_before_the_waiter_woke(product):
    actors = Actors(product, "plain")
    for task in actors.tasks.values():
        os.sched_setaffinity(int(task.name), {min(os.sched_getaffinity(0))})
    os.sched_setscheduler(int(actors.tasks["A"].name), os.SCHED_IDLE, os.sched_param(0))
    # Even an idle thread gets a turn now and then, but never beside a real-time one.
    with contextlib.suppress(PermissionError):
        os.sched_setscheduler(int(actors.tasks["B"].name), os.SCHED_FIFO, os.sched_param(1))
    actors.do("B+1", "A+2")
    actors.block("A+1")
    actors.do("B=1")
    wait_until(lambda: actors.sleeps_on("A"), "the waiter to sleep again")
    actors.block("B+2")
    for report in actors.reports():
        assert waits_in(report) == {"A": ("B", True), "B": ("A", True)}


def test_a_cycle_through_a_read_lock(product):
    actors = Actors(product, "rwlock")
    actors.do("Ar1", "B+2")
    actors.block("A+2", "B+1")
    for report in actors.reports():
        assert waits_in(report) == {"A": ("B", True), "B": ("A", True)}


def test_waits_with_deadlines_end_by_themselves(product):
    actors = Actors(product, "timed")
    actors.do("A+1", "B+2")
    actors.block("A+2", "B+1")
    for report in actors.reports():
        assert waits_in(report) == {"A": ("B", False), "B": ("A", False)}


def test_a_cycle_through_two_processes_shows_once_they_are_merged(product):
    arena = product.scratch / "arena"
    subprocess.run([product.host("holders"), "make", "plain", "0", arena], check=True)
    left, right = (Actors(product, "plain", 0, arena) for _ in range(2))
    left.do("A+1")
    right.do("B+2")
    left.block("A+2")
    right.block("B+1")
    time.sleep(0.15)
    profiles = [product.snapshot(side.process.pid) for side in (left, right)]
    assert [stuck for _, stuck in waits_in(product.report(profiles[0])).values()] == [False]
    assert [stuck for _, stuck in waits_in(product.report(*profiles)).values()] == [True, True]


def test_top_and_the_agent_show_it_too(fleet, product):
    agent = fleet.agent()
    actors = Actors(product, "plain")
    hand_over(actors)
    actors.block("C+2")
    agent.await_round()
    time.sleep(0.15)
    pulled = pulled_report(product, agent, "?seconds=0.2")
    assert waits_in(pulled) == {"A": ("C", True), "C": ("A", True)}
    assert "DEADLOCK" in product.call("top", actors.process.pid, "--iterations", 1).stdout


def test_the_text_gives_the_whole_cycle_of_a_process_killed_at_once(product):
    actors = Actors(product, "plain")
    actors.do("A+1", "B+2")
    actors.block("A+2", "B+1")
    actors.process.kill()
    actors.process.wait()
    text = product.call("report", product.snapshot(actors.process.pid)).stdout
    assert text.startswith("DEADLOCK") and text.count(" has waited ") == 2


def test_a_thread_that_takes_a_lock_twice(product):
    actors = Actors(product, "plain")
    actors.do("A+1")
    actors.block("A+1")
    for report in actors.reports():
        assert waits_in(report) == {"A": ("A", True)}


@pytest.mark.parametrize("sampler", ["hybrid", "fixed"])
def test_a_busy_process_that_is_killed_is_in_no_deadlock(product, sampler):
    waits = []
    for _ in range(6):
        host = product.start(product.host("truth_intervals"), "computing", 100,
                             env=product.environment(preload=True, sampler=sampler))
        wait_until(lambda: len(os.listdir(f"/proc/{host.pid}/task")) == 5, "its threads")
        time.sleep(0.05)
        host.kill()
        host.wait()
        waits += product.report(product.snapshot(host.pid))["live_waits"]
    assert waits and not any(wait["deadlock"] for wait in waits)
