"""Each example runs, and prints what it sets out to show."""
import re
import subprocess

import pytest

from product import TIMEOUT_S


def output_of(product, example):
    return subprocess.run([product.build / "examples" / example], capture_output=True, text=True,
                          check=True, timeout=TIMEOUT_S).stdout


def overheads_pct(output):
    return [float(x) for x in re.findall(r"overhead ([\d.]+)%", output)]


@pytest.mark.parametrize("example", ["sample_by_size", "keep_by_priority", "sample_lock_waits"])
def test_estimates_are_near_the_truth(product, example):
    rows = re.findall(r"estimated ([\d.]+) \w+, truly ([\d.]+)", output_of(product, example))
    assert len(rows) == 2
    for estimate, truth in rows:
        assert float(estimate) == pytest.approx(float(truth), rel=0.06)


def test_the_lock_sampler_holds_its_target(product):
    [overhead_pct] = overheads_pct(output_of(product, "sample_lock_waits"))
    assert 0.25 <= overhead_pct <= 0.625


def test_the_interval_follows_the_load(product):
    seconds = overheads_pct(output_of(product, "control_interval"))
    assert seconds[0] > 5 and seconds[4] > 5
    assert seconds[1:4] + seconds[5:] == pytest.approx([1] * 6, rel=0.1)


def test_top_stacks(product):
    assert output_of(product, "top_stacks").splitlines() == [
        "overall: [main,physics] 3", "worker-1: [main,physics] 2", "worker-2: [main,physics] 1",
        "worker-3: none"]
