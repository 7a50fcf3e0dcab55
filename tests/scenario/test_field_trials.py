"""Today's rules, on profiles that ./dev trials took of real programs."""
import gzip
import json
import re
import sys

import pytest

from product import SOURCE

sys.path.append(str(SOURCE / "bench/trials"))
from scoring import Truth, score  # noqa: E402

TRIALS = SOURCE / "tests/samples/trials"
TRUTHS = json.loads((TRIALS / "truths.json").read_text())


def scores(product, *options):
    return {name: score(product.report(TRIALS / f"{name}.pb.gz", *options), Truth(**truth))
            for name, truth in TRUTHS.items()}


def test_no_first_screen_is_false_and_nearly_all_are_right(product):
    found = scores(product)
    assert {name: x.reason for name, x in found.items() if x.verdict == "false"} == {}
    assert sum(x.verdict == "right" for x in found.values()) >= 0.9 * len(found)
    assert abs(found["mysql.hot_row.shim"].error) < 0.15
    assert abs(found["mysql.hot_row.outside"].error) < 0.3


def test_hardly_any_is_false_without_the_table_of_known_frames(product):
    found = scores(product, "--by-behaviour")
    # Only their frames tell Python's pools from locks.
    assert {name for name, x in found.items() if x.verdict == "false"} <= {"gunicorn.served.shim"}


@pytest.mark.parametrize("name", ["mysql.hot_row.shim", "mysql.hot_row.outside"])
def test_a_row_lock_is_named_past_its_wrapper(product, name):
    finding = product.report(TRIALS / f"{name}.pb.gz")["finding"]
    assert finding["lock"].startswith("lock_wait_suspend_thread")


def test_the_profiles_hold_no_path_of_the_machine_that_took_them():
    for path in TRIALS.glob("*.pb.gz"):
        assert not re.search(rb"/(root|tmp|dev/shm)/", gzip.decompress(path.read_bytes())), path
