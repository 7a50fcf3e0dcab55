"""The HTML report and diff in Chromium. tests/fixtures/shop_profile.c has the shop's figures."""
import json
import re

import pytest
from selenium.webdriver import Keys

from product import duration_in, lock_named, wait_until

AWKWARD = b"</script><!--<script><img src=x onerror=alert(1)>\"'&amp;\\\x1b[31m\xff\xc3\xa9"
AWKWARD_SHOWN = "</script><!--<script><img src=x onerror=alert(1)>\"'&amp;\\\\x1b[31m\\xffé"


@pytest.fixture
def report(page, shop):
    page.open("report", shop("before"))
    return page


def to_three_figures(value):
    return pytest.approx(value, rel=0.0051)


def test_lead_names_the_lock_and_the_code(report):
    assert report.text("h1") == ("cart_lock: 6.00 s ±2.8% of waiting (71% of all), "
                                 "mostly because of expire_carts (shop.c:11)")
    assert report.text("#explanation") == (
        "Threads waited 8.50 s ±2.1% for locks in 10.0 s: 85% of one thread's time.")
    assert report.texts(".figure") == ["8.50 s ±2.1%", "0.85", "17.0k ±2.1%", "0.65% target 1.0%"]
    assert report.texts("#notes li") == ["The shop was shut at noon."]
    assert report.texts("#in-progress-section") == []
    report.click("footer", "Charts are drawn by Chart.js, under the MIT licence")
    assert "Permission is hereby granted" in report.text("footer pre")


def test_table_agrees_with_the_json_report(page, shop, product):
    profile = shop("before")
    page.open("report", profile)
    page.click("#locks", "Show more (12 left)")
    locks = product.report(profile)["locks"]
    assert page.texts("#locks .lock") == [lock["name"] for lock in locks]
    for title, key in [("Wait", "wait_ns"), ("Hold", "hold_ns")]:
        for cell, lock in zip(page.column("#locks", title), locks, strict=True):
            value, error = lock[key]["value"], lock[key]["error"]
            assert duration_in(cell) == to_three_figures(value)
            assert cell.endswith(f"±{100 * error / value:.1f}%")


def test_table_sorts_and_finds(report):
    report.click("#locks", "Lock")
    assert report.texts("#locks .lock")[:3] == ["cart_lock", "log_lock", "old_lock"]
    report.press(Keys.ENTER)
    assert report.texts("#locks .lock")[:2] == ["stock_lock", "shard_13"]
    assert report.texts("#locks [aria-sort=descending]") == ["Lock"]
    report.click("#locks", "Hold")
    assert report.column("#locks", "Hold")[0].startswith("900 ms")
    report.find("#lock-search").send_keys("D_1")
    assert sorted(report.texts("#locks .lock")) == [f"shard_1{n}" for n in range(4)]
    report.press("x")
    assert report.text("#locks") == "No lock has that in its name."


def test_choosing_a_lock_narrows_the_page(report):
    report.click("#locks", "stock_lock")
    assert report.text("#flame-status").startswith("stock_lock 1.00 s ±4.0% of blame")
    assert report.texts("#holders li") == ["shop::Stock<>::refill shop.c:12 1.00 s ±4.0% 100%"]
    assert report.texts("#waiters code") == ["reserve"]
    assert report.column("#slowest", "Thread") == ["admin (13) route=/pay trace 4bf92f35"]
    assert report.text("#heatmap [aria-selected=true]") == "stock_lock"
    assert report.texts("#sampler figcaption")[2] == "Sampling rate of stock_lock"
    report.press(Keys.SPACE)
    assert report.text("#flame-status").startswith("all locks 8.50 s")

    report.choose("#filter-lock", "shard_13")
    assert report.text("#heatmap [aria-selected=true]") == "shard_13"
    report.choose("#filter-lock", "jobs")
    assert report.text("#flame-status").startswith("jobs 9.00 s ±4.0% of sleep")


