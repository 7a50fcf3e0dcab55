"""Cost is told from idleness by where a sleep lies, and locks are named past their wrappers."""
import json
import subprocess

import pytest
from pytest import approx

from observed import DENSE
from product import SOURCE, find_program, wait_until
from truth import value

RUNTIMES = SOURCE / "tests/hosts/runtimes"


def stripped(product, name):
    subprocess.run([find_program("strip"), "-o", product.scratch / "stripped",
                    "--remove-section=.note.gnu.build-id", product.host(name)], check=True)
    return product.scratch / "stripped"


def run(product, *command, **settings):
    path, done = product.run(*command, **{"target_overhead": 5, **settings})
    return json.loads(done.stdout or "{}"), product.report(path, "--idle"), path


def text_of(product, *arguments):
    return " ".join(product.call("report", *arguments).stdout.split())


def threads_waiting(report, entry):
    return value(entry, "wait_ns") / report["duration_ns"]


@pytest.mark.parametrize("is_stripped", [False, True])
def test_one_wrapper_sleeps_for_a_lock_and_for_work(product, is_stripped):
    program = stripped(product, "truth_places") if is_stripped else product.host("truth_places")
    truth, report, _ = run(product, program, "table", 1.5)
    lock = report["locks"][0]
    assert "in the middle of their work" in lock["reason"]
    assert value(lock, "wait_ns") == approx(truth["wait_ns"], rel=0.15)
    assert is_stripped or lock["name"].startswith("open_table")


@pytest.mark.parametrize("is_stripped", [False, True])
def test_a_sleep_in_mid_work_is_contention_from_outside(product, is_stripped):
    program = stripped(product, "truth_places") if is_stripped else product.host("truth_places")
    process = product.start(program, "table", 60)
    report = product.report(product.snapshot(process.pid, "--seconds", 1.5, *DENSE), "--idle")
    assert threads_waiting(report, report["locks"][0]) == approx(4 * 60 / 75, rel=0.3)
    assert threads_waiting(report, report["idle_locks"][0]) == approx(4, rel=0.1)


def test_workers_that_hand_each_other_tasks_are_idle(product):
    _, report, _ = run(product, product.host("truth_places"), "task_pool", 0.7)
    assert threads_waiting(report, report["idle_locks"][0]) > 3
    assert report["finding"]["kind"] != "contention"


def test_a_full_queue_leads_with_its_slow_stage(product):
    truth, report, path = run(product, product.host("truth_places"), "full_queue", 0.7,
                              observe="off")
    assert report["finding"]["kind"] == "other_wait"
    assert report["finding"]["culprit"]["function"] == "write_line"
    assert value(report["other_waits"][0], "wait_ns") == approx(truth["wait_ns"], rel=0.1)
    assert "Who slept: 100%" in text_of(product, path)


@pytest.mark.parametrize("scenario, is_idle", [("shared_receiver", True),
                                               ("work_under_lock", False)])
def test_a_mutex_is_idle_only_if_its_holder_is(product, scenario, is_idle):
    _, report, _ = run(product, product.host("truth_places"), scenario, 1)
    mutex, = [x for x in report["idle_locks" if is_idle else "locks"] if x["name"] == "receiver"]
    assert threads_waiting(report, mutex) > 1


def test_timed_retries_are_one_wait(product):
    _, _, path = run(product, product.host("truth_places"), "polling", 0.1)
    lock = product.report(path, "--as-lock", "^turn.changed")["locks"][0]
    assert value(lock, "contentions") <= 6  # a thread that is queued for long seems to start anew
    assert value(lock, "wait_ns") == approx(600e6, rel=0.25)
    assert lock["wait_histogram"]["longest_ns"] > 150e6


def test_an_array_with_one_culprit_is_one_finding(product):
    _, report, path = run(product, product.host("common_names"), "stripes", 0.7)
    assert report["locks"][0]["name"] == "stripes[]" and report["locks"][0]["instances"] == 16
    assert report["finding"]["culprit"]["function"] == "begin_transaction"
    assert product.report(path, "--lock", "stripes[]")["locks"][0]["instances"] == 16
    assert product.report(path, "--lock", "stripes[3]")["locks"][0]["name"] == "stripes[3]"


def test_locks_are_named_past_a_maker_that_many_share(product):
    _, report, _ = run(product, product.host("common_names"), "gadgets", 0.4)
    assert {x["name"].split()[0] for x in report["locks"][:2]} == {"set_up_cache", "set_up_log"}


def test_a_streams_lock_has_its_holder(product):
    _, report, _ = run(product, product.host("common_names"), "stream", 0.7)
    assert report["finding"]["lock"] == "glibc stdio stream lock"
    assert report["finding"]["culprit"]["function"] == "write_slowly"


def test_rust_closures_keep_their_frames(product):
    program = product.scratch / "closures"
    subprocess.run(["/usr/bin/rustc", "--edition=2021", "-O", "-Cstrip=debuginfo", "-o", program,
                    RUNTIMES / "closures.rs"], check=True)
    _, report, _ = run(product, program)
    names = [x["name"] for x in report["locks"] if value(x, "wait_ns") > 50e6]
    assert len(names) == 2 and all("{{closure}}" in name for name in names)


def test_a_jvm_never_leads_with_its_own_locks(product):
    _, report, path = run(product, find_program("java"), "-XX:-UsePerfData",
                          RUNTIMES / "Parked.java")
    assert not [x for x in report["locks"] if x["kind"] == "mutex" and value(x, "wait_ns") > 5e6]
    assert report["finding"]["kind"] in ("unknown", "short_of_cpu", "other_wait")
    assert "Flight Recorder" in text_of(product, path)


def test_a_stripped_program_is_told_its_debug_package(product):
    process = product.start(find_program("sleep"), 60)
    wait_until(lambda: "sleep" in open(f"/proc/{process.pid}/comm").read(), "the exec")
    notes = product.report(product.snapshot(process.pid, "--seconds", 0.2))["notes"]
    assert any("coreutils-dbgsym" in note and "DEBUGINFOD_URLS" in note for note in notes)
