"""Processes that have no shim, and what the observer adds beside it."""
import shutil
import subprocess

import pytest

from product import TIMEOUT_S, lock_named, wait_until
from observed import DENSE, PIPES, pin_to_one_cpu, read_host, share_of, truth_during


def start(product, scenario, *arguments, preload=False, **options):
    options = {"env": product.environment(preload), **PIPES, **options}
    process = product.start(product.host("observed"), scenario, *arguments, **options)
    read_host(process)
    return process


def observe(product, scenario, seconds=1.5, *arguments, pace=DENSE, head_start=0, **options):
    """Returns the report, and how many threads the host itself found asleep on its locks."""
    process, path = start(product, scenario, *arguments, **options), product.new_profile_path()
    wait_until(lambda: read_host(process).operations >= head_start, "the host to get going")
    snapshot = product.start(product.command, "snapshot", process.pid, "-o", path,
                             "--seconds", seconds, *pace, stderr=subprocess.DEVNULL)
    threads = truth_during(snapshot, process, seconds)
    assert snapshot.wait(TIMEOUT_S) == 0
    process.kill()
    return product.report(path), threads, path


def threads_in(report, estimate):
    return estimate["value"] / report["duration_ns"]


def assert_near(report, estimate, threads):
    margin = 0.15 * threads + 1.5 * estimate["error"] / report["duration_ns"]
    assert threads_in(report, estimate) == pytest.approx(threads, abs=margin)
    assert estimate["error"] < 0.5 * estimate["value"]


def held(causes):
    """Without the time in which the lock was free, which depends on the machine's load."""
    return [cause for cause in causes if cause["stack"] != ["[wake-up]"]]


@pytest.mark.parametrize("scenario, holder, states", [
    ("sleeper", "hold_asleep", {"sleeping", "runnable"}),
    ("computer", "hold_computing", {"running", "runnable"}),
    ("reader", "hold_reading", {"io", "runnable"}),
])
def test_wait_blame_and_cause_of_a_mutex(product, scenario, holder, states):
    report, threads, _ = observe(product, scenario)
    lock = report["locks"][0]
    assert (lock["name"], lock["kind"]) == ("ledger_lock", "mutex")
    assert_near(report, lock["wait_ns"], threads)
    assert_near(report, report["thread_time"]["lock_wait_ns"], threads)
    assert share_of(held(lock["holders"]), "blame_ns", holder) > 0.8
    causes = held(lock["causes"])
    assert sum(share_of(causes, "wait_ns", holder, state=state) for state in states) > 0.8
    assert share_of(causes, "wait_ns", holder, state=min(states - {"runnable"})) > 0.15
    assert sum(cause["wait_ns"]["value"] for cause in lock["causes"]) == pytest.approx(
        lock["wait_ns"]["value"], rel=0.001)


def test_what_cannot_be_seen_is_not_shown_as_zero(product):
    report, _, path = observe(product, "sleeper", 0.5)
    assert report["locks"][0]["contentions"] is None and report["totals"]["hold_ns"] is None
    assert "not known" in product.call("report", path).stdout
    merged = product.scratch / "merged.pb.gz"
    product.call("merge", path, path, "-o", merged)
    assert (product.report(merged)["thread_time"]["lock_wait_ns"]["value"]
            == 2 * report["thread_time"]["lock_wait_ns"]["value"])
    product.call("diff", path, path)
    servers = product.report(path, "--thread", "server")
    assert [group["name"] for group in servers["thread_groups"]] == ["server-0"]


def test_a_preempted_holder_is_runnable(product):
    report, _, _ = observe(product, "preempted", preexec_fn=pin_to_one_cpu)
    causes = held(report["locks"][0]["causes"])
    assert sum(c["wait_ns"]["value"] for c in causes if c["state"] == "runnable") > 0.7 * sum(
        c["wait_ns"]["value"] for c in causes)
    assert report["observer"]["cpus"] == pytest.approx(1)


@pytest.mark.parametrize("preload", [False, True])
def test_a_chain_of_four_locks_leads_to_its_root(product, preload):
    report, _, path = observe(product, "chain", preload=preload)
    causes = held(lock_named(report, "chain_locks[0]")["causes"])
    assert share_of(causes, "wait_ns", "chain_root", lock="chain_locks[3]") > 0.8
    assert causes[0]["chain"] == [f"chain_locks[{i}]" for i in range(4)]
    assert (causes[0]["state"], causes[0]["call"]) == ("sleeping", "nanosleep")
    text = " ".join(product.call("report", path).stdout.split())
    assert "its wait is because chain_root holds chain_locks[3] across nanosleep" in text