def test_flame_graph_filters(report):
    report.click("#flame-metric", "Hold")
    assert duration_in(report.text("#flame-status")) == 6e9
    report.click("#flame-metric", "Wait")
    for menu, choice, wait_s in [("thread", "web (all 2)", 6.74), ("label", "route=/shop", 2.74),
                                 ("thread", "web (12)", 2), ("thread", "All threads", 3.5),
                                 ("lock", "old_lock", 0.76)]:
        report.choose(f"#filter-{menu}", choice)
        assert duration_in(report.text("#flame-status")) == to_three_figures(wait_s * 1e9)
    report.choose("#filter-label", "route=/pay")
    assert report.text("#flame") == "These filters leave no wait time."


def test_flame_graph_by_pointer(report):
    report.click("#flame-metric", "Wait")
    report.point_at_flame(0.6, 3).perform()
    assert report.text("#tooltip") == "browse 2.00 s ±3.1% of wait, 24% of the graph"
    assert report.flame_colour(0.99, 3)[3] == 0
    report.point_at_flame(0.6, 3).click().perform()
    report.point_at_flame(0.99, 4).perform()
    assert report.text("#tooltip code") == "cart_count"
    report.click("#flame-controls", "Reset zoom")
    report.find("#flame-invert").click()
    report.point_at_flame(0.75, 2).perform()
    assert report.text("#tooltip code") == "std::mutex::lock()"


def test_flame_graph_by_keyboard(report):
    def after(*keys):
        report.press(*keys)
        return report.text("#flame-status code")

    report.focus("#flame-canvas")
    assert after(Keys.DOWN, Keys.DOWN) == "tidy"
    assert report.find(".ring").is_displayed()
    assert after(Keys.RIGHT) == "[wake-up]"
    assert report.text("#announcer") == (
        "[wake-up], level 2, 500 ms ±4.0% of blame, 5.9% of the graph")
    assert after(Keys.RIGHT, Keys.UP, Keys.ENTER) == "stock_lock"
    assert report.find(".ring").size["width"] == report.find("#flame-canvas").size["width"]
    assert after(Keys.RIGHT * 4) == "shard_01", "frames too narrow to draw can be reached"
    assert after(Keys.ESCAPE) == "all locks"

    report.press("/", "SERVE")
    assert report.text("#flame-matches") == "20% matches"
    assert report.flame_colour(0.75, 2)[3] == 255 > report.flame_colour(0.1, 2)[3]
    assert after(Keys.ENTER, Keys.UP) == "stock_lock"
    report.press("/", Keys.END, "x")
    assert report.text("#flame-matches") == "No match"


def test_tab_reaches_every_part_and_each_has_a_name(report):
    stops = []
    while not stops or stops[-1].tag_name != "body":
        report.press(Keys.TAB)
        stops.append(report.driver.switch_to.active_element)
        assert len(stops) < 80
    assert all(stop.accessible_name for stop in stops[:-1])
    tags = [stop.tag_name for stop in stops]
    assert [tags.count(tag) for tag in ("canvas", "select", "td")] == [6, 3, 1]


def test_histograms(report):
    report.click("#locks", "cart_lock")
    p50, p99, longest = map(duration_in, report.texts("#wait-histogram dd"))
    assert 393e3 <= p50 <= 459e3 and 1.3e6 <= p99 <= longest == 1.84e6
    report.focus("#hold-histogram canvas")
    report.press(Keys.RIGHT * 10)
    assert report.text("#announcer") == "5.12 us to 6.14 us: 20.0k holds, 13%"


def test_heatmap(report):
    assert report.texts("#heatmap th")[-1] == "8 other locks"
    report.focus("#heatmap td")
    report.press(Keys.DOWN, Keys.RIGHT)
    assert report.text("#tooltip") == (
        "stock_lock 250 ms to 500 ms: 22.5 ms of wait, 0.09 threads waiting")
    report.press(Keys.ENTER, Keys.END, Keys.UP)
    assert report.texts(".scope")[0] == "stock_lock"
    assert report.text("#tooltip").startswith("cart_lock 9.75 s to 10.0 s: 135 ms")


