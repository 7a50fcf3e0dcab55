"""Every hazard scenario behaves under the shim as it does natively, and leaves a true profile."""
import platform
import re
import signal
import subprocess
from dataclasses import dataclass

import pytest

from hazard_host import AARCH64_BUILD, GLIBC_BUILD, MODES
from product import SOURCE, find_program, lock_named

WAIT_FLOOR_NS = 2e6

# Words of the notes by which a profile says what it lacks.
LOSSES = ("changed its root", "seccomp", "reading the clock", "[other]",
          "runtime directory was full", "new privileges")


@dataclass
class Expect:
    contentions: int = 2  # on the witness, in the first process; each `contend` makes two
    timeouts: int = 0  # how many of those gave up at once
    caller: str = ""  # a function in a waiter's stack; by default, the scenario's own
    children: tuple = ()  # the contentions in each child's profile
    status: int = 0
    losses: tuple = ()  # those of LOSSES that the profile must tell of; it may tell of no other
    chance_losses: tuple = ()  # but for these


EXPECTED = {
    "after_destructors": Expect(caller="contend_and_discard"),
    "cancellation_pending": Expect(caller="lock_with_cancellation_pending"),
    "cancellation_pending_in_child": Expect(children=(1,)),
    "cancellation_runs_destructors": Expect(caller="sleep_with_cancellation_pending"),
    "changes_root": Expect(losses=("changed its root",)),
    "child_of_raw_clone": Expect(children=(3,)),
    "child_without_fork_handlers": Expect(children=(3,)),
    "closes_every_descriptor": Expect(4),
    "coroutines": Expect(4, caller="contend_on_witness"),
    "cycle_counter_forbidden": Expect(losses=("seccomp", "reading the clock")),
    "daemonises": Expect(children=(3,)),
    # Before glibc 2.35 the shim cannot find the modules of another namespace.
    "dlmopen_namespace": Expect(caller="contend_on_witness" if GLIBC_BUILD else ""),
    "during_dlopen_and_dlclose": Expect(4),
    "ends_by_abort": Expect(status=-signal.SIGABRT),
    "ends_by_exit_call": Expect(status=7),
    "ends_by_kill": Expect(status=-signal.SIGKILL),
    "ends_by_locking_a_bad_pointer": Expect(status=-signal.SIGSEGV),
    "deep_recursion": Expect(caller="[truncated]"),
    "false_unwind_table": Expect(6, caller="contend_on_witness"),
    "floating_point_traps": Expect(children=(2,)),
    # A child forked in the middle of a sample ends it in its parent's segment, without its tables.
    "fork_at_any_instruction": Expect(chance_losses=("[other]",)),
    "forked_child": Expect(children=(3,)),
    "generated_code": Expect(caller="contend_on_witness"),
    "in_atexit_handler": Expect(caller="contend_on_witness"),
    "in_fork_handlers": Expect(children=(3,)),
    "in_thread_local_destructor": Expect(caller="~contends_when_destroyed"),
    "in_tls_destructor": Expect(caller="contend_in_last_round"),
    "killed_while_recording": Expect(status=-signal.SIGKILL),
    "locks_its_memory": Expect(3, timeouts=1, children=(1,)),
    "main_thread_exits_first": Expect(caller="outlive_main"),
    "new_namespaces": Expect(3, timeouts=1),
    "no_new_privileges_alone": Expect(children=(2,), losses=("new privileges",)),
    "other_wrapped_calls": Expect(4),
    "process_state": Expect(1, timeouts=1, children=(1,)),
    "seccomp_filter": Expect(losses=("seccomp",)),
    "seccomp_filter_by_a_bare_instruction": Expect(losses=("new privileges",)),
    "seccomp_filter_by_system_calls_alone": Expect(losses=("seccomp",)),
    "seccomp_filter_on_all_threads": Expect(losses=("seccomp",)),
    "seccomp_strict_mode": Expect(losses=("seccomp", "reading the clock")),
    "smallest_thread_stack": Expect(caller="contend_with_stack_half_used"),
    "spawned_child": Expect(children=(3,)),
    "thread_exit_runs_destructors": Expect(caller="exit_thread_with_destructors"),
    "three_time_outs": Expect(3, timeouts=3),
    "vforked_child": Expect(children=(3,)),
}

# These overflow the tables, so the witness may be part of [other], or have tests of their own.
CHECKED_APART = {"executes_another_program", "fills_every_table", "measure_stack_use",
                 "shows_private_memory", "takes_no_lock", "counts_tries_of_a_rwlock",
                 "maker_of_segment_is_held_up", "maker_of_segment_is_interrupted",
                 "seccomp_filter_while_another_thread_makes_a_call",
                 "waits_in_the_last_of_many_libraries"}

GREAT_ACQUISITIONS = {"million_locks": 1_000_000, "thousands_of_threads": 4402}

# Warming up starts a thread, which these would notice.
WITHOUT_EARLIER_THREADS = {"changes_root", "new_namespaces", "process_state"}

X86_ONLY = {"cycle_counter_forbidden", "fork_at_any_instruction", "jump_out_at_any_instruction",
            "lock_at_every_instruction", "old_condition_variables", "unmapped_at_its_unlock",
            "seccomp_filter_by_a_bare_instruction"}

