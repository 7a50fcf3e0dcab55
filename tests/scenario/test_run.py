"""`lockprof run` stays out of its command's way, and always leaves an honest profile."""
import os
import pty
import shutil
import signal
import subprocess
import sys

import pytest

from obedient import contentions, listed, refusal
from product import find_program, lock_named, wait_until

# Prints each signal that it gets. SIGTERM is its last.
SIGNAL_PRINTER = """
import signal
wanted = {signal.SIGINT, signal.SIGHUP, signal.SIGUSR1, signal.SIGRTMIN, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
while (number := signal.sigwait(wanted)) != signal.SIGTERM:
    print(int(number), flush=True)
raise SystemExit(7)
"""


def compile_c(product, source, *flags):
    program = product.scratch / "program"
    subprocess.run([find_program("cc"), "-xc", "-", "-o", program, *flags], input=source, text=True,
                   check=True)
    return program


def test_it_profiles_into_the_default_file_and_leaves_nothing_else(product):
    done = product.call("run", product.host("obedient"), "contend", 5)
    assert done.stdout == "" and "store_lock" in done.stderr
    assert os.listdir(product.scratch) == ["lockprof.pb.gz"]
    assert os.listdir(product.runtime_dir) == []
    lock = lock_named(product.report("lockprof.pb.gz"), "store_lock")
    assert lock["contentions"]["value"] == 5 and lock["wait_ns"]["value"] >= 10e6
    assert sum(x["blame_ns"]["value"] for x in lock["holders"]) == lock["wait_ns"]["value"]
    assert any("rewrite_store" in x["stack"] for x in lock["holders"])


def test_streams_arguments_and_status_pass_through(product):
    done = product.call("run", "--", "sh", "-c", 'cat; echo "$@" >&2; exit 42', "sh", "--", "-o",
                        input="text", status=42)
    assert done.stdout == "text" and done.stderr.startswith("-- -o\n")


@pytest.mark.parametrize("death", [signal.SIGSEGV, signal.SIGKILL, signal.SIGPIPE])
def test_a_host_that_dies_leaves_its_profile(product, death):
    profile, _ = product.run(product.host("obedient"), "contend", 3, "raise", int(death),
                             status=-death)
    assert contentions(product, profile) == 3


def test_signal_state_and_descriptors_are_as_they_would_be(product):
    def unusual_start():
        for ignored in (signal.SIGCHLD, signal.SIGHUP, signal.SIGPIPE):
            signal.signal(ignored, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        os.dup2(1, 9)
        os.close(0)

    for probe in (["grep", "^Sig[BIC]", "/proc/self/status"], ["ls", "/proc/self/fd"]):
        options = {"preexec_fn": unusual_start, "close_fds": False}
        native = subprocess.run(probe, capture_output=True, text=True, **options)
        assert product.call("run", *probe, **options).stdout == native.stdout != ""


def test_signals_are_relayed(product):
    run = product.start(product.command, "run", sys.executable, "-c", SIGNAL_PRINTER,
                        stdout=subprocess.PIPE, text=True)
    assert run.stdout.readline() == "ready\n"
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGUSR1, signal.SIGRTMIN):
        run.send_signal(number)
        assert int(run.stdout.readline()) == number
    run.terminate()
    assert run.wait() == 7 and (product.scratch / "lockprof.pb.gz").exists()


def test_an_interrupt_from_the_terminal_arrives_once(product):
    keyboard, terminal = pty.openpty()
    run = product.start(find_program("setsid"), "--ctty", product.command, "run", sys.executable,
                        "-c", SIGNAL_PRINTER, stdin=terminal, stdout=subprocess.PIPE, text=True)
    assert run.stdout.readline() == "ready\n"
    # While `run` is stopped, a second SIGINT from it could not merge with the terminal's.
    run.send_signal(signal.SIGSTOP)
    os.waitpid(run.pid, os.WUNTRACED)
    os.write(keyboard, b"\x03")
    assert int(run.stdout.readline()) == signal.SIGINT
    run.send_signal(signal.SIGCONT)
    run.terminate()
    assert run.stdout.read() == "" and run.wait() == 7
    os.close(keyboard)
    os.close(terminal)


