"""For tests that need root's rights, or a second user."""
import os
import subprocess
import sys

from product import TIMEOUT_S, find_program


def as_root(test):
    """For any other user, the test runs as the root of a user namespace."""
    def in_namespace(request, tmp_path):
        done = subprocess.run(
            [find_program("unshare"), "--map-auto", "--map-root-user", sys.executable, "-m",
             "pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path}/root",
             f"{request.path}::{test.__name__}"], capture_output=True, text=True, timeout=TIMEOUT_S)
        assert done.returncode == 0, (
            f"{done.stdout}{done.stderr}This test needs root, or else the package uidmap and a "
            "range for this user in /etc/subuid and /etc/subgid.")
    return test if os.geteuid() == 0 else in_namespace
