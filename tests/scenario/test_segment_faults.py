"""Whatever befalls its segment or its readers, the host carries on and the profile is honest."""
import os
import shutil
import signal
import stat
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from as_root import as_root
from obedient import Obedient, contentions, listed, refusal
from product import find_program, lock_named, wait_until

NOBODY = 65534


def unshare(*options):
    return [find_program("unshare"), *([] if os.geteuid() == 0 else ["--map-root-user"]), *options]


def on_own_tmpfs(product, mount_options, *more_namespaces, then="true"):
    """A launcher whose command alone sees a fresh tmpfs as the runtime directory."""
    script = f'mount -t tmpfs -o {mount_options} tmpfs "$0" && {{ {then}; exec "$@"; }}'
    return [*unshare("--mount", *more_namespaces), "sh", "-c", script, product.runtime_dir]


def only_child(pid):
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())


FILL = 'cat /dev/zero >"$0/filler" 2>/dev/null'


@pytest.mark.parametrize("options, then", [("ro", "true"), ("size=64k", FILL)], ids=["ro", "full"])
def test_a_runtime_directory_that_cannot_be_written(product, options, then):
    launcher = on_own_tmpfs(product, options, then=then)
    host = Obedient(product, "contend", 2, launcher=launcher)
    assert "runtime directory" in refusal(product, "snapshot", host.pid, "-o", "p",
                                          "--set=observe=off")
    observed = product.snapshot(host.pid)
    assert any("runtime directory" in note for note in product.report(observed)["notes"])
    assert "No contention" not in product.call("report", observed).stdout
    assert "not profiled" in host.finish()

    run = product.start(*launcher, product.command, "run", product.host("obedient"), "contend", 2)
    assert run.wait() == 0 and contentions(product, "lockprof.pb.gz") == 2


def test_a_runtime_directory_that_fills_up_later_costs_detail_but_no_sample(product):
    host = Obedient(product, launcher=on_own_tmpfs(product, "size=1m"))
    with pytest.raises(OSError, match="No space"):
        Path(f"/proc/{host.pid}/root{product.runtime_dir}/filler").write_bytes(bytes(1 << 20))
    host.order("contend 100")
    profile = product.snapshot(host.pid)
    assert sum(x["contentions"]["value"] for x in product.report(profile)["locks"]) == 100
    assert "was full" in product.call("report", profile).stdout
    assert host.finish() == ""


