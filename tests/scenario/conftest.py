"""Fixtures for tests that run real processes. LOCKPROF_TEST_BUILD names the build directory."""
import os
import shutil
import tempfile

import pytest

from product import Product


@pytest.fixture
def product(tmp_path):
    """The built product, with a runtime directory of its own and a scratch directory."""
    runtime_dir = tempfile.mkdtemp(prefix="test-", dir="/dev/shm")
    built = Product(os.environ.get("LOCKPROF_TEST_BUILD", "build"), runtime_dir, tmp_path)
    yield built
    built.stop_all()
    shutil.rmtree(runtime_dir, ignore_errors=True)