def test_sampler_charts(report):
    report.focus("#sampler canvas")
    for first, last in [("2.0%", "0.50%"), ("8", "2"), ("80%", "20%")]:
        report.press(Keys.HOME)
        assert report.text("#announcer") == f"0 to 250 ms: {first}"
        report.press(Keys.END, Keys.TAB)
        assert report.text("#announcer") == f"9.75 s to 10.0 s: {last}"


def test_theme_follows_the_system_and_the_button(report):
    def is_dark():
        css = report.find("body").value_of_css_property("background-color")
        background_dark = int(re.search(r"\d+", css).group()) < 128
        assert background_dark == (max(report.flame_colour(0.5, 0)[:3]) < 128)
        return background_dark

    assert not is_dark()
    report.prefer_theme("dark")
    wait_until(lambda: report.texts("#theme[aria-pressed=true]"), "the dark theme")
    assert is_dark()
    report.find("#theme").click()
    assert not is_dark()


def test_profiles_without_contention(page, shop, product):
    page.open("report", product.run("true")[0])
    assert page.text("h1").startswith(("The program never used a", "No "))
    assert page.texts(".figure, #locks-section, #details") == []

    page.open("report", shop("quiet"))
    assert page.text("h1") == "No wait for a lock was seen in 10.0 s."
    assert page.text("#flame-status").startswith("all locks 300 ms ±4.1% of hold")
    assert page.text("#heatmap") == "The timeline has no wait."
    assert page.text("#wait-histogram") == "The length of no wait was recorded."

    page.open("report", shop("stuck"))
    assert page.text("h1") == (
        "STALLED: 1 thread was still waiting when the profile was taken, for cart_lock")
    assert page.column("#in-progress", "Lock") == ["cart_lock held by janitor (14)"]
    page.find("#in-progress summary").click()
    assert page.text("#in-progress pre") == "cart_total checkout serve"
    assert page.text("#in-progress-title") == "Waits in progress"


def test_many_callees_and_huge_weights_survive_packing(page, product):
    weights_ns = {f"callee_{n}_": (n + 1) ** 6 * 1000 for n in range(60)}
    (product.scratch / "hub").write_text("".join(
        f"{root};hub;{name};leaf {ns}\n" for root in "ab" for name, ns in weights_ns.items()))
    page.open("report", "hub")
    for n in (0, 6, 7, 25, 26, 59):
        page.find("#flame-search").clear()
        page.find("#flame-search").send_keys(f"callee_{n}_", Keys.ENTER)
        assert page.text("#flame-status code") == f"callee_{n}_"
        assert duration_in(page.text("#flame-status")) == to_three_figures(
            weights_ns[f"callee_{n}_"])


def test_folded_stacks_of_great_depth(page, product):
    path = product.scratch / "deep.folded"
    path.write_text(";".join(f"f{n}" for n in range(900)) + " 3000000\nmain;shallow 1000000\n")
    page.open("report", path)
    assert "±" not in page.text("main")
    assert "intervals" in page.text("#notes")
    assert page.text("#heatmap") == page.text("#sampler") == "This profile has no timeline."
    page.press("/", "f899", Keys.ENTER)
    assert page.text("#flame-status") == "f899 3.00 ms of wait, 75% of the graph"


def test_awkward_names_stay_text_and_fit_a_phone(page, shop):
    suffix = AWKWARD + b"x" * 300
    shown = AWKWARD_SHOWN + "x" * 300
    before = shop("before", suffix)
    page.resize(360)
    for command in [("report", before), ("diff", before, shop("after", suffix))]:
        page.open(*command).read_text(encoding="utf-8", errors="strict")
        assert f"cart_lock{shown}" in page.texts("#locks .lock")
        page.focus("#flame-canvas")
        page.press(Keys.DOWN, Keys.DOWN)
        assert page.text("#flame-status code") == f"tidy{shown}"
        assert page.evaluate("document.images.length") == 0
        assert not page.overflows_sideways()


