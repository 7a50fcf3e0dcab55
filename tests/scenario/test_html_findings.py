"""What the pages show of groups of waits, thread time and causes, and that they never say more."""
import time

from selenium.webdriver import Keys

from firefox import Firefox
from pprof_files import SHOP, many_waiters_profile
from test_deadlocks import Actors
from test_diff import loads


def test_the_lead_goes_to_the_root_with_gain_and_advice(page, shop):
    page.open("report", shop("observed"))
    assert page.text("h1").startswith("cart_lock: 6.00 s ±2.8% of waiting (71% of all)")
    assert "75% of its wait is because flush_log holds log_lock across fdatasync." in page.text(
        "#explanation")
    assert page.text("#findings") == "Advice: release log_lock before the I/O (fdatasync)."
    assert "2.0x" in page.texts(".figure")
    assert page.texts(".chain") == [
        "cart_lock held by expire_carts shop.c:11 waits for log_lock held by flush_log shop.c:11 "
        "in I/O (fdatasync)", "cart_lock held by expire_carts shop.c:11 running"]
    assert page.texts(".root-stack")[0] == "flush_log shop.c:11 < serve shop.c:10"
    assert page.texts(".chains .share") == ["75%", "25%"]
    assert "up to 2.0 times as fast" in page.text("#advice")
    assert "fdatasync" in page.text("#advice")

    page.click("#flame-metric", "Causes")
    page.press("/", "[in I/O", Keys.ENTER)
    assert page.text("#flame-status") == (
        "[in I/O (fdatasync)] 4.50 s ±2.8% of wait, 75% of the graph")
    page.press(Keys.UP * 3)
    assert page.text("#flame-status code") == "[waits for log_lock]"


def test_the_diff_has_the_causes_gain_and_advice_of_each_side(page, shop):
    page.open("diff", shop("observed"), shop("outside"))
    assert page.texts("#stories h3") == ["Before", "After"]
    assert [chain.endswith("flush_log shop.c:11 in I/O (fdatasync)")
            for chain in page.texts(".chain")] == [True, False] * 2
    assert "2.0 times as fast" in page.text("#stories") and "Advice:" in page.text("#stories")
    page.click("#flame-role", "Causes")
    page.press("/", "[in I/O", Keys.ENTER)
    assert page.text("#flame-status") == (
        "[in I/O (fdatasync)] 450 ms/s of wait before, 450 ms/s after: 0%")

    page.open("diff", shop("observed"), shop("after"))
    assert page.texts("#stories h3") == ["Before"] and "Causes" not in page.text("#flame-role")


def test_without_the_observer_it_says_what_is_missing(page, shop):
    page.open("report", shop("before"))
    assert "take the observer" in page.text("#chains")
    assert page.texts("#time-section") == [] and "Causes" not in page.text("#flame-metric")
    assert "Possible gain" not in page.text("#tiles")


def test_thread_time_of_the_process_and_of_each_group(page, shop):
    page.open("report", shop("observed"))
    assert page.texts("#time-whole .key li") == [
        "10% running 3.00 s", "1.7% queued for a CPU 500 ms",
        "28% waiting for locks 8.50 s ±2.1%",
        "10% sleeping 3.00 s", "20% in I/O 6.00 s", "27% idle 8.00 s",
        "3.3% blocked, unexplained 1.00 s"]
    whole, locks = (page.find(f"#time-whole .stacked{x}").size["width"]
                    for x in ("", " .lock_wait"))
    assert 0.27 < locks / whole < 0.29 and page.texts(".figure")[0] == "8.50 s ±2.1%"
    assert page.texts("#thread-groups tbody tr") == [
        "web 2 threads 20.0 s 43% waiting for locks, 40% idle, 15% running",
        "janitor 1 thread 10.0 s 60% in I/O, 30% sleeping, 10% blocked, unexplained"]


def test_other_waits_have_their_reason_and_the_full_detail(page, shop):
    profile = shop("observed")
    page.open("report", profile)
    assert "its sleepers only sometimes wake it" in page.text("#other-locks td:first-child")
    assert "replies: 4.00 s" in page.text("#explanation")
    page.click("#other-locks", "replies")
    assert page.text("#holders-title") == "Who wakes replies"
    assert page.texts("#holders code, #waiters code") == ["send_reply", "await_reply"]
    assert page.text("#flame-status").startswith("replies 4.00 s")

    page.open("report", profile, "--as-lock=replies")
    assert page.texts("#locks .lock")[1] == "replies" and "--as-lock" in page.text("#locks")
    assert page.texts("#other-section") == []

    page.open("diff", shop("before"), profile)
    assert page.column("#other-locks", "Verdict") == ["new"]
    assert page.text("#verdict") == "inconclusive"


def test_what_the_observer_cannot_count_is_not_shown_as_zero(page, shop):
    outside = shop("outside")
    page.open("report", outside)
    assert page.texts("#locks th") == ["Lock", "Wait", "Share", "Most blamed code"]
    assert "Contentions" not in page.text("#tiles") and " 0 " not in page.text("#facts")
    for part in ("#wait-histogram", "#hold-histogram", "#slowest"):
        assert "cannot see single" in page.text(part)
    page.open("diff", outside, shop("outside"))
    assert page.text("#verdict") == "inconclusive" and "acq" not in page.text("#locks")


def test_a_filter_is_named_and_blames_no_victim(page, shop):
    page.open("report", shop("before"), "--frame=cart_total")
    assert "Filtered by --frame cart_total" in page.text("#notes")
    assert page.text("h1").endswith(
        "(47% of all), mostly because of code that the filter leaves out")
    assert page.texts("#waiters .share") == ["67%"]