@pytest.mark.parametrize("workers", [3, 100])
def test_segments_leave_the_host_most_of_a_small_runtime_directory(product, workers):
    """Unchecked, each worker would take 400 KiB."""
    size = 8 << 20
    run = product.start(*on_own_tmpfs(product, f"size={size}"), product.command, "run",
                        "--set=sampler=all", product.host("crowded_directory"), workers,
                        product.runtime_dir / "own", size * 6 // 10, stdout=subprocess.PIPE)
    assert run.communicate()[0].startswith(b"ok\n") and run.returncode == 0
    report = product.report("lockprof.pb.gz")
    assert "left to the program" in " ".join(report["notes"])
    counted = report["totals"]["acquisitions"]["value"]
    assert lock_named(report, "worker_lock")["acquisitions"]["value"] > counted / 2
    assert counted >= 1024 * min(workers, 20)
    assert (counted < 1024 * workers) == ("processes are missing" in " ".join(report["notes"]))


@as_root
def test_a_segment_deleted_while_in_use(product):
    host = Obedient(product, "contend", 1)
    os.unlink(listed(product)[0]["segment"])
    host.order("contend 2")
    assert contentions(product, product.snapshot(host.pid)) == 3
    # As in a container, where root may trace but not open map_files.
    lesser = [find_program("setpriv"), "--bounding-set=-sys_admin,-checkpoint_restore"]
    assert product.start(*lesser, product.command, "snapshot", host.pid, "-o", "q").wait() == 0
    assert contentions(product, "q") == 3
    assert host.finish() == ""


def test_a_host_in_other_mount_pid_and_time_namespaces(product):
    host = Obedient(product, "contend", 2, "deadlock", "rename", "inner", launcher=on_own_tmpfs(
        product, "size=16m", "--pid", "--kill-child", "--time", "--monotonic=100000"))
    pid = only_child(host.pid)
    assert listed(product) == []
    time.sleep(0.1)
    profile = product.snapshot(pid)
    report = product.report(profile)
    assert contentions(product, profile) == 2 and 0.1e9 < report["duration_ns"] < 120e9
    assert [x["name"] for x in report["threads"] if x["tid"] == 1] == ["inner"]
    assert sorted(x["owner"]["name"] for x in report["live_waits"]) == ["left", "right"]
    assert all(0.05e9 < x["wait_ns"] < 120e9 for x in report["live_waits"])
    product.call("tune", pid, "sampler=fixed")
    assert "sampler = fixed" in product.call("tune", pid).stdout


def test_hosts_that_each_think_they_are_process_1_stay_apart(product):
    launcher = unshare("--pid", "--kill-child")
    hosts = [Obedient(product, "contend", count, launcher=launcher) for count in (1, 2)]
    pids = [only_child(host.pid) for host in hosts]
    assert [x["pid"] for x in listed(product)] == pids
    assert [contentions(product, product.snapshot(pid)) for pid in pids] == [1, 2]
    for host in hosts:
        host.finish()
    assert [contentions(product, product.snapshot(x["segment"])) for x in listed(product)] == [1, 2]


def test_a_reused_process_id_does_not_revive_or_hide_a_segment(product):
    script = """reuse() { echo 99 >/proc/sys/kernel/ns_last_pid; }
        reuse; LD_PRELOAD=$2 "$1" contend 3
        reuse; sleep 600 & test $! = 100
        "$0" list >listing; "$0" snapshot 100 -o old; kill $!; wait
        mkfifo orders replies
        reuse; LD_PRELOAD=$2 "$1" contend 1 listen <orders >replies & test $! = 100
        exec 3>orders; read -r reply <replies; "$0" snapshot 100 -o new"""
    shell = product.start(*unshare("--pid", "--kill-child", "--mount-proc"), "sh", "-ec", script,
                          product.command, product.host("obedient"), product.shim)
    assert shell.wait() == 0
    assert (product.scratch / "listing").read_text().splitlines()[1].split()[:2] == ["100", "ended"]
    assert (contentions(product, "old"), contentions(product, "new")) == (3, 1)


def test_readers_that_are_stopped_or_killed_do_not_hold_the_host_up(product):
    host = Obedient(product)
    for fate in [signal.SIGSTOP, signal.SIGKILL] * 4:
        reader = product.start(product.command, "snapshot", host.pid, "-o", "p", "--seconds", 600)
        host.order("contend 3")
        reader.send_signal(fate)
    host.order("contend 1")
    assert contentions(product, product.snapshot(host.pid)) == 25
    assert host.finish() == ""
    assert contentions(product, product.snapshot(host.pid)) == 25


def test_a_host_killed_at_any_moment_leaves_a_sound_profile(product):
    for attempt in range(8):
        host = Obedient(product, "contend", 1)
        print("contend 1000000", file=host.process.stdin, flush=True)
        time.sleep(attempt * 0.0037)
        host.kill()
        profile = product.snapshot(host.pid)
        assert contentions(product, profile) >= 1
        assert "no sense" not in product.call("report", profile).stdout


def test_a_run_that_is_killed_leaves_its_hosts_to_snapshot_and_the_sweep(product):
    host = Obedient(product, "contend", 2, launcher=[product.command, "run"])
    pid = only_child(host.pid)
    host.kill()
    host.order("contend 1")
    host.process.stdin.close()
    wait_until(lambda: listed(product)[0]["state"] == "ended", "the host to end")
    assert contentions(product, product.snapshot(pid)) == 3
    assert listed(product, "--set", "keep_ended=0") == [] == os.listdir(product.runtime_dir)


@as_root
def test_a_segment_is_private_to_its_owner(product):
    host = Obedient(product, "contend", 2)
    segment = listed(product)[0]["segment"]
    assert stat.S_IMODE(os.stat(segment).st_mode) == 0o600
    # The second user must be able to reach the command.
    product.runtime_dir.chmod(0o1777)
    with tempfile.TemporaryDirectory() as place:
        os.chmod(place, 0o777)
        own, product.command = product.command, shutil.copy(product.command, place)
        other = {"user": NOBODY, "group": NOBODY, "cwd": place}
        assert "as root" in refusal(product, "snapshot", host.pid, "-o", "p", **other)
        assert "as root" in refusal(product, "tune", host.pid, "enabled=off", **other)
        assert product.call("list", **other).stdout == ""
        product.command = own

    host.kill()
    os.chown(segment, NOBODY, NOBODY)
    assert [x["uid"] for x in listed(product, "--set", "keep_ended=0")] == [NOBODY]
    assert contentions(product, product.snapshot(host.pid)) == 2

    link = product.scratch / "link"
    link.symlink_to(product.runtime_dir)
    os.lchown(link, NOBODY, NOBODY)
    assert "not profiled" in Obedient(product, runtime_dir=link).finish()