def test_the_shim_alone_follows_a_chain_and_says_what_it_lacks(product):
    process = start(product, "chain", preload=True)
    path = product.snapshot(process.pid, "--seconds", 1.5, "--set", "observe=off")
    cause, = lock_named(product.report(path), "chain_locks[0]")["causes"]
    assert (cause["lock"], cause["state"], cause["stack"][-1]) == (
        "chain_locks[1]", "waiting", "link_1")
    text = " ".join(product.call("report", path).stdout.split())
    assert "waits for chain_locks[3], which chain_root holds most" in text
    assert "The observer did not run" in text


def test_a_write_lock_has_modes_and_an_owner(product):
    report, threads, _ = observe(product, "rwlock")
    lock = lock_named(report, "index_lock")
    assert_near(report, lock["wait_ns"], threads)
    assert min(lock[mode]["wait_ns"]["value"] for mode in ["read", "write"]) > 0
    assert share_of(held(lock["holders"]), "blame_ns", "write_index") > 0.6


@pytest.mark.parametrize("preload", [False, True])
def test_a_heap_lock_is_one_class_and_counts_once(product, preload):
    report, threads, _ = observe(product, "heap", preload=preload)
    lock, = [lock for lock in report["locks"] if threads_in(report, lock["wait_ns"]) > 0.05]
    assert lock["name"].startswith("heap_get (observed.c:") and lock["causes"]
    assert (lock["contentions"] is not None) == preload
    # The shim's waits include the time from wake-up to running, but there are only four threads.
    assert 0.8 * threads < threads_in(report, lock["wait_ns"]) < 4


@pytest.mark.parametrize("scenario, name, function, remedy, preload", [
    ("malloc", "glibc malloc arena lock", "allocate", "MALLOC_ARENA_MAX", False),
    ("malloc", "glibc malloc arena lock", "allocate", "MALLOC_ARENA_MAX", True),
    ("stdio", "glibc stdio stream lock", "print", "FILE", True),
    ("localtime", "glibc time zone lock", "tell_time", "localtime_r", False),
    ("loader", "glibc loader lock", "list_modules", "dlopen", True),
])
def test_glibcs_own_locks_are_named(product, scenario, name, function, remedy, preload):
    env = {**product.environment(preload), "MALLOC_ARENA_MAX": "1"}
    report, _, _ = observe(product, scenario, 0.8, env=env)
    lock = report["locks"][0]
    assert (lock["name"], lock["kind"]) == (name, "glibc")
    assert share_of(lock["waiters"], "wait_ns", function) > 0.9
    assert any(name in note and remedy in note for note in report["notes"])
    if scenario == "loader":  # Of these locks, only the loader's is a mutex, with an owner.
        assert (lock["causes"][0]["state"], lock["causes"][0]["call"]) == ("sleeping", "nanosleep")


def test_thread_time_adds_up_to_the_threads_lives(product):
    report, _, path = observe(product, "states", 1)
    total_ns = sum(part["value"] for part in report["thread_time"].values())
    assert total_ns == pytest.approx(9 * report["duration_ns"], rel=0.01)
    groups = {group["name"]: group for group in report["thread_groups"]}
    for name, threads, part in [("computing-0", 1, "running_ns"), ("dozing-*", 2, "sleeping_ns"),
                                ("reading-0", 1, "io_ns"), ("resting-0", 1, "idle_ns"),
                                ("pool-*", 3, "idle_ns")]:
        group = groups[name]
        spent = threads_in(report, group[part]) + threads_in(report, group["runnable_ns"])
        assert group["threads"] == threads and spent == pytest.approx(threads, rel=0.05), name
    text = product.call("report", path).stdout
    assert text.splitlines()[1].startswith("No contention") and "Thread time" in text


@pytest.mark.parametrize("scenario, doubt", [("file", "comm: "), ("flag", "which may be a cost")])
def test_a_wait_that_it_cannot_judge_is_not_called_no_contention(product, scenario, doubt):
    _, _, path = observe(product, scenario, 0.5)
    text = " ".join(product.call("report", path).stdout.split())
    # Beside a loaded machine's stray wait for the flag's guard, the headline is about that.
    assert "No contention" not in text and (doubt in text or "guard" in text)


