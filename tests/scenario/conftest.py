"""Fixtures for tests that run real processes. LOCKPROF_TEST_BUILD names the build directory."""
import os
import shutil
import tempfile

import pytest

pytest.register_assert_rewrite("agreement", "fleet_support", "hazard_host")

from agreement import check_agreement  # noqa: E402
from fleet_support import clickhouse_pair, fleet  # noqa: E402, F401
from hazard_host import AARCH64_BUILD, GLIBC_BUILD, MODES, HazardHost  # noqa: E402
from html_page import driver, page, shop  # noqa: E402, F401
from product import Product  # noqa: E402


@pytest.fixture
def product(tmp_path):
    """The built product, with a runtime directory of its own and a scratch directory.

    Every profile that a test leaves is checked for agreement.
    """
    runtime_dir = tempfile.mkdtemp(prefix="test-", dir="/dev/shm")
    built = Product(os.environ.get("LOCKPROF_TEST_BUILD", "build"), runtime_dir, tmp_path)
    yield built
    built.stop_all()
    shutil.rmtree(runtime_dir, ignore_errors=True)
    if AARCH64_BUILD or GLIBC_BUILD:  # these repeat tests with the same command
        return
    for path in sorted(tmp_path.rglob("*.pb.gz")):
        if path.is_file():
            check_agreement(built.build / "bin/lockprof", path, built.closings.get(path))


@pytest.fixture
def host(product):
    """The program that holds the hazard scenarios."""
    return HazardHost(product)


@pytest.fixture(params=MODES)
def mode(request):
    """The settings under which every hazard is tried."""
    return MODES[request.param]