# qemu-user has threads of its own, and is too slow for great numbers. It lacks seccomp, robust
# lists, exec, the MADV_WIPEONFORK by which the shim notices a fork that ran no handlers, and the
# vDSO by which it reads the clock in a sandbox.
BEYOND_QEMU = re.compile("seccomp|robust|unrecoverable|vforked|spawned|namespaces|changes_root|"
                         "thousands_of_threads|raw_clone|without_fork_handlers|new_privileges|"
                         "million_locks")

ON_X86 = platform.machine() == "x86_64" and not AARCH64_BUILD


def can_run(scenario):
    if AARCH64_BUILD and BEYOND_QEMU.search(scenario):
        return False
    # That glibc reads the clock in a timed wait, so the host crashes without the shim too.
    if scenario == "cycle_counter_forbidden" and (GLIBC_BUILD or "").endswith("2.31"):
        return False
    return ON_X86 or scenario not in X86_ONLY


def scenarios_in(pattern):
    return {name for source in (SOURCE / "tests/hosts/hazards").glob(pattern)
            for name in re.findall(r"^SCENARIO\((\w+)\)", source.read_text(), re.MULTILINE)}


def scenarios():
    assert scenarios_in("*.c*") >= {*EXPECTED, *CHECKED_APART, *X86_ONLY}
    names = scenarios_in("*.c" if GLIBC_BUILD else "*.c*")
    return sorted(filter(can_run, names - CHECKED_APART))


def witness_contentions(report):
    return sum(x["contentions"]["value"] for x in report["locks"] if x["name"] == "witness")


def total(report, figure):
    return sum(lock[figure]["value"] for lock in report["locks"])


@pytest.mark.parametrize("scenario, way", [
    (scenario, way) for scenario in scenarios() for way in [*MODES, "warm"]
    if way != "warm" or scenario not in WITHOUT_EARLIER_THREADS])
def test_scenario(host, scenario, way):
    expected = EXPECTED.get(scenario, Expect())
    outcome = host.compare(scenario, warm=way == "warm", **MODES.get(way, {}))
    assert outcome.status == expected.status, outcome

    report = host.report(outcome.pid)
    witness = lock_named(report, "witness")
    assert witness["contentions"]["value"] == expected.contentions
    waits = expected.contentions - expected.timeouts
    assert 0.9 * waits * WAIT_FLOOR_NS <= witness["wait_ns"]["value"] <= 2 * report["duration_ns"]
    frames = {frame for waiter in witness["waiters"] for frame in waiter["stack"]}
    assert any((expected.caller or scenario) in frame for frame in frames), frames
    notes = " ".join(report["notes"])
    told = {loss for loss in LOSSES if loss in notes}
    assert told - set(expected.chance_losses) == set(expected.losses), notes

    if expected.children:
        children = [host.report(pid) for pid in host.profiled_pids() if pid != outcome.pid]
        assert tuple(filter(None, map(witness_contentions, children))) == expected.children


def test_a_host_without_locks_leaves_no_segment(host, mode):
    host.compare("takes_no_lock", **mode)
    assert host.profiled_pids() == []


def test_full_tables_keep_totals_whole(host, mode):
    report = host.report(host.compare("fills_every_table", **mode).pid)
    assert total(report, "contentions") == 2
    if mode.get("sampler") == "all":
        assert total(report, "acquisitions") == 2**16 + 4
        assert lock_named(report, "[other]")["acquisitions"]["value"] > 0
        assert "[other]" in " ".join(report["notes"])


@pytest.mark.parametrize("scenario", filter(can_run, GREAT_ACQUISITIONS))
def test_great_numbers_are_counted_whole(host, scenario):
    report = host.report(host.run(scenario, preload=[host.shim], sampler="all").pid)
    assert total(report, "acquisitions") == GREAT_ACQUISITIONS[scenario] + 4
    assert len(report["locks"]) == 2


def test_two_locks_at_one_address_stay_apart(host, mode):
    report = host.report(host.compare("another_lock_at_the_same_address", **mode).pid)
    assert lock_named(report, "use_as_first_tenant")["contentions"]["value"] == 1
    assert sorted(lock["contentions"]["value"] for lock in report["locks"]) == [1, 2, 2]


def test_a_hold_ended_by_another_thread_does_not_run_on(host):
    """The host sleeps for 100 ms between its hundred holds and its contention."""
    outcome = host.run("unlock_on_another_thread", preload=[host.shim], sampler="all")
    report = host.report(outcome.pid)
    assert lock_named(report, "witness")["hold_ns"]["value"] < report["duration_ns"] - 90e6


def test_the_shim_needs_little_stack(host, mode):
    native, profiled = (host.run("measure_stack_use", preload=preload, **mode).stdout.split()
                        for preload in ([], [host.shim]))
    contention_bytes, first_lock_bytes = (int(profiled[i]) - int(native[i]) for i in range(2))
    assert 0 < contention_bytes <= 3072
    assert 0 < first_lock_bytes <= 4096


@pytest.mark.parametrize("clock", ["monotonic", "coarse"])
def test_durations_are_sane_without_the_cycle_counter(host, clock):
    report = host.report(host.compare("marks_its_steady_state", clock=clock, sampler="all").pid)
    assert witness_contentions(report) == 2
    for lock in report["locks"]:
        for figure in ("wait_ns", "hold_ns"):
            assert 0 <= lock[figure]["value"] <= report["duration_ns"] + 20e6


def test_it_keeps_shadow_stacks_and_branch_protection_on(host):
    notes = subprocess.run([find_program("readelf"), "--notes", host.shim], capture_output=True,
                           text=True, check=True).stdout
    assert re.search("feature: (IBT, SHSTK|BTI, PAC)", notes), notes
