"""What the observer does when the process changes under it, or may not be read."""
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from product import SOURCE, TIMEOUT_S, find_program, lock_named, wait_until
from observed import DENSE, PIPES, is_sampling, read_host, share_of

NOBODY = 65534
AS_USER = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}


def observe_around(product, process, disturb, seconds=20):
    """Takes a snapshot, and calls `disturb` once that has sampled for a while."""
    path = product.new_profile_path()
    snapshot = product.start(product.command, "snapshot", process.pid, "-o", path,
                             "--seconds", seconds, *DENSE, stderr=subprocess.DEVNULL)
    wait_until(lambda: is_sampling(snapshot), "the sampling thread")
    time.sleep(0.4)
    disturb(snapshot)
    assert snapshot.wait(TIMEOUT_S) == 0
    return product.report(path)


def start(product, scenario):
    process = product.start(product.host("observed"), scenario, **PIPES)
    read_host(process)
    return process


def assert_so_far(report, words):
    assert lock_named(report, "ledger_lock")["wait_ns"]["value"] > 0
    assert any(words in note for note in report["notes"]), report["notes"]
    assert report["duration_ns"] < 10e9


@pytest.mark.parametrize("is_reaped", [False, True])
def test_a_process_that_ends_gives_the_profile_so_far(product, is_reaped):
    process = start(product, "sleeper")

    def end(_):
        process.kill()
        if is_reaped:
            process.wait()
    report = observe_around(product, process, end)
    assert_so_far(report, "ended before the time was up")
    assert not report["live_waits"]
    refusal = product.call("snapshot", process.pid, "-o", "p", status=2).stderr
    assert ("no process" if is_reaped else "has ended") in refusal


def test_a_process_that_execs_is_followed(product):
    process = start(product, "sleeper")

    def replace(snapshot):
        print("exec", file=process.stdin, flush=True)
        time.sleep(0.5)
        snapshot.send_signal(signal.SIGINT)
    assert_so_far(observe_around(product, process, replace), "replaced its program")


def test_time_while_stopped_is_no_wait_for_a_lock(product):
    process = start(product, "sleeper")

    def stop(snapshot):
        process.send_signal(signal.SIGSTOP)
        time.sleep(0.7)
        snapshot.send_signal(signal.SIGINT)
    report = observe_around(product, process, stop)
    assert_so_far(report, "was stopped")
    assert report["thread_time"]["unexplained_ns"]["value"] > 3 * 0.4e9
    assert ") T " in Path(f"/proc/{process.pid}/stat").read_text()


def in_pid_namespace(*command):
    return [find_program("unshare"), *([] if os.geteuid() == 0 else ["--map-root-user"]),
            "--pid", "--fork", "--kill-child", "--mount-proc", *command]


def test_a_process_in_a_container_has_names_and_owners(product):
    script = f"mount -t tmpfs tmpfs /mnt && cp {product.host('observed')} /mnt/inside"
    launcher = product.start(*in_pid_namespace("sh", "-c", f"{script} && exec /mnt/inside sleeper"),
                             **PIPES)
    read_host(launcher)
    pid = int(Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text())
    report = product.report(product.snapshot(pid, "--seconds", 0.7, *DENSE))
    assert share_of(lock_named(report, "ledger_lock")["holders"], "blame_ns", "hold_asleep") > 0.3


def test_a_reused_id_is_not_mistaken_for_the_process(product):
    host, path = product.host("observed"), product.new_profile_path()
    script = f"""sleep 60 | {host} sleeper & first=$!
        {product.command} snapshot $first -o {path} --seconds 20 & observer=$!
        until [ $(ls /proc/$observer/task | wc -l) -gt 1 ]; do sleep 0.05; done; sleep 0.5
        kill -STOP $observer; kill $first; while [ -e /proc/$first ]; do sleep 0.05; done
        echo $((first - 1)) > /proc/sys/kernel/ns_last_pid
        {host} rwlock <&3 & [ $! = $first ] && sleep 0.2 &&
            kill -CONT $observer && wait $observer"""
    launcher = product.start(*in_pid_namespace("sh", "-c", "exec 3<&0; " + script), **PIPES)
    assert launcher.wait(TIMEOUT_S) == 0
    report = product.report(path)
    assert_so_far(report, "ended before the time was up")
    assert [lock["name"] for lock in report["locks"]] == ["ledger_lock"]


