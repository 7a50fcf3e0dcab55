"""However full the tables have been, what is new is named, and no sample is lost or doubled."""
import re
import subprocess

import pytest

from fleet_support import Agent
from long_life import LIVES, LongLife
from product import lock_named
from truth import value

EVENTS = {"stacks": 12000, "frames": 4000, "locks": 6000, "rows": 16000, "threads": 15000,
          "labels": 1000, "everything": 8000}
INCIDENT_LOCKS = ("new_global", "make_cache", "veteran_lock")


def assert_incident_is_named(report):
    for name in INCIDENT_LOCKS:
        lock = lock_named(report, name)
        holder, waiter = lock["holders"][0], lock["waiters"][0]
        assert (holder["stack"][-1], waiter["stack"][-1]) == ("culprit", "victim")
        assert lock["wait_histogram"]["buckets"] and lock["exemplars"]
    assert max(report["labels"], key=lambda x: value(x, "blame_ns"))["value"] == "culprit"
    culprits = [x for x in report["threads"] if x["name"] == "culprit"]
    assert any(x["tid"] and value(x, "blame_ns") for x in culprits)


@pytest.mark.parametrize("life", LIVES)
def test_a_new_culprit_is_named_at_once(product, life):
    host = LongLife(product, LIVES[life], sampler="all")
    events = host.order(f"live {EVENTS[life]}")
    host.order("incident")
    assert_incident_is_named(product.report(product.snapshot(host.pid, "--seconds", 2)))
    host.order("stop")
    whole = product.report(product.snapshot(host.pid))
    assert value(whole["totals"], "timeouts") == events
    assert any("gave up" in note for note in whole["notes"])
    if LIVES[life].locks == 1:
        assert value(lock_named(whole, "stripes[0]"), "timeouts") == events


def test_top_and_the_agent_name_it_too(product):
    host = LongLife(product, LIVES["everything"], sampler="all")
    agent = Agent(product, ["--listen", "0", "--interval", 0.2], product.environment())
    host.order(f"live {EVENTS['everything']}")
    host.order("incident")
    screen = product.call("top", host.pid, "--iterations=1", "--interval=2", "--window=2").stdout
    assert all(re.search(rf"^{name}.* culprit$", screen, re.MULTILINE) for name in INCIDENT_LOCKS)
    agent.await_value("wait_seconds_total", 0.001, lock="new_global")


def test_top_says_what_was_lost(product):
    host = LongLife(product, LIVES["stacks"], sampler="all")
    top = product.start(product.command, "top", host.pid, "--iterations=1", "--interval=2",
                        stdout=subprocess.PIPE, text=True)
    print("live 10000000", file=host.process.stdin, flush=True)
    assert re.search(r"tables are full: [\d.]+% of the wait lost its stack", top.communicate()[0])


def test_threads_that_have_ended_keep_their_stacks_and_name(product):
    host = LongLife(product, LIVES["threads"], sampler="all")
    events = host.order(f"live {EVENTS['threads']}")
    report = product.report(product.snapshot(host.pid))
    waiters = lock_named(report, "stripes[0]")["waiters"]
    assert [value(x, "timeouts") for x in waiters] == [events // 4] * 4
    named = [x for x in report["threads"] if x["name"] == "server"]
    assert sum(value(x, "contentions") for x in named) > 0.9 * events
    assert 0 in {x["tid"] for x in named}


def path_of(stack):
    return int("".join(str(int(x == "right")) for x in stack if x in ("left", "right")), 2)


def test_a_following_reader_gets_each_sample_once_under_its_own_name(product):
    life, events = LIVES["everything"], 20000
    host = LongLife(product, life, sampler="all")
    followers = {f"every-{ms}": product.start(product.build / "tests/follow", host.pid, ms,
                                              f"every-{ms}") for ms in (100, 900)}
    host.order("linger")
    host.order(f"live {events}")
    host.order("stop")
    host.finish()
    assert [follower.wait() for follower in followers.values()] == [0, 0]
    at_end = product.snapshot(host.pid)
    whole = product.report(at_end)
    assert value(whole["totals"], "timeouts") == events

    for path in *followers, at_end:
        report = product.report(path)
        for metric in "timeouts", "contentions", "acquisitions", "wait_ns":
            assert value(report["totals"], metric) == value(whole["totals"], metric), metric
        assert "no sense" not in " ".join(report["notes"])
        members = product.report(path, "--lock", "stripes")["locks"]
        stripes = {int(x["name"][8:-1]): x for x in members}
        assert len(stripes) > 500
        for index, lock in stripes.items():
            assert value(lock, "timeouts") <= len(range(index, events, life.locks))
            assert all(path_of(x["stack"]) % life.locks == index
                       for x in lock["waiters"] if "time_out" in x["stack"])
        tenants = [x for x in report["labels"] if x["key"] == "tenant"]
        assert all(value(x, "acquisitions") <= events // life.labels for x in tenants)
        # The heavy stay, and so does what a wait or a hold in progress refers to.
        for name in "veteran_lock", "lingering_lock":
            lock = lock_named(report, name)
            assert lock["waiters"][0]["stack"][-1] == "wait_patiently"
            assert lock["holders"][0]["stack"][-1] == "hold_until_stopped"