def test_idle_lists_a_sleep_that_never_ended(product):
    process = start(product, "idle", preload=True)
    wait_until(lambda: "asleep on the condition never" in product.call(
        "report", "--idle", product.snapshot(process.pid)).stdout, "the sleeper to be listed")


def test_many_idle_threads_are_weighed_in_and_hide_nothing(product):
    """The busy threads need a head start: until they have had more turns, they look idle too."""
    report, threads, _ = observe(product, "sleeper", 4, 1500, pace=["--set=target_overhead=3%"],
                                 head_start=200)
    assert_near(report, report["locks"][0]["wait_ns"], threads)
    assert threads_in(report, report["thread_time"]["idle_ns"]) == pytest.approx(1500, rel=0.05)


def test_threads_that_come_and_go(product):
    report, threads, _ = observe(product, "churn")
    lock = lock_named(report, "ledger_lock")
    assert threads_in(report, lock["wait_ns"]) == pytest.approx(threads, rel=0.35)
    assert share_of(lock["waiters"], "wait_ns", "serve_once") > 0.95


def stalled_report(product, scenario, count, preload):
    process = start(product, scenario, preload=preload)

    def take():
        path = product.snapshot(process.pid)
        waits = [w for w in product.report(path)["live_waits"] if w["wait_ns"] > 2e8]
        return len(waits) == count and ({w["thread"]["name"]: w for w in waits}, path)
    return wait_until(take, "a standstill")


@pytest.mark.parametrize("preload", [False, True])
def test_one_moment_shows_a_deadlock_with_its_stacks(product, preload):
    waits, path = stalled_report(product, "deadlock", 2, preload)
    forward, backward = waits["forward-0"], waits["backward-0"]
    assert forward["deadlock"] and backward["deadlock"]
    assert (forward["owner"], backward["owner"]) == (backward["thread"], forward["thread"])
    assert (forward["lock"], backward["lock"]) == ("chain_locks[0]", "ledger_lock")
    assert forward["stack"][-2:] == ["work", "take_in_order"]
    text = " ".join(product.call("report", path).stdout.split())
    assert text.startswith("DEADLOCK") and "< work" in text
    assert "which took it in take_in_reverse (observed.c:" in text


@pytest.mark.parametrize("preload", [False, True])
def test_a_cycle_through_a_read_lock_is_a_deadlock(product, preload):
    waits, _ = stalled_report(product, "read-deadlock", 2, preload)
    assert waits["reader-0"]["deadlock"] and waits["writer-0"]["deadlock"]
    assert waits["writer-0"]["owner"]["name"] == "reader-0"


@pytest.mark.parametrize("preload", [False, True])
def test_a_holder_that_is_asleep_on_a_condition_is_said_to_be(product, preload):
    waits, path = stalled_report(product, "stall", 1, preload)
    assert not waits["server-0"]["deadlock"] and waits["server-0"]["owner"]["name"] == "holder-0"
    text = " ".join(product.call("report", path).stdout.split())
    assert text.startswith("STALLED") and "asleep on the condition" in text
    assert "hold_awaiting" in text


def test_top_watches_a_process_without_the_shim(product):
    process = start(product, "sleeper")
    text = product.call("top", process.pid, "--iterations", 2, "--interval", 0.5, *DENSE).stdout
    assert "\nledger_lock: " in text and "because hold_asleep holds it" in text
    assert "waiting for locks" in text
    leading = text.rsplit("waited most since top began", 1)[1]
    assert "all threads" in leading and "server-0" in leading and "serve (" in leading


def test_run_follows_children_and_observe_off_leaves_the_shim_alone(product):
    script = f"sleep 1 | {product.host('observed')} stdio"
    path, _ = product.run("sh", "-c", script, target_overhead="10%")
    assert product.report(path)["locks"][0]["name"] == "glibc stdio stream lock"
    report = product.report(product.run("sh", "-c", script, observe="off")[0])
    assert report["thread_time"] is None and report["observer"] is None
    assert all(lock["kind"] != "glibc" and not lock["causes"] and lock["gain"] is None
               for lock in report["locks"])


def test_a_deleted_program_keeps_its_names(product):
    program = shutil.copy(product.host("observed"), product.scratch)
    process = product.start(program, "sleeper", **PIPES)
    read_host(process)
    (product.scratch / "observed").unlink()
    report = product.report(product.snapshot(process.pid, "--seconds", 0.5, *DENSE))
    assert share_of(lock_named(report, "ledger_lock")["waiters"], "wait_ns", "serve") > 0.5
