"""Moving about the pages: Back, reload, links, narrow windows and the keyboard."""
import pytest
from selenium.webdriver import Keys

from pprof_files import SHOP
from product import wait_until


def view_of(page):
    """What the controls say, and what the graph shows."""
    return (page.texts("#filter-lock :checked, #narrowed-name, #locks [aria-pressed=true]",
                       visible=False),
            page.text(".switch :checked + span"), page.text("#flame-status"))


@pytest.mark.parametrize("command", ["report", "diff"])
def test_back_reload_and_links_keep_controls_and_graph_together(page, shop, command):
    path = page.open(command, shop("before"), *[shop("after")] * (command == "diff"))
    views = [view_of(page)]
    for step in (lambda: page.choose("#filter-lock", "stock_lock"),
                 lambda: page.click("#flame-metric, #flame-role", "Wait"),
                 lambda: page.point_at_flame(0.5, 3).click().perform()):
        step()
        views.append(view_of(page))
    assert views[-1][:2] == (["stock_lock"] * 3, "Wait") and views[-1][2].startswith("reserve ")
    page.find("#theme").click()
    link = page.driver.current_url

    page.driver.refresh()
    page.await_loading()
    assert view_of(page) == views[-1] and page.texts("#theme[aria-pressed=true]")
    page.go_to("about:blank")
    for view in reversed(views):
        page.driver.back()
        wait_until(lambda: view_of(page) == view, f"{view} after Back")
    assert page.texts("#theme[aria-pressed=true]"), "Back leaves the theme alone"

    page.go_to("about:blank")
    page.go_to(link)
    assert view_of(page) == views[-1] and page.texts("#theme[aria-pressed=true]")
    page.find("#all-locks").click()
    assert page.text("#flame-status code") == "all locks" and not page.texts("#all-locks")
    page.go_to(f"{path.as_uri()}#lock=nothing&zoom=9.x&metric=__proto__&role=1&thread=%")
    wait_until(lambda: view_of(page) == views[0], "a link to nothing to show everything")


def test_find_a_lock_finds_idle_ones(page, shop):
    page.open("report", shop("observed"))
    page.find("#lock-search").send_keys("JOB")
    assert page.texts("#locks-section .lock") == ["jobs"]


def test_at_900_pixels_the_blamed_code_is_whole(page, shop):
    page.resize(900)
    page.open("report", shop("observed"))
    assert "shop::Stock<>::refill" in page.texts("#locks td:last-child code")
    assert page.cut_short("#locks .scroller, #locks code") == []


def test_at_900_pixels_the_tables_of_waits_keep_their_numbers(page):
    page.resize(900)
    page.open("report", SHOP)
    assert page.column("#in-progress", "Began at") and page.column("#slowest", "Began at")
    assert page.cut_short("#in-progress, #slowest, .number") == []


def test_the_keyboard_shows_every_long_name_in_full(page, shop):
    page.open("report", shop("observed", b"_" + b"x" * 150))
    for within in ("#locks td:first-child", "#locks td:last-child", "#holders", ".chain"):
        name = f"{within} code"
        assert page.cut_short(name)
        stop = f"{within} :is(button, code[tabindex])"
        wait_until(lambda: page.texts(stop), "a tab stop")
        page.press(Keys.TAB)
        page.focus(stop)
        assert page.cut_short(":focus, :focus code") == []


def test_slowest_waits_and_the_heatmap_share_a_clock(page, shop):
    page.open("report", shop("before"))
    assert page.column("#slowest", "Began at")[0] == "2.50 s 2023-11-14 22:13:22.500 UTC"
    assert page.texts(".time-axis span")[1] == "2.5 s"


def test_tiny_numbers_of_threads_have_no_exponent(page, shop):
    page.open("report", shop("before"))
    assert page.evaluate("humanCount(4e-7)") == "<0.001"
