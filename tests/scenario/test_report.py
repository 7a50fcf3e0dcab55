"""What `lockprof report` says of a profile whose content is known: see shop_profile.c."""
import os
import pty
import subprocess
import unicodedata

import pytest

from pprof_files import SHOP, contention_profile

MS = 1_000_000
VIEWS = ["lock", "stack", "thread", "label"]


def text_of(product, *arguments):
    """The report, with its wrapping undone."""
    return " ".join(product.call("report", *arguments).stdout.split())


def columns(line):
    return sum(2 if unicodedata.east_asian_width(x) in "WF" else 1 for x in line)


def test_the_text_leads_with_the_deadlock_then_the_lock_and_its_cause(product):
    text = text_of(product, SHOP)
    assert text.startswith("DEADLOCK")
    in_order = [
        "web-1 (101) has waited 500 ms for carts[3].mutex in add_item (shop.c:31), held by batch",
        "< serve (shop.c:20) < main (shop.c:9)",
        "batch (103) has waited 400 ms for stock",
        "web-2 (102) has waited 700 ms",
        "carts[3].mutex: 1.00 s ±13% of waiting (91% of all that ended), mostly because of reprice",
        "4 instances, the hottest with 75% of the wait",
        "90% 900 ms ±20% reprice < main taken at shop.c:51, released at shop.c:58",
        "10% 100 ms ±20% [wake-up]",
        "Who waited: 70% 700 ms ±17% add_item (shop.c:31) < serve < main",
        "query=checkout thread=mine, trace 4bf92f35",
        "stock 100 ms",
        "carts[3].mutex 1.00 s ±13% 1.02 s 500 ±13% 510 yes",
        "Note: libpay.so has no symbols.",
        "overhead 1.0% (target 1.5%; fast path 0.10%)",
    ]
    positions = [text.index(x) for x in in_order]
    assert positions == sorted(positions)
    assert "jobs.ready" not in text
    assert "jobs.ready condition 1.50 s ±20% 9 next_job" in text_of(product, SHOP, "--idle")


def test_a_command_of_several_lines_is_shown_on_one(product):
    profile, _ = product.run("sh", "-c", "true &&\r\n\t  true\n")
    assert product.call("report", profile).stdout.startswith("Profile of sh -c true && true\n")


def test_what_a_program_links_and_lockprof_cannot_see_is_said(product):
    source = product.scratch / "team.c"
    source.write_text("int main(void) {\n#pragma omp parallel\n{ volatile int x = 0; (void)x; }\n}")
    for flags, is_blind in (["-fopenmp"], True), ([], False):
        subprocess.run(["gcc", *flags, source, "-o", product.scratch / "team"], check=True)
        profile, run = product.run("./team")
        assert ("libgomp" in run.stderr) == ("libgomp" in text_of(product, profile)) == is_blind


def test_a_filter_is_named_and_shares_stay_of_the_whole(product):
    text = text_of(product, SHOP, "--thread", "web-1")
    assert "Filtered by --thread web-1" in text
    assert "(55% of all that ended), mostly because of code that the filter leaves out" in text
    assert "60% 600 ms ±20% add_item" in text
    assert "(91% of all that ended), mostly because of reprice" in text_of(
        product, SHOP, "--lock", "carts")
    assert "web-1 (101) 680 ms ±17% 62%" in text_of(product, SHOP, "--thread=web-1", "--by=thread")
    assert "Waited 600 ms ±20% (55%)" in text_of(product, SHOP, "--thread=web-1", "--by=stack")
    report = product.report(SHOP, "--thread", "web-1")
    assert report["filter"] == "--thread web-1"
    assert report["left_out"] == {"wait_ns": 420 * MS, "blame_ns": 1000 * MS}
    assert report["locks"][0]["left_out"] == {"wait_ns": 400 * MS, "blame_ns": 1000 * MS}
    folded = product.call("report", SHOP, "--thread", "web-1", "--format", "folded")
    assert "filtered by --thread web-1, which leaves out 420 ms" in folded.stderr


