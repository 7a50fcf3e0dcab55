"""Every kind of waiting reaches the metrics, the pulls and the fleet, and only a lock's counts."""
import os
import subprocess
from pathlib import Path

import pytest

from fleet_support import Agent
from product import lock_named, wait_until
from systemd_units import calls_allowed_to_the_agent, confinement
from test_agent import pulled_report
from test_agent_pulls import Pull


def start(product, kind):
    return product.start(product.host("mixed_service"), kind, stdin=subprocess.PIPE,
                         env=product.environment(preload=True))


def waits_by_lock(agent):
    return {labels["lock"]: value for name, labels, value in agent.samples()
            if name == "lockprof_wait_seconds_total"}


def reports(fleet, product, agent):
    """A window, the totals, and the fleet's sum."""
    agent.get("/debug/pprof/mutex")
    pulled = [pulled_report(product, agent, parameters) for parameters in ("?seconds=1.5", "")]
    agent.await_sent()
    return *pulled, fleet.report()


def blame_share(lock, function):
    return sum(holder["blame_ns"]["value"] for holder in lock["holders"]
               if function in holder["stack"]) / lock["wait_ns"]["value"]


def test_a_futex_lock_is_contention_and_an_idle_pool_is_not(fleet, product):
    fleet.init()
    start(product, "futex")
    agent = fleet.shipping_agent(interval=0.5)
    for report in reports(fleet, product, agent):
        first, *rest = report["locks"]
        assert first["kind"] == "futex" and blame_share(first, "update_ledger") > 0.6
        assert all(lock["kind"] != "condition" for lock in rest + report["other_waits"])
        assert report["totals"]["idle_ns"]["value"] > report["totals"]["wait_ns"]["value"]
    waits = waits_by_lock(agent)
    assert waits.keys() <= {lock["name"] for lock in report["locks"]} | {"queue"}
    assert waits[first["name"]] > 0.8 * first["wait_ns"]["value"] / 1e9
    assert agent.value("waits_in_progress") <= 3  # The four of the pool are not among them.
    assert agent.value("other_wait_seconds_total") < 0.2 * waits[first["name"]]
    kinds = " ".join(labels for _, labels in Pull(product, agent, "contention").contentions)
    assert "futex" in kinds and "condition" not in kinds


def test_the_user_overrules_a_group(fleet, product):
    start(product, "futex")
    agent = fleet.agent("--as-idle", "update_ledger", "--as-lock", "await_jobs",
                        "--as-lock", "absent")
    agent.await_value("wait_seconds_total", 1)
    report = pulled_report(product, agent, "?seconds=0.5")
    assert report["locks"][0]["kind"] == "condition" and "absent" not in str(report["notes"])
    assert "futex" not in [lock["kind"] for lock in report["locks"]]
    waits = waits_by_lock(agent)
    assert max(waits, key=waits.get) == report["locks"][0]["name"]
    assert not any("update_ledger" in name or "word" in name for name in waits)


def test_a_shared_lock_is_one_lock_with_its_blame(fleet, product):
    fleet.init()
    start(product, "shared")
    agent = fleet.shipping_agent(interval=0.5)
    for report in reports(fleet, product, agent):
        lock, = report["locks"]
        assert blame_share(lock, "slow_holder") > 0.6
    assert list(waits_by_lock(agent)) == [lock["name"]] and agent.value("processes") == 2


@pytest.mark.parametrize("observe", ["auto", "on"])
def test_the_observer_is_used_when_asked(fleet, product, observe):
    fleet.init()
    host = start(product, "stdio")
    agent = fleet.shipping_agent("--set", f"observe={observe}", "--set", "target_overhead=20%",
                                 interval=0.5)
    if observe == "auto":
        report = pulled_report(product, agent, "?seconds=0.5")
        assert report["thread_time"] is None and list(waits_by_lock(agent)) == ["queue"]
        return
    wait_until(lambda: len(waits_by_lock(agent)) == 2, "an observed wait")
    for report in reports(fleet, product, agent):
        lock = lock_named(report, "glibc")
        assert "write_log" in lock["waiters"][0]["stack"]
        assert report["thread_time"]["lock_wait_ns"]["value"] == \
            pytest.approx(report["totals"]["wait_ns"]["value"], rel=0.5)
        assert "slow_holder" in lock_named(report, "queue")["causes"][0]["stack"]
    host.communicate()
    agent.await_round()
    assert waits_by_lock(agent)[lock["name"]] >= lock["wait_ns"]["value"] / 1e9 * 0.999
    assert agent.value("processes") == 0
    agent.stop()


@pytest.mark.parametrize("forbidden", [set(), {"perf_event_open"}], ids=["unit", "stricter"])
def test_under_the_units_filter_a_running_holder_is_caught(fleet, product, forbidden):
    product.start(product.host("observed"), "computer", stdin=subprocess.PIPE,
                  stdout=subprocess.DEVNULL, env=product.environment(preload=True))
    agent = Agent(product, ["--listen=0", "--interval=0.1"],
                  fleet.environment(observe="on", target_overhead=40),
                  preexec_fn=confinement(calls_allowed_to_the_agent() - forbidden))
    agent.await_value("contentions_total", 1)
    report = pulled_report(product, agent, "?seconds=1.5")
    advice = " ".join(note for note in report["notes"] if "perf_event_open" in note)
    if forbidden:
        assert "system call filter" in advice and "paranoid" not in advice
    elif os.geteuid() != 0 and int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        assert "perf_event_paranoid" in advice
    else:
        causes = lock_named(report, "ledger_lock")["causes"]
        assert advice == "" and any("hold_computing" in cause["stack"] for cause in causes)
