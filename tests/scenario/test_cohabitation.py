"""The shim beside allocators, sanitizers and other interposers, and in hostile surroundings."""
import os
import re
import shutil
import subprocess

import pytest

from hazard_host import HazardHost
from product import SOURCE, TIMEOUT_S, find_program, lock_named

ALLOCATORS = ["libjemalloc.so.2", "libtcmalloc_minimal.so.4"]


def witness_contentions(host, outcome):
    assert outcome.status == 0, outcome
    return lock_named(host.report(outcome.pid), "witness")["contentions"]["value"]


@pytest.mark.parametrize("place", ["before", "after"])
@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_allocators_that_lock(host, allocator, place, mode):
    for scenario in ("in_tls_destructor", "in_fork_handlers", "before_constructors",
                     "mutual_exclusion"):
        outcome = host.compare(scenario, **{place: [allocator]}, **mode)
    assert witness_contentions(host, outcome) == 2


def test_the_hosts_allocator_settings_reach_its_allocator_alone(host):
    launcher = ["env", "MALLOC_CONF=stats_print:true,background_thread:true"]
    assert host.compare("process_state", launcher=launcher).stderr == ""


@pytest.mark.parametrize("place", ["before", "after"])
def test_another_interposer_sees_every_call(host, place, mode):
    outcome = host.compare("plain_contention", **{place: [host.library("interposer")]}, **mode)
    assert "interposer saw 4 acquisitions and 4 releases" in outcome.stdout
    assert witness_contentions(host, outcome) == 2


@pytest.mark.parametrize("place", ["before", "after"])
@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_wrappers_of_libc_that_lock(host, place, clock, mode):
    outcome = host.compare("forked_child", **{place: [host.library("locking_libc")]},
                           clock=clock, **mode)
    assert witness_contentions(host, outcome) == 2


def test_the_shim_never_allocates(host, mode):
    outcome = host.compare("forked_child", before=[host.library("no_malloc")], **mode)
    assert witness_contentions(host, outcome) == 2


def test_two_copies_of_the_shim(host, mode):
    copy = shutil.copy(host.shim, host.product.scratch / "liblockprof-shim-copy.so")
    native = host.run("mutual_exclusion")
    assert host.run("mutual_exclusion", preload=[host.shim, copy], **mode) == native


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_hosts_built_with_a_sanitizer(product, sanitizer, mode):
    host = HazardHost(product, f"hazards_{sanitizer}")
    # Sanitizers of this age cannot place their shadow memory in every randomised layout.
    for scenario in "mutual_exclusion", "condition_keeps_its_clock":
        outcome = host.compare(scenario, launcher=["setarch", "-R"], **mode)
        assert outcome.stderr == ""
        assert witness_contentions(host, outcome) == 2


def test_a_program_and_the_one_it_executes_are_both_profiled(host, mode):
    host.compare("executes_another_program", **mode)
    profile, _ = host.product.run(host.program, "executes_another_program", **mode)
    assert lock_named(host.product.report(profile), "witness")["contentions"]["value"] == 2 + 3


@pytest.mark.parametrize("limit", ["--fsize=0", "--nofile=4", "--as=10000000", "--data=1000000"])
def test_limits_that_leave_no_room_for_a_segment(host, limit):
    outcome = host.run("three_time_outs", preload=[host.shim], launcher=["prlimit", limit])
    assert (outcome.status, outcome.stdout) == (0, "done\n")
    assert re.fullmatch(r"lockprof: .*; this process is not profiled\n", outcome.stderr)
    assert host.profiled_pids() == []


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full", "2> >(exit)"])
def test_a_warning_with_nowhere_to_go(host, redirection):
    launcher = ["bash", "-c", f'exec {redirection}; wait; exec "$@"', "bash"]
    outcome = host.compare("closes_every_descriptor", launcher=launcher, sampler="nonsense")
    assert witness_contentions(host, outcome) == 4


def test_thousands_of_short_programs_leave_no_pile(product):
    script = "i=0; while [ $i -lt 2000 ]; do /bin/true; i=$((i + 1)); done; /bin/echo $i"
    done = subprocess.run(["sh", "-c", script], env=product.environment(preload=True),
                          capture_output=True, text=True, timeout=TIMEOUT_S)
    assert (done.returncode, done.stdout, done.stderr) == (0, "2000\n", "")
    assert len(os.listdir(product.runtime_dir)) <= 4


def test_short_programs_that_lock_are_swept_too(host):
    script = 'for i in $(seq 200); do "$0" three_time_outs; done'
    subprocess.run(["sh", "-c", script, host.program], check=True, stdout=subprocess.DEVNULL,
                   env=host.product.environment(preload=True, keep_ended=5), timeout=TIMEOUT_S)
    # One start in eight sweeps, so 120 in a row fail to about once in ten million runs.
    assert 5 <= len(os.listdir(host.product.runtime_dir)) <= 5 + 120


def test_a_privileged_process_ignores_its_environment(host):
    """The loader would drop LD_PRELOAD here, so it is told of the shim as /etc/ld.so.preload is."""
    scratch = host.product.scratch
    (scratch / "etc").mkdir()
    (scratch / "etc/ld.so.preload").write_text(f"{host.shim}\n")
    # In a user namespace of its own, anyone may mount and give a copy of a program a capability.
    # That is a privilege to whoever is not root there, as the user of the inner namespace is not.
    script = """mount -t tmpfs none /dev/shm && cp "$0" /dev/shm/host && $1 /dev/shm/host &&
                mount --bind etc /etc && shift && exec "$@" """
    unshare = find_program("unshare")
    for grant, is_obeyed in ("true", True), (f"{find_program('setcap')} cap_net_raw=ep", False):
        directory = scratch / f"obeyed-{is_obeyed}"
        done = subprocess.run(
            [unshare, "--map-root-user", "--mount", "sh", "-c", script, host.program, grant,
             unshare, "--map-user=1", "--map-group=1",
             "env", f"LOCKPROF_RUNTIME_DIR={directory}", "LOCKPROF_SAMPLER=nonsense",
             "/dev/shm/host", "plain_contention"],
            cwd=scratch, capture_output=True, text=True, timeout=TIMEOUT_S)
        assert (done.returncode, done.stdout) == (0, "done\n"), done.stderr
        assert directory.exists() == is_obeyed
        assert "nonsense" in done.stderr if is_obeyed else done.stderr == ""


def test_a_program_on_another_libc_runs_unprofiled(product):
    program = product.scratch / "on_musl"
    subprocess.run([find_program("musl-gcc"), "-O1", "-o", program,
                    SOURCE / "tests/hosts/any_libc.c"], check=True)
    for _ in range(20):  # What its loader leaves in registers differs from run to run.
        done = subprocess.run([program], env=product.environment(preload=True),
                              capture_output=True, text=True, timeout=TIMEOUT_S)
        assert (done.returncode, done.stdout) == (0, "40000\n")
    assert done.stderr == "lockprof: the C library is not glibc; this process is not profiled\n"