def test_a_deadlock_leads_the_page(page, product):
    page.open("report", SHOP)
    locks = {wait["lock"] for wait in product.report(SHOP)["live_waits"] if wait["deadlock"]}
    assert page.text("h1").startswith("DEADLOCK: threads wait for each other's locks")
    assert set(page.texts("h1 code")) == locks
    assert page.text("#in-progress-title") == "Waits in progress: a deadlock"
    assert len(page.texts("#in-progress pre")) == 2


def test_an_observed_deadlock_is_in_the_total_and_its_chain_closes(page, product):
    actors = Actors(product, "plain")
    actors.do("A+1", "B+2")
    actors.block("A+2", "B+1")
    time.sleep(0.1)
    product.call("snapshot", actors.process.pid, "--seconds=0.5", "-o", "stuck.pb.gz", status=None)
    page.open("report", "stuck.pb.gz")
    assert page.text("#in-progress-hint").endswith("The totals include them so far.")
    assert page.texts("#findings li") == []
    first, second, last = page.texts(".chains li:first-child .of-lock")
    assert first == last != second


def test_a_label_filter_narrows_the_whole_page(page, shop):
    page.open("report", shop("before"), "--label=route=/pay")
    assert "Filtered by --label route=/pay" in page.text("#notes")
    assert page.text("h1").startswith("cart_lock: 4.00 s ±4.0% of waiting (47% of all)")
    assert page.texts("#locks .lock") == ["cart_lock", "stock_lock"]
    assert page.texts("#waiters code") == ["cart_total"]
    assert all("route=/pay" in x for x in page.column("#slowest", "Thread"))
    page.click("#flame-metric", "Wait")
    assert page.text("#flame-status").startswith("all locks 5.00 s")


def test_a_figure_has_one_interval_in_the_list_and_the_graph(page, shop):
    page.open("report", shop("before"))
    page.click("#locks", "cart_lock")
    assert page.texts("#holders li")[0].endswith(" 5.50 s ±3.1% 92%")
    page.press("/", "expire_carts", Keys.ENTER)
    assert page.text("#flame-status").startswith("expire_carts 5.50 s ±3.1% of blame")


def test_a_measure_that_does_not_apply_cannot_be_chosen(page, shop):
    page.open("report", shop("observed"))
    assert page.texts("#flame-metric input:disabled + span") == []
    page.click("#locks", "stock_lock")
    assert page.texts("#flame-metric input:enabled + span") == ["Blame", "Wait", "Hold"]


def test_a_list_that_is_cut_says_so(page, product):
    (product.scratch / "many").write_bytes(many_waiters_profile(50))
    page.open("report", "many")
    left_out = 50 - len(page.texts("#waiters li"))
    assert page.text("#waiters .left-out") == f"And {left_out} lighter functions, in the graph."
    assert page.text("#slowest-hint").startswith("A profile keeps up to 8 for each lock.")


def test_a_diff_with_a_new_lock_and_a_gone_one_says_that_the_wait_moved(page, product):
    page.open("diff", *(path for path, _ in loads(product, [20000, 0], [0, 20000])))
    assert page.text("#verdict") == "moved"
    assert "The contention moved from locks[0] to locks[1]" in page.text("h1")
    assert dict(zip(page.texts("#locks .lock"), page.column("#locks", "Verdict"))) == {
        "locks[0]": "gone", "locks[1]": "new"}
    for lock, change in ("locks[0]", "gone"), ("locks[1]", "new"):
        page.click("#locks", lock)
        assert page.text("#flame-status").endswith(f": {change}")


def test_a_function_with_five_callers_is_one_row_of_the_diff(page, product):
    for name, wait_ns in ("a", 10**9), ("b", 3 * 10**9):
        (product.scratch / name).write_text("".join(f"from{n};put {wait_ns}\n" for n in range(5)))
    page.open("diff", "a", "b")
    assert page.texts("#waiters li") == ["put by 5 paths +10.0 s 5.00 s to 15.0 s"]


def test_the_diff_gives_a_row_one_unit_and_plots_no_trifle(page, product):
    for name, rare_ns in ("a", 1), ("b", 900):
        (product.scratch / name).write_text(f"main;hot {10**9}\nmain;rare {rare_ns}\n")
    page.open("diff", "a", "b")
    assert page.column("#locks", "Less wait, or more") == ["", "too little wait to matter"]

    page.open("diff", *(path for path, _ in loads(product, [5000], [75000], seconds=(2, 3))))
    assert all(page.column("#locks", side)[0].endswith("/acq")
               for side in ("Wait before", "Wait after"))
    assert page.text("h1").startswith("Wait per acquisition rose ")
    assert "because of update_record" in page.text("h1")
    page.click("#locks", "locks[0]")
    page.click("#flame-role", "Wait")
    assert page.text("#flame-status").startswith(
        f"locks[0] {page.column('#locks', 'Wait before')[0]} of wait before")


def test_each_page_works_in_firefox(product, shop):
    product.call("report", shop("observed"), "--format=html", "-o", "report.html")
    product.call("diff", shop("before"), shop("after"), "--format=html", "-o", "diff.html")
    firefox = Firefox(product)
    for name, figure in ("report", "1.00 s"), ("diff", "100 ms/s"):
        text = firefox.text(f"{product.scratch.as_uri()}/{name}.html#lock=stock_lock", "main")
        assert "cart_lock" in text and f"stock_lock {figure}" in text.partition("Reset zoom")[2]
    firefox.quit()