def test_the_user_can_overrule_a_group(product):
    report = product.report(SHOP, "--as-lock", "jobs.ready", "--as-idle", "stock", "--idle")
    assert [(x["name"], x["wait_ns"]["value"]) for x in report["locks"]] == [
        ("jobs.ready", 1500 * MS), ("carts[3].mutex", 1000 * MS)]
    assert [(x["name"], x["group"], x["idle_ns"]["value"]) for x in report["idle_locks"]] == [
        ("stock", "idle", 100 * MS)]
    assert report["totals"]["wait_ns"]["value"] == 2500 * MS


def test_a_stall_without_a_cycle_is_not_called_a_deadlock(product):
    assert text_of(product, SHOP, "--thread", "web").startswith("STALLED: 2 threads")


def test_the_other_views(product):
    assert "web-1 (101) 680 ms ±17% 62% 140 add_item" in text_of(product, SHOP, "--by", "thread")
    assert "query=checkout 600 ms ±20% 55% 100 900 ms" in text_of(product, SHOP, "--by", "LABEL")
    assert ("Waited 700 ms ±17% (64%) on carts[3].mutex add_item (shop.c:31) serve (shop.c:20)"
            in text_of(product, SHOP, "--by", "stack"))


@pytest.mark.parametrize("view", VIEWS)
def test_a_large_profile_gives_a_short_report(product, view):
    subprocess.run([product.build / "bench/make_profile", product.scratch / "big", "2000"],
                   check=True)
    lines = product.call("report", "big", "--by", view).stdout.splitlines()
    assert max(map(columns, lines)) <= 100
    assert len(lines) <= (70 if view == "stack" else 30)


@pytest.mark.parametrize("view", VIEWS)
def test_json_has_the_fixed_keys_in_every_view(product, view):
    report = product.report(SHOP, "--by", view)
    assert report["version"] == 1 and report["duration_ns"] == 2000 * MS
    assert report["profiler"].items() >= {"sampler": "hybrid", "target_overhead_pct": 1.5,
                                          "overhead_pct": 1, "samples": 100}.items()
    cart, stock = report["locks"]
    assert (cart["name"], stock["name"]) == ("carts[3].mutex", "stock")
    assert cart["hold_ns"] == {"value": 500 * MS, "error": 97_998_200}
    assert [cart[x]["value"] for x in ("acquisitions", "contentions", "wait_ns")] == [
        5000, 500, 1000 * MS]
    assert [(x["stack"], x["wait_ns"]["value"]) for x in cart["waiters"]] == [
        (["main", "serve", "add_item", "std::mutex::lock()"], 700 * MS),
        (["main", "serve", "count_items"], 300 * MS)]
    holders = cart["holders"]
    assert [(x["stack"], x["blame_ns"]["value"], x["hold_ns"]["value"]) for x in holders] == [
        (["main", "reprice", "std::mutex::unlock()"], 900 * MS, 500 * MS),
        (["[wake-up]"], 100 * MS, 0)]
    assert [(x["name"], x["tid"], x["wait_ns"]["value"], x["top_stack"][-1])
            for x in report["threads"]] == [("web-1", 101, 680 * MS, "std::mutex::lock()"),
                                            ("web-2", 102, 400 * MS, "count_items"),
                                            ("batch", 103, 20 * MS, "restock")]


def test_json_has_the_details(product):
    report = product.report(SHOP)
    cart, stock = report["locks"]
    assert cart["exact"] == {"contentions": 510, "wait_ns": 1020 * MS} and stock["exact"] is None
    assert cart["hottest_instance"] == {"address": "0x7f0012345678", "wait_ns": 750 * MS}
    assert (cart["timeouts"]["value"], cart["failed_tries"]["value"]) == (3, 7)
    assert cart["holders"][0]["acquired_at"] == {"function": "reprice", "file": "src/shop.c",
                                                 "line": 51}
    assert cart["wait_histogram"]["p50_ns"] == pytest.approx(MS, rel=0.1)
    assert cart["wait_histogram"]["p99_ns"] == pytest.approx(6 * MS, rel=0.1)
    assert cart["timeline"] == {"wait_ns": [200 * MS, 800 * MS], "rate_pct": [40, 20]}
    assert cart["exemplars"][0]["trace_id"] == "4bf92f35"
    assert [stock[x]["wait_ns"]["value"] for x in ("read", "write")] == [80 * MS, 20 * MS]
    assert report["profiler"]["timeline"]["overhead_pct"] == [1.5, 0.5]
    assert [(x["thread"]["tid"], x["owner"]["tid"], x["deadlock"])
            for x in report["live_waits"]] == [
        (101, 103, True), (103, 101, True), (102, 103, False)]
    labels = {x["name"]: (x["wait_ns"]["value"], x["blame_ns"]["value"]) for x in report["labels"]}
    assert labels["query=checkout"] == (600 * MS, 900 * MS)
    assert labels["query=browse"] == (400 * MS, 0)
    assert len(product.report(SHOP, "--top", 1)["locks"]) == 1