def test_policy_refuses_other_scripts_and_files(report):
    report.evaluate("document.body.append(Object.assign(document.createElement('script'),"
                    " {text: 'window.ran = true'}))")
    assert report.evaluate("window.ran") is None
    [refusal] = wait_until(lambda: report.driver.get_log("browser"), "the refusal")
    assert "Content Security Policy" in refusal["message"]
    assert report.find("meta[http-equiv]").get_attribute("content").startswith(
        "default-src 'none';")


def test_diff_agrees_with_the_json_diff(page, shop, product):
    sides = shop("before"), shop("after")
    page.open("diff", *sides)
    diff = json.loads(product.call("diff", *sides, "--format", "json").stdout)
    page.click("#locks", "Show more (13 left)")
    verdicts = dict(zip(page.texts("#locks .lock"), page.column("#locks", "Verdict")))
    assert verdicts == {lock["name"]: lock["verdict"] for lock in diff["locks"]}
    assert [verdicts[f"{name}_lock"] for name in ("cart", "stock", "log", "old", "new")] == [
        "better", "worse", "unchanged", "gone", "new"]
    assert page.text("#verdict") == diff["verdict"]
    assert " ".join(page.texts("h1, #explanation")) == diff["headline"]
    assert page.texts(".figure") == ["850 ms/s", "634 ms/s", "-25%"]

    page.find("#lock-search").send_keys("stock")
    assert page.column("#locks", "Wait after") == ["400 ms/s"]
    change, low, high = map(int, re.findall(r"\+(\d+)%", page.column("#locks", "Change")[0]))
    assert low < change == 300 < high
    page.click("#locks", "stock_lock")
    assert page.texts("#holders li") == [
        "shop::Stock<>::refill shop.c:12 +300 ms/s 100 ms/s to 400 ms/s"]


def test_differential_flame_graph(page, shop):
    def frame_at(share):
        page.point_at_flame(share, 1).perform()
        red, _, blue, _ = page.flame_colour(share, 1)
        tint = "red" if red > blue + 40 else "blue" if blue > red + 40 else "grey"
        return page.text("#tooltip"), tint

    page.open("diff", shop("before"), shop("after"))
    assert frame_at(0.2) == ("cart_lock 600 ms/s of blame before, 70.0 ms/s after: -88%", "blue")
    assert frame_at(0.6) == ("stock_lock 100 ms/s of blame before, 400 ms/s after: +300%", "red")
    assert frame_at(0.91) == ("old_lock 76.0 ms/s of blame before, 0 after: gone", "blue")
    assert frame_at(0.96)[1] == "grey"
    page.click("#flame-role", "Wait")
    page.choose("#flame-width", "After")
    assert frame_at(0.2)[0].startswith("stock_lock 100 ms/s of wait before")


def test_report_of_a_real_run(page, product):
    profile, _ = product.run(product.build / "examples/session_store", 1, sampler="all",
                             observe="off")  # or a busy machine would be the finding
    report = product.report(profile)
    page.open("report", profile)
    worst = lock_named(report, page.texts(".lead code")[0])
    assert worst == report["locks"][0]
    assert duration_in(page.text("h1").partition(": ")[2]) == to_three_figures(
        worst["wait_ns"]["value"])
    page.click("#flame-metric", "Wait")
    assert duration_in(page.text("#flame-status")) == to_three_figures(
        sum(lock["wait_ns"]["value"] for lock in report["locks"]))
    assert page.texts("#heatmap th")[0] == worst["name"]
    assert len(page.texts("canvas")) == 6