def test_children_count_and_short_ones_leave_no_pile(product):
    script = """for i in 1 2 3; do "$0" contend 2 & done; wait
                for i in $(seq 1000); do /bin/true; done; "$0" contend 1 listen"""
    run = product.start(product.command, "run", "sh", "-c", script, product.host("obedient"),
                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert run.stdout.readline() == "done\n"
    wait_until(lambda: len(os.listdir(product.runtime_dir)) <= 3, "ended segments to be reaped")
    run.communicate()
    assert contentions(product, "lockprof.pb.gz") == 7
    assert os.listdir(product.runtime_dir) == []


def test_a_daemon_is_read_once_and_left_running(product):
    script = """exec 3<&0; "$0" contend 4 listen <&3 >ready 2>&1 &
                until [ -s ready ]; do sleep .05; done"""
    run = product.start(product.command, "run", "sh", "-c", script, product.host("obedient"),
                        stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert run.wait() == 0 and "outlived" in run.stderr.read()
    assert contentions(product, "lockprof.pb.gz") == 4
    [daemon] = listed(product)
    assert daemon["state"] == "live"
    print("contend 1", file=run.stdin)
    run.stdin.close()
    wait_until(lambda: listed(product)[0]["state"] == "ended", "the daemon to end")
    assert contentions(product, product.snapshot(daemon["pid"])) == 5


def test_namesakes_are_one_lock_only_in_one_program(product):
    obedient = product.host("obedient")
    twin = shutil.copy(obedient, product.scratch / "twin")
    for other, expected in (obedient, {"store_lock": 5}), (twin, {"store_lock (obedient)": 2,
                                                                  "store_lock (twin)": 3}):
        profile, _ = product.run("sh", "-c", '"$0" contend 2; "$1" contend 3', obedient, other)
        assert {x["name"]: x["contentions"]["value"] for x in product.report(profile)["locks"]
                if "store_lock" in x["name"]} == expected


def test_two_runs_at_once_keep_to_their_own_hosts(product):
    first = product.start(product.command, "run", product.host("obedient"), "contend", 2, "listen",
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    first.stdout.readline()
    second, _ = product.run(product.host("obedient"), "contend", 3, keep_ended=0)
    first.communicate()
    assert (contentions(product, "lockprof.pb.gz"), contentions(product, second)) == (2, 3)


def test_settings_come_from_file_then_environment_then_set(product):
    (product.scratch / "app.conf").write_bytes(
        b"\xef\xbb\xbfSampler = fixed\r\ntarget_overhead = 4%\r\nmax_frames = 3\r\n")
    env = {**product.environment(target_overhead=3, max_frames=4), "LD_PRELOAD": "libm.so.6"}
    done = product.call("run", "--config", "app.conf", "--set", "max_frames=5", "env", env=env)
    seen = dict(line.partition("=")[::2] for line in done.stdout.splitlines())
    keys = ("SAMPLER", "TARGET_OVERHEAD", "MAX_FRAMES")
    assert [seen[f"LOCKPROF_{key}"] for key in keys] == ["fixed", "3%", "5"]
    assert seen["LD_PRELOAD"] == f"libm.so.6:{product.shim}"


def test_it_works_where_ld_preload_cannot_name(product):
    prefix = product.scratch / "my tools:v$ORIGIN"
    for part in (product.command, product.shim):
        copy = prefix / part.relative_to(product.build)
        copy.parent.mkdir(parents=True)
        shutil.copy(part, copy)
    env = {**product.environment(), "TMPDIR": str(product.scratch)}
    for _ in range(2):
        assert product.start(prefix / "bin/lockprof", "run", product.host("obedient"), "contend", 2,
                             env=env).wait() == 0
        assert contentions(product, "lockprof.pb.gz") == 2
    copy.unlink()
    product.command = prefix / "bin/lockprof"
    assert "cannot use the shim" in refusal(product, "run", "true")


@pytest.mark.parametrize("arguments, status, cause", [
    ([], 2, "no command"),
    (["no-such-program"], 127, "no-such-program: command not found"),
    (["./app.conf"], 126, "Permission denied"),
    (["./script"], 127, "interpreter"),
    (["-o", "missing/out.pb.gz", "touch", "ran"], 2, "missing/out.pb.gz"),
    (["-o", ".", "touch", "ran"], 2, "directory"),
    (["--set", "target=2", "touch", "ran"], 2, 'did you mean "target_overhead"'),
    (["--config", "app.conf", "touch", "ran"], 2, "app.conf:2: max_frames must be"),
    (["--config", "missing.conf", "touch", "ran"], 2, "missing.conf: cannot read"),
])
def test_bad_input_gets_one_line_and_nothing_runs(product, arguments, status, cause):
    (product.scratch / "app.conf").write_text("\nmax_frames = many\n")
    (product.scratch / "script").write_text("#!/no/such/shell\n")
    (product.scratch / "script").chmod(0o755)
    assert cause in refusal(product, "run", *arguments, status=status)
    assert sorted(os.listdir(product.scratch)) == ["app.conf", "script"]
    assert os.listdir(product.runtime_dir) == []


def test_a_profile_whose_place_has_gone_is_saved_elsewhere(product):
    (product.scratch / "out").mkdir()
    line = refusal(product, "run", "-o", "out/p", "sh", "-c", 'rmdir out; "$0" contend 2',
                   product.host("obedient"),
                   env={**product.environment(), "TMPDIR": str(product.scratch)})
    [spare] = product.scratch.glob("lockprof-*.pb.gz")
    assert str(spare) in line and contentions(product, spare) == 2


def test_a_runtime_directory_that_is_missing_is_made_and_a_useless_one_replaced(product):
    for directory in (product.runtime_dir / "a/b", "/dev/null/segments"):
        profile, done = product.run(product.host("obedient"), "contend", 2, runtime_dir=directory)
        assert contentions(product, profile) == 2
        assert ("served instead" in done.stderr) == (directory == "/dev/null/segments")


def said_of(product, *command):
    """What the summary and the report both tell the user, each as one line."""
    profile, done = product.run(*command)
    return [" ".join(x.replace("lockprof:", "").split())
            for x in (done.stderr, product.call("report", profile).stdout)]


def assert_not_entered(product, command, cause):
    for said in said_of(product, *command):
        assert cause in said
        assert "no contention" not in said.lower() and "pthread lock" not in said


def test_a_static_program_is_told_apart_also_behind_a_script(product):
    program = compile_c(product, "int main(void) { return 0; }", "-static")
    script = product.scratch / "script"
    script.write_text(f"#! {program} -x\n")
    script.chmod(0o755)
    for command in (program, script):
        assert_not_entered(product, [command], "statically linked")


def test_a_program_of_another_libc_is_told_apart_and_gets_no_shim(product):
    loader = product.scratch / "ld-musl.so.1"
    with open("/proc/self/maps") as maps:
        loader.symlink_to(next(line.split()[-1] for line in maps if "/ld-linux" in line))
    source = '#include <stdlib.h>\nint main() { return !!getenv("LD_PRELOAD"); }'
    program = compile_c(product, source, f"-Wl,--dynamic-linker={loader}")
    assert_not_entered(product, [program], "other than glibc")


def test_a_setuid_program_is_told_apart(product):
    program = find_program("mount")
    if os.geteuid() == 0:
        program = shutil.copy(program, product.scratch)
        os.chown(program, 65534, 65534)
        os.chmod(program, 0o4755)
    assert_not_entered(product, [program, "--version"], "setuid")


def test_no_locks_is_told_apart_from_no_contention(product):
    program = compile_c(product, """#include <pthread.h>
        pthread_mutex_t lock;
        int main(int argc, char **argv) { return argc > 1 && pthread_mutex_lock(&lock); }""")
    for said in said_of(product, program):
        assert "pthread lock" in said and "no contention" not in said.lower()
    for said in said_of(product, program, "lock"):
        assert "pthread lock" not in said
        assert "No contention" in said or "No wait for a lock was seen" in said
