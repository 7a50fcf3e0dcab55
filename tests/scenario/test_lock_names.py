"""One lock is one row, with the same name in every run; and its holder is named rightly."""
import subprocess

import pytest

from product import SOURCE
from truth import profile, value


def by_function(report, figure):
    names = [lock["name"].split(" (")[0] for lock in report["locks"]]
    assert len(set(names)) == len(names), names
    return {name: value(lock, figure) for name, lock in zip(names, report["locks"])}


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
def test_the_name_does_not_depend_on_who_came_first(product, optimisation):
    """Audit takes both sorts of lock, and Store::clear_once is rare: neither gives a name."""
    program = product.host("lock_names")
    if optimisation == "-O0":
        program = product.scratch / "unoptimised"
        subprocess.run(["c++", "-O0", "-g", "-pthread", f"-I{SOURCE}/include", "-o", program,
                        SOURCE / "tests/hosts/lock_names.cc"], check=True)
    reports = [product.report(product.run(program, "any_order", first, sampler="all")[0])
               for first in range(4)]
    for first, report in enumerate(reports):
        assert by_function(report, "acquisitions") == {"Store::erase": 450 + (first == 0),
                                                       "Queue::pop": 450}
    assert len({frozenset(lock["name"] for lock in report["locks"]) for report in reports}) == 1


def test_a_new_lock_at_an_old_address_is_new_however_either_was_made(product):
    _, report = profile(product, "lock_names", "reuse", 600, sampler="all")
    report["locks"] = [lock for lock in report["locks"] if value(lock, "contentions")]
    assert by_function(report, "contentions") == {"make_parser": 300, "time_out_on": 600,
                                                  "make_left": 600, "make_right": 600}


def test_one_mutex_with_three_takers_is_one_lock(product):
    for _ in range(25):
        report = product.report(product.run(product.host("lock_names"), "at_once", 20000,
                                            observe="off")[0])
        assert [lock["instances"] for lock in report["locks"]] == [1], report["locks"]


@pytest.mark.parametrize("generations", [0, 1, 2])
def test_a_lock_keeps_its_name_after_a_fork(product, generations):
    _, report = profile(product, "lock_names", "fork", generations)
    assert by_function(report, "contentions") == {"make_parser": 1, "make_left": 2,
                                                  "inherited name": 1}


def test_holders_in_optimised_code(product):
    _, report = profile(product, "lock_names", "optimised", 0, sampler="all")
    stacks = [row["stack"] for row in report["locks"][0]["holders"] if "work" in row["stack"]]
    ends = {tuple(stack[stack.index("work"):]) for stack in stacks}
    assert ends - {("work",)} == {("work", "ends_in_its_unlock"), ("work", "flush_if_open")}


def test_the_spare_byte_shows_in_a_contended_lock_unless_it_is_switched_off(host):
    native = host.run("shows_private_memory")
    assert host.run("shows_private_memory", preload=[host.shim]).stdout != native.stdout
    assert host.run("shows_private_memory", preload=[host.shim], mark_locks="off") == native
