"""One total, which is the lock part of thread time, whoever counted the wait."""
import re
import subprocess

import pytest

from agreement import unwrapped
from product import SOURCE


def compile_bypass(product, name, *flags):
    subprocess.run(["cc", "-O2", "-g", "-D_GNU_SOURCE", "-pthread", "-o", product.scratch / name,
                    SOURCE / "tests/hosts/bypass.c", *flags], check=True)
    return product.scratch / name


@pytest.mark.parametrize("way", ["lookup", "deepbind", "constructor"])
def test_a_wait_that_passes_the_shim_by_is_counted_once(product, way):
    library = compile_bypass(product, "libearly.so", "-DIN_CONSTRUCTOR", "-shared", "-fPIC")
    linked = ["-Wl,--no-as-needed", library] if way == "constructor" else []
    arguments = {"lookup": ["lookup"], "deepbind": ["deepbind", library]}.get(way, ["none"])
    path, done = product.run(compile_bypass(product, "host", *linked), *arguments,
                             target_overhead="20%")
    report = product.report(path)
    assert report["finding"]["lock"] == "ledger_lock"
    assert report["finding"]["culprit"]["function"] == "post_entries"
    assert report["thread_time"]["lock_wait_ns"]["value"] == pytest.approx(int(done.stdout), 0.15)


def test_thread_time_of_part_of_a_merge_is_not_set_beside_the_total(product):
    load = [product.host("tunable_load"), "sleep", 1, 3, 100, 2000]
    observed, unobserved = (product.run(*load, observe=x)[0] for x in ("auto", "off"))
    assert product.report(observed)["thread_time"]
    both = product.report(observed, unobserved)
    assert both["thread_time"] is None and both["observer"]["thread_time"]["lock_wait_ns"]["value"]
    assert "Thread time" not in product.call("report", observed, unobserved).stdout


def test_the_first_screen_gives_a_wait_once(product, shop):
    opening = product.call("report", shop("observed")).stdout.partition("Who made")[0]
    assert opening.splitlines()[1].startswith("cart_lock: 6.00 s")
    assert opening.count("6.00 s") == 1 and "4.50 s" not in opening
    assert "75% of its wait is because flush_log holds log_lock" in unwrapped(opening)


def test_top_names_what_the_report_names(product):
    host = product.start(product.host("tunable_load"), "sleep", 100, 3, 100, 20000,
                         env=product.environment(preload=True))
    product.call("snapshot", host.pid, "--seconds=1", "-o", "live.pb.gz")
    screen = product.call("top", host.pid, "--iterations=2").stdout
    verdict = r"(\S+): [^:]* of waiting \(100% of all\), mostly because of (\S+ \(\S+\))"
    [reported] = re.findall(verdict, unwrapped(product.call("report", "live.pb.gz").stdout))
    assert re.findall(verdict, unwrapped(screen))[-1] == reported
    assert reported[0] == "locks[0]"


def test_from_outside_the_culprit_is_the_function_that_took_the_lock(product):
    host = product.start(product.build / "examples/session_store", 600)
    product.call("snapshot", host.pid, "--seconds=2", "--set=target_overhead=10%", "-o", "seen")
    report = product.report("seen")
    assert "verify_token" in [x["stack"][-1] for x in report["locks"][0]["holders"]]
    assert report["finding"]["culprit"]["function"] == "expire_sessions"
