"""A process is not taken for gone while it lives, and the observer keeps the class it is given."""
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from product import TIMEOUT_S, find_program, lock_named, wait_until
from observed import DENSE, PIPES, is_sampling, share_of
from test_observer import start
from test_observer_faults import NOBODY, user  # noqa: F401


@pytest.mark.parametrize("preload", [False, True])
def test_a_process_whose_main_thread_has_exited_is_observed(product, preload):
    host = start(product, "sleeper", preload=preload)
    print("leave", file=host.stdin, flush=True)
    wait_until(lambda: ") Z " in Path(f"/proc/{host.pid}/stat").read_text(), "main to exit")
    report = product.report(product.snapshot(host.pid, "--seconds", 0.7, *DENSE))
    lock = lock_named(report, "ledger_lock")
    assert report["thread_time"]["lock_wait_ns"]["value"] > 0
    assert share_of(lock["causes"], "wait_ns", "hold_asleep") > 0
    assert (lock["contentions"] is not None) == preload
    assert report["commands"] == [f"{product.host('observed')} sleeper"]
    assert not any("ended" in note for note in report["notes"])


@pytest.mark.parametrize("order, observe", [("exec", "auto"), ("exec", "off"), ("shed", "auto")])
def test_a_snapshot_goes_on_after_a_hosts_exec(product, order, observe):
    host, path = start(product, "sleeper", preload=True), product.new_profile_path()
    snapshot = product.start(product.command, "snapshot", host.pid, "-o", path, "--seconds", 100,
                             f"--set=observe={observe}", *DENSE, stderr=subprocess.DEVNULL)

    def catches_interruptions():
        status = Path(f"/proc/{snapshot.pid}/status").read_text()
        return int(status.split("SigCgt:")[1].split()[0], 16) >> (signal.SIGINT - 1) & 1
    wait_until(catches_interruptions, "the window to open")
    wait_until(lambda: observe == "off" or is_sampling(snapshot), "the sampling thread")
    print(order, file=host.stdin, flush=True)
    time.sleep(1.5)
    snapshot.send_signal(signal.SIGINT)
    assert snapshot.wait(TIMEOUT_S) == 0
    report = product.report(path)
    notes = " ".join(report["notes"])
    assert "covers both" in notes and "was interrupted before" in notes
    assert report["duration_ns"] > 1e9
    assert lock_named(report, "ledger_lock")["wait_ns"]["value"] > 0.1e9


def test_waits_that_an_exec_cut_short_are_kept(product):
    host, path = start(product, "deadlock", preload=True), product.new_profile_path()
    wait_until(lambda: len(product.report(product.snapshot(host.pid))["live_waits"]) == 2, "both")
    snapshot = product.start(product.command, "snapshot", host.pid, "-o", path, "--seconds", 1.5)
    wait_until(lambda: is_sampling(snapshot), "the sampling thread")
    before = set(map(int, os.listdir(f"/proc/{host.pid}/task")))
    print("exec", file=host.stdin, flush=True)
    assert snapshot.wait(TIMEOUT_S) == 0
    waiters = [wait["thread"]["tid"] for wait in product.report(path)["live_waits"]]
    assert len([tid for tid in waiters if tid in before]) == 2


@pytest.mark.parametrize("order", ["exec", "shed"])
def test_top_goes_on_after_a_hosts_exec(product, order):
    host = start(product, "sleeper", preload=True)
    top = product.start(product.command, "top", host.pid, "--iterations=5", "--interval=0.3",
                        *DENSE, **PIPES)
    wait_until(lambda: is_sampling(top), "the sampling thread")
    print(order, file=host.stdin, flush=True)
    screens = top.communicate(timeout=TIMEOUT_S)[0].split(f"process {host.pid}")[1:]
    assert len(screens) == 5 and "ledger_lock" in screens[-1]
    assert not any("has ended" in screen for screen in screens)


@pytest.mark.parametrize("level", [1, 2])
def test_a_process_under_hidepid_is_said_to_be_hidden(product, user, level):  # noqa: F811
    """It is the namespace's first process, and has capabilities that lockprof lacks."""
    is_root = os.geteuid() == 0
    drop = f"--reuid={NOBODY} --regid={NOBODY} --clear-groups" if is_root else "--bounding-set=-all"
    script = f"""mount -t proc -o hidepid={level}{",gid=1" * is_root} proc /proc &&
        {find_program('setpriv')} {drop} bin/lockprof snapshot 1 -o p; exit $?"""
    done = subprocess.run([find_program("unshare"), *([] if is_root else ["--map-root-user"]),
                           "--pid", "--fork", "--mount", "sh", "-c", script], cwd=user.home,
                          env=product.environment(runtime_dir=user.home), text=True,
                          capture_output=True, timeout=TIMEOUT_S)
    assert done.returncode == 2 and "hidepid" in done.stderr and "as root" in done.stderr


@pytest.mark.parametrize("policy", [os.SCHED_IDLE, os.SCHED_BATCH, os.SCHED_OTHER])
def test_the_sampler_stays_in_its_scheduling_class(product, policy):
    host = start(product, "idle")
    snapshot = product.start(
        product.command, "snapshot", host.pid, "-o", "p", "--seconds", 100,
        preexec_fn=lambda: os.sched_setscheduler(0, policy, os.sched_param(0)))

    def has_slept():
        tasks = Path(f"/proc/{snapshot.pid}/task").iterdir()
        return [int(task.name) for task in tasks if (task / "comm").read_text() == "observer\n"
                and int((task / "schedstat").read_text().split()[2]) > 5]
    sampler, = wait_until(has_slept, "the sampling thread")
    assert os.sched_getscheduler(sampler) == policy
