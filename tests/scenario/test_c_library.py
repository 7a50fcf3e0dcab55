"""What depends on the version of glibc. `./dev glibc` runs these on others than the machine's."""
import re
import shutil
import subprocess

from hazard_host import GLIBC_BUILD
from product import lock_named


def test_the_fast_path_is_in_use(host):
    def says_it_was_off(**settings):
        report = host.report(host.compare("says_its_c_library", **settings).pid)
        return "fast path was off" in " ".join(report["notes"])

    assert says_it_was_off(fast_path="off") and not says_it_was_off()


def test_stacks_pass_through_a_library_that_was_loaded_later(host):
    report = host.report(host.compare("waits_in_a_loaded_library", sampler="all").pid)
    stacks = [waiter["stack"] for waiter in lock_named(report, "witness")["waiters"]]
    assert any({"main", "plugin_call", "contend_on_witness"} <= set(stack) for stack in stacks)


def test_an_allocator_that_locks_before_any_constructor(host):
    """An older dlsym allocates, so the shim must find its functions without it."""
    outcome = host.compare("before_constructors", after=[host.library("locking_allocator")])
    assert lock_named(host.report(outcome.pid), "witness")["contentions"]["value"] == 2


def test_a_program_that_does_not_link_libpthread(host):
    plain = host.program.parent / "without_threads" if GLIBC_BUILD else "/bin/true"
    done = subprocess.run([plain], env=host.product.environment(preload=True), capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def test_the_demo_names_its_lock_and_its_holder(host):
    product = host.product
    folder = host.program.parent if GLIBC_BUILD else product.build / "examples"
    lock = product.report(product.run(folder / "session_store", 1)[0])["locks"][0]
    assert lock["name"].startswith("create_store (")
    assert "expire_sessions" in lock["holders"][0]["stack"]


def meddled(host, scenario):
    outcome = host.run(scenario, preload=[host.shim, host.library("meddler")])
    assert outcome.status == 0 and "FAILED" not in outcome.stdout, outcome
    return outcome


def test_an_old_rwlock_is_not_tried_on_the_hosts_behalf(host):
    outcome = meddled(host, "counts_tries_of_a_rwlock")
    tries, minor = map(int, re.match(r"(\d+) tries on glibc 2.(\d+)", outcome.stdout).groups())
    assert tries == (4 if minor >= 30 else 0)
    assert lock_named(host.report(outcome.pid), "rwlock")["contentions"]["value"] == 2


def test_no_lock_call_waits_for_the_maker_of_a_segment(host):
    assert meddled(host, "maker_of_segment_is_held_up").stdout.startswith("0 system calls")


def test_a_jump_out_of_a_childs_first_lock_call_loses_nothing(host):
    outcome = meddled(host, "maker_of_segment_is_interrupted")
    [child] = set(host.profiled_pids()) - {outcome.pid}
    assert lock_named(host.report(child), "witness")["contentions"]["value"] == 2


def test_a_filter_for_all_threads_waits_for_the_shims_calls(host):
    assert meddled(host, "seccomp_filter_while_another_thread_makes_a_call").stdout == "done\n"


def test_code_in_the_last_of_many_libraries_is_named(host):
    for i in range(400):
        shutil.copy(host.library("plugin"), host.product.scratch / f"plugin{i}.so")
    report = host.report(host.compare("waits_in_the_last_of_many_libraries", sampler="all").pid)
    assert any({"plugin_call", "contend_on_witness"} <= set(waiter["stack"])
               for waiter in lock_named(report, "witness")["waiters"])