@pytest.fixture
def user(product):
    """Calls a copy of the product as a user who is not root."""
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        home.chmod(0o777)
        host = home / "tests/hosts/observed"
        for file, copy in [(product.host("observed"), host), *(
                (file, home / file.relative_to(product.build))
                for file in [product.command, product.shim])]:
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)

        def call(*arguments, status=0):
            done = subprocess.run([home / "bin/lockprof", *map(str, arguments)], cwd=home,
                                  text=True, capture_output=True, timeout=TIMEOUT_S, **AS_USER,
                                  env=product.environment(runtime_dir=home))
            assert done.returncode == status, done.stderr
            return done
        call.home, call.host = home, host
        yield call


def test_a_user_observes_their_own_command(user):
    user("run", "-o", "p", *DENSE, "--", "sh", "-c", f"sleep 1 | {user.host} computer")
    report = json.loads(user("report", "p", "--format", "json").stdout)
    causes = lock_named(report, "ledger_lock")["causes"]
    assert report["thread_time"]["running_ns"]["value"] > 0
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 2:
        assert share_of(causes, "wait_ns", "hold_computing") > 0.3
    else:
        assert any("perf_event_open" in note for note in report["notes"])


def libraries_of(product):
    """The host's loader, and then the libraries that it and the shim need."""
    listing = subprocess.check_output([product.host("observed")], text=True, env={
        "LD_TRACE_LOADED_OBJECTS": "1", "LD_PRELOAD": str(product.shim)})
    paths = set(re.findall(r"(/\S*) \(", listing)) - {str(product.shim)}
    return sorted(paths, key=lambda path: "/ld-" not in path)


def start_on_copies_of_its_libraries(product, user, scenario, preload):
    """Returns the process, and the copies, which it has loaded."""
    copies = [Path(shutil.copy(path, user.home)) for path in libraries_of(product)]
    shim = user.home / product.shim.relative_to(product.build)
    env = {**product.environment(runtime_dir=user.home), "LD_PRELOAD": str(shim) if preload else ""}
    process = product.start(copies[0], "--inhibit-rpath", "", "--library-path", user.home,
                            user.host, scenario, cwd=user.home, env=env, **PIPES, **AS_USER)
    read_host(process)
    return process, copies


@pytest.mark.parametrize("scenario, preload", [("deadlock", False), ("deadlock", True),
                                               ("stdio", False)])
def test_a_user_sees_the_same_after_an_upgrade_of_libc(product, user, scenario, preload):
    process, copies = start_on_copies_of_its_libraries(product, user, scenario, preload)
    for copy in copies:
        Path(shutil.copy(find_program("true"), user.home / "new")).rename(copy)
    assert f"{user.home}/libc.so.6 (deleted)" in Path(f"/proc/{process.pid}/maps").read_text()
    user("snapshot", process.pid, "-o", "p", "--seconds", 0.8, *DENSE)
    report = json.loads(user("report", "p", "--format", "json").stdout)
    if scenario == "stdio":
        assert report["locks"][0]["name"] == "glibc stdio stream lock"
        assert share_of(report["locks"][0]["waiters"], "wait_ns", "print") > 0.9
        return
    waits = {wait["lock"]: wait for wait in report["live_waits"] if wait["deadlock"]}
    assert waits["ledger_lock"]["stack"][-2:] == ["work", "take_in_reverse"]
    assert waits["chain_locks[0]"]["stack"][-2:] == ["work", "take_in_order"]
    assert "[truncated]" not in waits["ledger_lock"]["stack"]


