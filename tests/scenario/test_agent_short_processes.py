"""Processes that end, and are swept away, faster than the agent looks for them."""
import re
import subprocess
from pathlib import Path

import pytest

from product import find_program, wait_until

JOBS = 400


def is_watched(directory, pid):
    try:
        return any(f" ino:{directory.stat().st_ino:x} " in x.read_text()
                   for x in Path(f"/proc/{pid}/fdinfo").iterdir())
    except FileNotFoundError:  # a descriptor was closed meanwhile
        return False


@pytest.mark.parametrize("directory", [".", "made_by_the_first"])
def test_they_are_all_counted(fleet, product, directory):
    runtime_dir = product.runtime_dir / directory
    agent = fleet.agent(interval=0.5, runtime_dir=runtime_dir)
    fleet.short_jobs(1, runtime_dir=runtime_dir)
    wait_until(lambda: is_watched(runtime_dir, agent.process.pid), "the agent to see the directory")
    fleet.short_jobs(JOBS - 1, runtime_dir=runtime_dir)
    agent.await_round()
    assert len(list(runtime_dir.iterdir())) < JOBS / 2
    lost = agent.value("agent_lost_processes_total")
    assert agent.value("contentions_total", lock="job_lock") == JOBS - lost
    assert lost < JOBS / 10  # Only an agent that gets no CPU for a while loses any.


def test_what_a_stopped_agent_loses_shows_everywhere(fleet, product):
    fleet.init()
    agent = fleet.shipping_agent()
    agent.get("/debug/pprof/contention")
    with agent.paused():
        for _ in range(3):  # They never use a lock, so nothing of them is lost.
            subprocess.run([find_program("true")], env=product.environment(preload=True))
        fleet.short_jobs(JOBS)
    agent.await_sent()
    lost = int(agent.value("agent_lost_processes_total"))
    assert lost > JOBS / 2 and agent.value("contentions_total") == JOBS - lost
    assert sum(map(int, re.findall(r"read to their end: up to (\d+)", agent.log))) == lost

    path = product.new_profile_path()
    assert f"lost up to {lost} processes" in fleet.call("query", "-o", path).stderr
    assert f"up to {lost}." in " ".join(product.report(path)["notes"])
    path.write_bytes(agent.get("/debug/pprof/mutex")[1])
    assert f"up to {lost}." in " ".join(product.report(path)["notes"])
