"""Each planted stall is logged once, with both its sides, and reaches every output."""
import datetime
import json
import subprocess

import pytest

from product import wait_until

ZONE = datetime.timezone(datetime.timedelta(hours=9))


def planted(product, *arguments, **settings):
    path, done = product.run(product.host("truth_stalls"), *arguments, **settings)
    return path, [json.loads(line) for line in done.stdout.splitlines()]


def start_planting(product, *arguments):
    """Returns the host, which stays, once its stalls are over."""
    host = product.start(product.host("truth_stalls"), *arguments, "stay", text=True,
                         env=product.environment(preload=True), stdout=subprocess.PIPE)
    return host, [json.loads(host.stdout.readline()) for _ in range(arguments[1])]


def entry_for(truth, stalls):
    middle_ns = truth["start_unix_ns"] + truth["length_ns"] / 2
    [stall] = [x for x in stalls if 0 <= middle_ns - x["start_unix_ns"] <= x["length_ns"]]
    return stall


def assert_logged(truths, stalls):
    """A stall begins with its first victim, whom a busy machine may keep from coming at once."""
    assert stalls == sorted(stalls, key=lambda stall: -stall["start_unix_ns"])
    errors = []
    for truth in truths:
        stall = entry_for(truth, stalls)
        assert truth["holder"] in stall["holder_stack"] and "serve_request" in stall["waiter_stack"]
        assert 1 <= stall["waiters"] <= 4 and stall["wait_ns"] >= stall["length_ns"]
        errors.append(abs(stall["length_ns"] / truth["length_ns"] - 1))
    assert sorted(errors)[len(errors) * 3 // 4] < 0.1


@pytest.mark.parametrize("kind, target_pct", [("mutex", 1), ("mutex", 0.1), ("rwlock", 1),
                                              ("semaphore", 1), ("shared", 1)])
def test_each_stall_is_logged_once_with_both_sides(product, kind, target_pct):
    path, truths = planted(product, kind, 8, 120, 300, target_overhead=target_pct, observe="off")
    stalls = product.report(path)["stalls"]
    assert_logged(truths, stalls)
    stall = entry_for(truths[0], stalls)
    assert (stall["holder"]["labels"], stall["holder"]["trace_id"]) == ({"side": "holder"}, "job-7")
    assert (stall["waiter"]["labels"], stall["waiter"]["trace_id"]) == ({"side": "victim"},
                                                                        "request-1")
    assert (stall["holder"]["pid"] != stall["waiter"]["pid"]) == (kind == "shared")


def test_the_log_outlasts_kill_9(product):
    host, truths = start_planting(product, "mutex", 4, 120, 200)
    host.kill()
    host.wait()
    assert_logged(truths, product.report(product.snapshot(host.pid))["stalls"])


def test_the_observer_says_what_the_holder_was_writing(product):
    path, truths = planted(product, "pipe", 2, 400, 400)
    cause = entry_for(truths[1], product.report(path)["stalls"])["cause"]
    assert (cause["state"], cause["call"], cause["file"]) == (
        "io", "write", str(product.scratch / "journal"))
    text = " ".join(product.call("report", path).stdout.split())
    assert all(words in text for words in ("rebuild_index held", "reload_config held", "write on"))


def test_a_full_log_keeps_the_latest_and_the_worst_and_counts_the_rest(product):
    path, done = product.run(product.host("truth_stalls"), "crowd", 0, 0, 0, stall_threshold="10ms",
                             observe="off")
    report = product.report(path)
    stalls, total = report["stalls"], int(done.stdout)
    assert 200 <= len(stalls) < total and not report["stall_log"]["is_whole"]
    assert len(stalls) + report["stall_log"]["dropped"] >= 0.95 * total
    assert "first_and_worst" in stalls[-1]["holder_stack"]
    assert "last_of_all" in stalls[0]["holder_stack"]
    assert "The log was full" in product.call("report", path, "--stalls").stdout


def local(unix_ns, form):
    return datetime.datetime.fromtimestamp(unix_ns / 1e9, ZONE).strftime(form)


def test_times_are_read_as_people_type_them(product):
    path, truths = planted(product, "mutex", 2, 150, 150, observe="off")

    def listed(*options, status=0):
        done = product.call("report", path, "--stalls", *options, status=status,
                            env={**product.environment(), "TZ": "JST-9"})
        return " ".join((done.stdout + done.stderr).split())

    first_ns, second_ns = (truth["start_unix_ns"] for truth in truths)
    for form in "%H:%M", "%H:%M:%S", "%I:%M %p", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S%z", "%F":
        text = listed("--since", local(first_ns, form), "--until", local(second_ns + 10**8, form))
        assert "rebuild_index held" in text and "reload_config held" in text, form
    for age in "5m", "10 minutes ago", "1 hour ago", "yesterday":
        assert "reload_config held" in listed("--since", age), age
    text = listed("--since", local(second_ns + 10**8, "%H:%M:%S.%f"))
    assert "reload_config held" in text and "rebuild_index" not in text

    quiet = ["--until", local(first_ns - 5 * 10**7, "%H:%M:%S.%f")]
    assert "no lock stall over 50 ms" in listed(*quiet)
    text = listed("--since", "2 hours ago", *quiet)
    assert "no lock stall" not in text and "does not cover" in text
    assert "is not a time" in listed("--since", "25:00", status=2)


def test_a_policy_that_times_few_waits_rules_nothing_out(product):
    path, _ = planted(product, "mutex", 0, 1, 1, sampler="fixed")
    text = product.call("report", path, "--stalls").stdout
    assert "no lock stall" not in text and "may be missing" in text


def test_the_trace_has_a_slice_for_each_side_and_arrows_inside_them(product):
    path, truths = planted(product, "mutex", 2, 150, 150)
    events = json.loads(product.call("report", path, "--format", "trace").stdout)["traceEvents"]
    slices = [x for x in events if x["ph"] == "X"]
    held = [x for x in slices if x["name"].startswith("holds ")]
    assert len(held) == len(truths)
    assert all(truth["holder"] in x["args"]["holder_stack"] for x, truth in zip(held, truths))
    arrows = [x for x in events if x["ph"] in "sf"]
    assert len(arrows) >= 2 * len(held)
    for end in arrows:
        assert any(x["tid"] == end["tid"] and 0 <= end["ts"] - x["ts"] <= x["dur"] for x in slices)


def test_the_page_draws_lanes_and_a_click_gives_both_stacks(product, page):
    page.open("report", planted(product, "mutex", 2, 150, 300)[0])
    assert len(page.texts("#stall-lanes .names > *")) == 5
    assert "reload_config held" in page.text("#stall-details p")
    page.find(".mark.holds").click()
    holder, *_, victim = page.texts("#stall-details pre")
    assert holder.startswith("rebuild_index") and "serve_request serve" in victim
    page.resize(400)
    wait_until(lambda: not page.overflows_sideways(), "the charts to be drawn again")


def test_top_shows_the_latest(product):
    host, _ = start_planting(product, "mutex", 2, 120, 120)
    text = product.call("top", host.pid, "--iterations", 1, "--interval", 0.3).stdout
    assert "latest stall:" in text and "reload_config held" in text


def test_the_agent_logs_each_once_and_the_fleet_keeps_them(product, fleet):
    fleet.init()
    agent = fleet.shipping_agent()
    _, truths = start_planting(product, "mutex", 4, 120, 200)

    def lines():
        return [json.loads(x) for x in agent.log.splitlines() if x.startswith('{"event":"stall"')]

    wait_until(lambda: sum(x["holder"] is not None for x in lines()) >= 4, "the lines")
    agent.await_sent()
    assert_logged(truths, sorted(lines(), key=lambda stall: -stall["start_unix_ns"]))
    stalls = fleet.report("--service", "shop")["stalls"]
    assert_logged(truths, stalls)
    assert entry_for(truths[0], stalls)["holder"]["trace_id"] == "job-7"
