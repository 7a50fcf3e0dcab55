"""Locks have names that mean the same in the next run, and work has labels."""
import subprocess

import pytest

from product import SOURCE, lock_named
from truth import profile, value


def test_heap_locks_are_classed_by_where_they_were_made(product):
    path, done = product.run(product.host("identity"), "classes")
    report = product.report(path)
    connections, queue = lock_named(report, "make_connection"), lock_named(report, "make_queue")
    assert (connections["instances"], queue["instances"]) == (20, 1)
    assert connections["hottest_instance"]["address"] == done.stdout.strip()
    assert value(queue, "acquisitions") == 2

    _, again = profile(product, "identity", "classes")
    assert {x["name"] for x in again["locks"]} == {x["name"] for x in report["locks"]}


def test_a_new_std_mutex_at_an_old_address_is_another_lock(product):
    _, report = profile(product, "standard_library", "reuse", sampler="all")
    seen = {(lock["kind"], "open_session" in lock["name"], "open_cursor" in lock["name"]):
            (lock["instances"], value(lock, "contentions")) for lock in report["locks"]
            if value(lock, "contentions")}
    assert seen == {("mutex", True, False): (2, 2), ("mutex", False, True): (3, 3),
                    ("rwlock", True, False): (2, 2), ("rwlock", False, True): (3, 3)}


def test_a_lock_can_be_named(product):
    _, report = profile(product, "standard_library", "named")
    assert [lock["name"] for lock in report["locks"]] == ["session table"]


def test_labels_tell_wait_suffered_from_wait_caused(product):
    path, _ = product.run(product.host("identity"), "labels")
    report = product.report(path, "--by", "label")
    labels = {label["name"]: label for label in report["labels"]}
    assert set(labels) - {"[unlabelled]"} == {"query=checkout", "operator=hash_join"}
    assert value(labels["query=checkout"], "wait_ns") == value(report["totals"], "wait_ns") > 0
    assert value(labels["operator=hash_join"], "blame_ns") > 0

    [exemplar] = lock_named(report, "orders")["exemplars"]
    assert exemplar["trace_id"] == "4bf92f3577b34da6a3ce929d0e0e4736"
    assert exemplar["labels"] == {"query": "checkout"}
    assert exemplar["stack"][-1] == "wait_once"


def test_odd_names_are_cut_or_escaped_visibly(product):
    _, report = profile(product, "identity", "odd_labels")
    lock = report["locks"][0]
    assert lock["name"] == "é" * 30 + "..."
    [exemplar] = lock["exemplars"]
    assert exemplar["trace_id"] == "é" * 26 + "..."
    assert exemplar["labels"]["raw"] == "\\x1b[31m\\xff\\x0a"
    assert exemplar["labels"]["..."] == "..."


def test_too_many_labels_go_to_other(product):
    _, report = profile(product, "identity", "many_labels", sampler="all")
    assert len(report["labels"]) <= 256
    assert sum(value(label, "acquisitions") for label in report["labels"]) == 1002
    assert "[other]" in report["labels"][0]["name"]


@pytest.mark.parametrize("compiler", [["cc", "-xc", "-std=c99", "-fno-pie", "-no-pie"],
                                      ["c++", "-xc++", "-std=c++11"]], ids=["c", "c++"])
def test_the_header_needs_no_linking_and_no_shim(product, compiler):
    source = """#include <lockprof/labels.h>
        int main(void) { static int lock; lockprof_name_lock(&lock, "x");
            lockprof_set_label("a", "b"); lockprof_set_trace_id("c"); lockprof_clear_labels();
            return dlerror() != NULL; }\n"""
    program = product.scratch / "labelled"
    subprocess.run([*compiler, "-Wall", "-Wextra", "-pedantic", "-Werror", f"-I{SOURCE}/include",
                    "-o", program, "-"], input=source, text=True, check=True)
    assert subprocess.run([program], env=product.environment()).returncode == 0