def test_a_library_that_a_mount_hides_is_not_mistaken_for_the_file_at_its_path(product):
    libc, = [path for path in libraries_of(product) if path.endswith("/libc.so.6")]
    copy = shutil.copy(libc, product.scratch)
    script = f"""exec 3<&0; LD_PRELOAD={copy} {product.host("observed")} deadlock <&3 &
        until grep -q {copy} /proc/$!/maps; do sleep 0.01; done; sleep 0.1
        mount --bind {find_program("true")} {copy} &&
            {product.command} snapshot $! -o p --seconds 0.8"""
    assert product.start(*in_pid_namespace("sh", "-c", script), **PIPES).wait(TIMEOUT_S) == 0
    assert product.call("report", "p").stdout.startswith("DEADLOCK")


UNDUMPABLE = """#include <stdio.h>
#include <sys/prctl.h>
int main(void) { prctl(PR_SET_DUMPABLE, 0); puts("ready"); fflush(stdout); getchar(); }"""


def test_a_refusal_names_the_cause_and_the_way_out(product, user):
    program = user.home / "undumpable"
    subprocess.run(["cc", "-xc", "-", "-o", program], input=UNDUMPABLE, text=True, check=True)
    for options, cause in [(AS_USER, "not dumpable"), ({}, "another user's" if AS_USER else "not")]:
        process = product.start(program, cwd=user.home, **PIPES, **options)
        process.stdout.readline()
        for command in [["snapshot", process.pid, "-o", "p"], ["top", process.pid]]:
            refusal = user(*command, status=2).stderr
            assert cause in refusal and "as root" in refusal


def test_run_goes_on_with_the_shim_alone_where_it_may_not_observe(user):
    user.host.chmod(0o111)  # A program that cannot be read is not dumpable.
    done = subprocess.run(f"sleep 0.5 | bin/lockprof run -o p -- {user.host} sleeper", shell=True,
                          cwd=user.home, text=True, capture_output=True, timeout=TIMEOUT_S,
                          env={**os.environ, "LOCKPROF_RUNTIME_DIR": str(user.home)}, **AS_USER)
    said = " ".join(done.stderr.replace("lockprof:", "").split())
    assert done.returncode == 0 and "Thread time, causes and glibc's own locks are missing" in said
    assert "not dumpable" in said and "Threads waited" in said


def test_run_on_a_static_program_gives_a_profile(product):
    program = product.scratch / "static"
    subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-static", "-pthread", f"-I{SOURCE}",
                    "-o", program, SOURCE / "tests/hosts/observed.c"], check=True)
    stripped = product.scratch / "stripped"
    subprocess.run(["strip", "-o", stripped, program], check=True)
    for each, name in [(program, "ledger_lock"), (stripped, "stripped+0x")]:
        timer = product.start("sleep", 0.8, stdout=subprocess.PIPE)
        product.call("run", "-o", "p", *DENSE, "--", each, "sleeper", stdin=timer.stdout)
        report = product.report("p")
        lock = report["locks"][0]
        assert lock["name"].startswith(name) and lock["kind"] == "mutex"
        assert any(cause["state"] == "sleeping" for cause in lock["causes"])
        assert any("statically linked" in note for note in report["notes"])


def test_run_names_a_deleted_program_that_the_shim_did_not_enter(product):
    shutil.copy(product.host("observed"), product.scratch)
    script = "{ echo; read -r _ <&3; rm observed; sleep 1; } 3<pipe | ./observed sleeper >pipe"
    path, _ = product.run("env", "-u", "LD_PRELOAD", "sh", "-c", f"mkfifo pipe; {script}",
                          target_overhead="15%")
    waiters = lock_named(product.report(path), "ledger_lock")["waiters"]
    assert share_of(waiters, "wait_ns", "work") > 0.9


def test_run_lets_mounts_go_and_tells_apart_files_that_had_one_inode(product):
    def on_a_new_mount(host, *arguments):
        return (f"mount -t tmpfs tmpfs /mnt; cp {product.host(host)} /mnt/app; "
                f"sleep 1 | timeout 1 /mnt/app {' '.join(arguments)} || true; umount /mnt; ")
    script = on_a_new_mount("observed", "sleeper") + on_a_new_mount("odd_waits", "futex2")
    path, _ = product.run("env", "-u", "LD_PRELOAD", *in_pid_namespace("sh", "-ec", script),
                          target_overhead="15%")
    assert {lock["name"] for lock in product.report(path)["locks"]} >= {"ledger_lock", "word_lock"}