@pytest.mark.parametrize("filters, wait_ms", [
    (["--lock", "carts[3]"], 1000),
    (["--lock", "^stock$", "--lock", "c*mutex"], 1100),
    (["--thread", "102"], 400),
    (["--thread", "web", "--lock", "stock"], 80),
    (["--frame", "add_item"], 700),
    (["--frame", "shop.c"], 1100),
    (["--label", "query=browse"], 400),
])
def test_filters(product, filters, wait_ms):
    assert product.report(SHOP, *filters)["totals"]["wait_ns"]["value"] == wait_ms * MS


def test_folded_output(product):
    def folded(*options):
        return product.call("report", SHOP, "--format", "folded", *options).stdout

    assert folded("--top", 1) == "main;serve;add_item;std::mutex::lock() 700000000\n"
    assert folded("--metric", "blame") == ("main;reprice;std::mutex::unlock() 900000000\n"
                                           "[wake-up] 100000000\n")
    assert folded("--metric", "hold") == "main;reprice;std::mutex::unlock() 500000000\n"
    assert folded("--idle") == "main;next_job 1500000000\n"


@pytest.mark.parametrize("name", [b"#</script>|a;b\x1b[31m\xff\n\0\"\\ 12", "锁".encode() * 300,
                                  b"%s%n (<[ " * 50], ids=["markup", "wide", "brackets"])
def test_hostile_names_stay_text(product, name):
    (product.scratch / "p").write_bytes(contention_profile(name, depth=2))
    for view in VIEWS:
        text = product.call("report", "p", "--by", view).stdout
        assert all(x.isprintable() and columns(x) <= 100 for x in text.split("\n"))
        assert "\ufffd" not in text
    shown = name.decode(errors="backslashreplace")
    shown = "".join(x if x.isprintable() else f"\\x{ord(x):02x}" for x in shown)
    report = product.report("p")
    assert report["locks"][0]["name"] == report["threads"][0]["name"] == shown
    assert report["top_stack"] == [shown, shown]
    product.call("report", "p", "--format", "folded", "-o", "folded")
    again = product.report("folded")["stacks"]
    assert [(len(x["stack"]), x["wait_ns"]["value"]) for x in again] == [(2, 5)]
    assert "</script>|" not in product.call("report", "p", "--format", "html").stdout


@pytest.mark.parametrize("no_color, coloured", [("", True), ("1", False)])
def test_colour_only_on_a_terminal_that_wants_it(product, no_color, coloured):
    ours, theirs = pty.openpty()
    product.start(product.command, "report", SHOP, stdout=theirs,
                  env={"TERM": "xterm", "NO_COLOR": no_color})
    start = b""
    while b"DEADLOCK" not in start:
        start += os.read(ours, 4096)
    product.stop_all()
    os.close(ours)
    os.close(theirs)
    assert (b"\x1b[" in start) == coloured


@pytest.mark.parametrize("arguments, cause", [
    ([], "name a profile"),
    ([SHOP, "--by", "colour"], "lock|stack|thread|label"),
    ([SHOP, "--format", "xml"], "text|json|folded|html"),
    ([SHOP, "--top", "-1"], "1 or more"),
    ([SHOP, "--metric", "hold"], "--format folded"),
    ([SHOP, "--lock", "absent"], "matches the filters"),
])
def test_misuse_gets_one_line(product, arguments, cause):
    done = product.call("report", *arguments, status=2)
    assert cause in done.stderr and done.stderr.count("\n") == 1 and not done.stdout
