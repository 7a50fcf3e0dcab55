"""compare --load, on a real server with a load of its own."""
import json
import os
import signal
import subprocess
import sys

import pytest

from product import SOURCE, wait_until

SHOP = f"{sys.executable} -S {SOURCE}/tests/hosts/python/shop.py"
LOAD = ["--load", f"{SHOP} load 0.3", "--ready", f"{SHOP} load 0.01", "--warm-up", 0.1,
        "--work-pattern", r"served (\d+)", "--latency-pattern", r"([\d.]+) ms"]
STRAY = "setsid sleep 300 & echo $! $$ >> pids; "


def assert_all_ended(product):
    for pid in (product.scratch / "pids").read_text().split():
        assert not os.path.exists(f"/proc/{pid}")
    assert not [x for x in product.runtime_dir.iterdir() if "board" not in x.name]


def test_a_fix_is_proved_by_throughput_latency_and_wait(product):
    done = product.call("compare", *LOAD, "--format=json", "--max-seconds=60",
                        f"{STRAY} {SHOP} serve 0.008", f"{SHOP} serve 0.0005")
    result = json.loads(done.stdout)
    assert (result["verdict"], result["locks"][0]["name"]) == ("better", "stock_lock")
    assert result["throughput"]["low_pct"] > 50 and result["latency"]["high_pct"] < -30
    assert result["before"]["duration_ns"] / result["before"]["runs"] < 1e9
    assert_all_ended(product)


@pytest.mark.parametrize("server, options, words", [
    ("echo no such zone; exit 3", [], ["no such zone", "the server", "exit status 3"]),
    ("echo waiting; sleep 300", ["--max-seconds=1.5"], ["waiting", "--ready never succeeded"]),
    (f"{SHOP} serve 0", ["--load=echo refused; false"], ["refused", "the load", "status 1"]),
    (f"{SHOP} serve 0", ["--load=kill -9 $(cut -d' ' -f2 pids); sleep 5"], ["signal 9"])])
def test_a_failure_has_its_cause_and_its_last_lines(product, server, options, words):
    done = product.call("compare", *LOAD, *options, STRAY + server, STRAY + server, status=2)
    assert all(x in done.stderr for x in words), done.stderr
    assert_all_ended(product)


def test_ctrl_c_ends_all_that_the_server_started(product):
    server = f"{STRAY} {SHOP} serve 0"
    comparing = product.start(product.command, "compare", "--load=touch loading; sleep 300",
                              "--warm-up=0", server, server, stderr=subprocess.PIPE, text=True)
    wait_until(lambda: all((product.scratch / x).exists() for x in ("loading", "shop.sock")), "it")
    comparing.send_signal(signal.SIGINT)
    assert "interrupted" in comparing.communicate()[1]
    assert_all_ended(product)


def test_options_of_a_server_need_a_load(product):
    assert "--load" in product.call("compare", "--ready=true", "a", "b", status=2).stderr
