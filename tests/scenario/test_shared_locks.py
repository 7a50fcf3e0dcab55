"""A lock that processes share is one lock, blamed on its holder wherever that is profiled."""
import json
import subprocess

import pytest
from pytest import approx

from test_agent import pulled_report
from truth import value


def blame_share(lock, *frames):
    blamed = (x for x in lock["holders"] if set(frames) <= set(x["stack"]))
    return sum(value(x, "blame_ns") for x in blamed) / value(lock, "wait_ns")


def only_lock(report):
    [lock] = [lock for lock in report["locks"] if value(lock, "wait_ns")]
    assert blame_share(lock) == approx(1, abs=0.001)
    return lock


def assert_slow_holder_is_blamed(lock):
    """A busy machine is slow to run the woken, and that is nobody's hold."""
    assert blame_share(lock, "hold_slowly") >= 0.85 * (1 - blame_share(lock, "[wake-up]")) >= 0.4


@pytest.mark.parametrize("kind", ["plain", "robust", "rwlock"])
def test_forked_workers(product, kind):
    path, done = product.run(product.host("holders"), "family", kind, 0.6)
    lock = only_lock(product.report(path))
    assert lock["name"].startswith("make_lock")
    assert lock["instances"] == 1
    assert value(lock, "wait_ns") == approx(json.loads(done.stdout)["wait_ns"], rel=0.25)
    assert_slow_holder_is_blamed(lock)
    assert list(product.runtime_dir.glob("*.board")) == []


def test_forked_workers_and_a_spinlock(product):
    path, _ = product.run(product.host("holders"), "family", "spinlock", 0.4)
    assert blame_share(only_lock(product.report(path)), "hold_slowly") > 0.5


def test_more_waiters_than_the_board_lists(product):
    path, _ = product.run(product.host("holders"), "crowd", "plain", 0.6)
    lock = product.report(path)["locks"][0]
    assert blame_share(lock, "[unknown holder]") < 0.15
    assert blame_share(lock) == approx(1, abs=0.15)


def unrelated(product, profiles_holder=True, quick_users=1):
    """Runs a slow holder and quick users side by side. Returns their ids, and the shared file."""
    arena = product.scratch / "ledger.db"
    subprocess.run([product.host("holders"), "make", "plain", "0", arena], check=True)
    sides = [product.start(product.host("holders"), role, "plain", 0.7, arena,
                           env=product.environment(preload=preload))
             for role, preload in [("slow", profiles_holder)] + [("quick", True)] * quick_users]
    assert {side.wait() for side in sides} == {0}
    return *(side.pid for side in sides), arena


def test_unrelated_processes_at_different_addresses(product):
    slow, quick, _ = unrelated(product)
    profiles = [product.snapshot(pid) for pid in (slow, quick)]
    assert blame_share(only_lock(product.report(profiles[1])),
                       "[in another process]", "[unknown holder]") > 0.5

    merged = product.new_profile_path()
    product.call("merge", "-o", merged, *profiles)
    lock = only_lock(product.report(merged))
    assert (lock["name"], lock["instances"]) == ("ledger.db+0x0", 1)
    assert_slow_holder_is_blamed(lock)


def test_blame_for_waiters_that_are_left_out_is_explained(product):
    *pids, _ = unrelated(product, quick_users=3)
    profiles = [product.snapshot(pid) for pid in pids]
    assert "of this blame is for waits" in product.call("report", *profiles[:2]).stdout
    assert "of this blame is for waits" not in product.call("report", *profiles).stdout


def test_a_holder_that_is_not_profiled_and_the_file_is_left_alone(product):
    _, quick, arena = unrelated(product, profiles_holder=False)
    lock = only_lock(product.report(product.snapshot(quick)))
    assert blame_share(lock, "[not profiled]", "[unknown holder]") > 0.95

    untouched = product.scratch / "untouched"
    subprocess.run([product.host("holders"), "make", "plain", "0", untouched], check=True)
    tally_bytes = 32
    assert arena.read_bytes()[:-tally_bytes] == untouched.read_bytes()[:-tally_bytes]


def test_a_holder_that_died(product):
    path, _ = product.run(product.host("holders"), "kill_holder", "robust")
    assert blame_share(only_lock(product.report(path)), "[died]", "[unknown holder]") == approx(1)


def test_a_killed_waiter_does_not_go_on_waiting(product):
    path, _ = product.run(product.host("holders"), "kill_waiter", "plain", 0.6)
    assert_slow_holder_is_blamed(only_lock(product.report(path)))


def test_the_agent_joins_the_processes_of_a_service(fleet, product):
    agent = fleet.agent()
    host = product.start(product.host("holders"), "family", "plain", 1.5,
                         env=product.environment(preload=True))
    assert host.wait() == 0
    agent.await_round()
    lock = only_lock(pulled_report(product, agent, ""))
    assert_slow_holder_is_blamed(lock)
