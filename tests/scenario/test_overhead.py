"""The overhead that the real shim reports follows the target that it is given."""
import pytest


@pytest.mark.parametrize("target_pct", [0.5, 4])
def test_a_busy_program_spends_its_budget_and_no_more(product, target_pct):
    """Capturing every call would cost it far more than either target."""
    path, _ = product.run(product.host("truth_totals"), "rare_holds", 2, target_overhead=target_pct)
    profiler = product.report(path)["profiler"]
    assert profiler["target_overhead_pct"] == target_pct
    sampling_pct = profiler["overhead_pct"] - profiler["fast_path_pct"]
    # Sampling gets what the fast path leaves, and at least a quarter.
    left_pct = max(target_pct - profiler["fast_path_pct"], target_pct / 4)
    assert 0.35 * left_pct <= sampling_pct
    assert sampling_pct <= 2 * left_pct + target_pct / 4  # With the burst at the start.
