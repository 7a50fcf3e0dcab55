"""A hang is told alike by run, by a snapshot with the shim, and by one from outside."""
import time

import pytest


@pytest.fixture(params=["run", "shim", "outside"])
def hang(request, product):
    """Gives the JSON report and the text, on one line, of a way to hang."""
    def profile(way):
        if request.param == "run":
            path = product.run(product.host("hangs"), way, 1, status=None)[0]
        else:
            host = product.start(product.host("hangs"), way, 30,
                                 env=product.environment(preload=request.param == "shim"))
            time.sleep(0.6)
            path = product.snapshot(host.pid)
        text = " ".join(product.call("report", path).stdout.split())
        assert not any(words in text for words in ("as fast", "Advice", "No contention", "arenas"))
        return product.report(path), text
    return profile


def test_a_cycle_through_a_join_is_a_deadlock(hang):
    report, text = hang("join")
    assert report["finding"]["kind"] == "deadlock" and report["finding"]["lock"] == "state_lock"
    assert {wait["site"]["function"] for wait in report["live_waits"] if wait["deadlock"]} == {
        "update_state", "join_while_holding"}
    assert "to end" in text


def test_a_cycle_through_the_loader_is_a_deadlock(hang):
    report, _ = hang("loader")
    assert {wait["lock"] for wait in report["live_waits"] if wait["deadlock"]} == {
        "state_lock", "glibc loader lock"}


def test_a_holder_that_has_ended_is_said_to(hang):
    report, text = hang("ended")
    assert report["finding"]["kind"] == "stalled" and "it has ended, and left the lock" in text


def test_a_holder_that_fork_left_behind_is_said_to_be(product):
    path, _ = product.run(product.host("hangs"), "forked", 1)
    assert "when this process was forked" in " ".join(product.call("report", path).stdout.split())


def test_a_lost_wake_up_lists_its_threads_once(hang):
    report, text = hang("wake-up")
    assert report["finding"]["kind"] == "stalled" and len(report["live_waits"]) == 3
    assert "Nothing moves" in text and "2 more threads have the same stack" in text
    assert text.count("in await_emptied") == 1


def test_a_handler_that_takes_its_own_threads_lock_is_the_cause(hang):
    report, text = hang("signal")
    assert text.startswith("DEADLOCK: the signal handler on_signal waits")
    assert report["finding"]["culprit"]["function"] == "raise_while_holding"
    assert "[signal handler]" in report["live_waits"][0]["stack"]


def test_so_is_one_that_reenters_malloc(hang):
    assert hang("malloc")[1].startswith("DEADLOCK: the signal handler on_timer waits")


def test_a_program_that_rests_until_a_signal_has_not_hung(product):
    path, _ = product.run(product.host("hangs"), "rest", 1)
    assert product.report(path)["finding"]["kind"] not in ("stalled", "deadlock")
