/* Verdicts and the gate, on profiles whose truth is known. */
#include "lockprof/diff/holds.h"
#include "tests/unit/support/diff_sides.h"
#include "tests/unit/support/statistics.h"

#include <math.h>

TEST(rates_make_unequal_runs_comparable)
{
    profile_free(after);
    after = new_run(40);
    change("cache", 500, 2000);
    assert_int_equal(compare(), VERDICT_INCONCLUSIVE);
    assert_close(result->total.rate[AFTER], 5e7, 1e-9);
    assert_int_equal(compare_per(PER_WORK), VERDICT_INCONCLUSIVE);
    assert_close(result->total.rate[AFTER], 5e6, 1e-9);
    assert_int_equal(compare_per(PER_ACQUISITION), VERDICT_WORSE);
    assert_close(result->total.change_pct, 300, 1e-9);
}

TEST(a_rise_is_explained_by_the_stack_that_grew)
{
    change("cache", 900, 900);
    use(before, "cache", "evict", 100);
    use(after, "cache", "evict", 2100);
    assert_int_equal(compare(), VERDICT_WORSE);
    assert_string_equal(first_function("cache", ROLE_HOLDER), "evict");
    assert_true(fails_gate(199));
    assert_false(fails_gate(201));
}

TEST(holds_in_one_bucket_differ_by_their_place_in_it)
{
    int64_t weights[HISTOGRAM_BUCKETS] = {0};
    weights[histogram_bucket(8250)] = 1000;
    struct histogram early = {weights, .lean = -0.47},
                     late = {weights, .lean = 0.33}; /* 8,250 and 9,900 ns */
    struct estimate taken = {.value = 1000};
    assert_float_equal(typical_hold_of(&late, taken).total / typical_hold_of(&early, taken).total,
                       1.2, 0.01);
}

TEST(changes_too_small_to_matter_are_unchanged)
{
    change("hot", 9000, 9000);
    change("small", 1, 30);
    use(after, "rare", "serve", 1);
    assert_int_equal(compare(), VERDICT_INCONCLUSIVE);
    assert_int_equal(lock_named("small")->verdict, VERDICT_UNCHANGED);
    assert_int_equal(lock_named("rare")->verdict, VERDICT_UNCHANGED);
    assert_false(fails_gate(0));
}

TEST(sampling_error_and_more_locks_widen_the_interval)
{
    change("cache", 1000, 1600);
    assert_int_equal(compare(), VERDICT_WORSE);
    use(after, "cache", "serve", 1600)->metrics[METRIC_WAIT_NS].variance = pow(5e8, 2);
    assert_int_equal(compare(), VERDICT_INCONCLUSIVE);
    use(after, "cache", "serve", 1600)->metrics[METRIC_WAIT_NS].variance = 0;
    for (char name[] = "a"; *name <= 'z'; ++*name)
        change(name, 1000, 1000);
    assert_int_equal(compare(), VERDICT_INCONCLUSIVE);
}

TEST(many_small_rises_count_together)
{
    for (int i = 0; i < 500; i++) {
        g_autofree char *name = g_strdup_printf("shards[%d]", i);
        change(name, 10, 30);
    }
    assert_int_equal(compare(), VERDICT_WORSE);
    assert_true(fails_gate(50));
}

TEST(contention_that_moved_is_called_so)
{
    use(before, "cache", "serve", 1000);
    use(after, "queue", "serve", 900);
    assert_int_equal(compare(), VERDICT_MOVED);
    assert_int_equal(lock_named("cache")->verdict, VERDICT_GONE);
    assert_int_equal(lock_named("queue")->verdict, VERDICT_NEW);
    assert_non_null(strstr(result->headline, "moved from cache to queue"));
    assert_true(fails_gate(1000));
}

TEST(sharding_is_better_only_if_the_sum_falls)
{
    use(before, "table", "serve", 3000);
    for (int64_t each_ms = 1; each_ms <= 10; each_ms += 9) {
        for (int i = 0; i < 300; i++) {
            g_autofree char *name = g_strdup_printf("shards[%d]", i);
            use(after, name, "serve", each_ms);
        }
        assert_int_equal(compare(), each_ms == 1 ? VERDICT_BETTER : VERDICT_MOVED);
        assert_false(fails_gate(10));
    }
}

TEST(a_saturated_lock_is_judged_per_acquisition)
{
    change("log", 30000, 29500);
    use(after, "log", "serve", 29500)->metrics[METRIC_ACQUISITIONS].value /= 3;
    assert_int_equal(compare(), VERDICT_WORSE);
    assert_int_equal(lock_named("log")->judged.per, PER_ACQUISITION);
    assert_true(fails_gate(150));
}

TEST(batching_on_a_calm_lock_is_no_regression)
{
    hold(before, 300, 200000, 10000);
    hold(after, 330, 20000, 100000);
    assert_int_equal(compare(), VERDICT_INCONCLUSIVE);
}

TEST(longer_holds_settle_an_erratic_wait_that_agrees)
{
    hold(before, 500, 100000, 10000);
    hold(after, 900, 100000, 30000);
    assert_int_equal(compare(), VERDICT_WORSE);
    assert_non_null(strstr(lock_named("log")->remark, "typical hold"));
    assert_close(lock_named("log")->hold.change_pct, 200, 0.25);
    assert_true(g_str_has_prefix(result->headline, "A typical hold rose "));
    use(after, "log", "serve", 400);
    assert_int_equal(compare(), VERDICT_INCONCLUSIVE);
}

TEST(a_deadlock_is_worse_however_little_was_waited)
{
    change("busy", 50000, 500);
    change("account", 20000, 100);
    profile_lock_at(before, key_of(before, "account", "serve").lock)->wait.longest_ns =
        5 * SECOND_NS;
    keep_waiting(after, "account", 3);
    assert_int_equal(compare(), VERDICT_WORSE);
    assert_int_equal(lock_named("account")->verdict, VERDICT_WORSE);
    assert_string_equal(first_function("account", ROLE_WAITER), "stuck");
    assert_true(fails_gate(1000));
}

TEST(a_thread_parked_in_both_runs_is_no_hang)
{
    keep_waiting(before, "gate", 9);
    keep_waiting(after, "gate", 9);
    assert_int_equal(compare(), VERDICT_INCONCLUSIVE);
}

TEST(one_of_many_long_waits_caught_in_progress_is_no_hang)
{
    change("log", 20000, 18000);
    profile_lock_at(before, 0)->wait.longest_ns = 2 * SECOND_NS;
    profile_lock_at(after, 0)->wait.longest_ns = 2 * SECOND_NS;
    keep_waiting(after, "log", 2);
    assert_int_equal(compare(), VERDICT_INCONCLUSIVE);
}

static void make_erratic(struct profile_row *row)
{
    row->metrics[METRIC_WAIT_NS].variance =
        pow(0.3 * (double)row->metrics[METRIC_WAIT_NS].value, 2);
}

TEST(sure_small_falls_do_not_make_a_large_rise_better)
{
    use(before, "big", "serve", 1000);
    make_erratic(use(after, "big", "serve", 1800));
    change("small", 200, 50);
    assert_int_equal(compare(), VERDICT_INCONCLUSIVE);
    assert_int_equal(lock_named("small")->verdict, VERDICT_BETTER);
    assert_true(result->conflicting);
    assert_in_range(result->more_runs, 2, 10);
    assert_non_null(strstr(result->headline, "cannot tell"));
    assert_non_null(strstr(result->headline, "on big (+80%)"));
    make_erratic(use(after, "big", "serve", 1100));
    assert_int_equal(compare(), VERDICT_BETTER);
}

TEST(nor_does_a_saturated_lock_hide_that_it_got_slower)
{
    change("big", 30000, 30000);
    struct estimate *taken = &use(after, "big", "serve", 30000)->metrics[METRIC_ACQUISITIONS];
    *taken = (struct estimate){60000, pow(20000, 2)};
    change("small", 2000, 300);
    assert_int_equal(compare(), VERDICT_INCONCLUSIVE);
    assert_true(result->conflicting);
}

TEST(sure_small_rises_do_not_make_a_large_fall_worse_but_fail_the_gate)
{
    make_erratic(use(before, "big", "serve", 1800));
    use(after, "big", "serve", 1000);
    change("small", 50, 200);
    assert_int_equal(compare(), VERDICT_INCONCLUSIVE);
    assert_true(result->conflicting && fails_gate(25));
}

TEST(no_change_comes_with_its_bound)
{
    change("cache", 1000, 1000);
    assert_int_equal(compare(), VERDICT_INCONCLUSIVE);
    assert_close(result->bound_pct, result->total.high_pct, 1e-9);
    g_autofree char *words = g_strdup_printf("under %.0f%%", ceil(result->bound_pct));
    assert_non_null(strstr(result->headline, words));
    assert_int_equal(result->more_runs, 0);
}

TEST(the_headline_names_the_change_and_the_code)
{
    change("cache", 1000, 1000);
    use(after, "cache", "evict", 2000);
    compare();
    assert_true(
        g_str_has_prefix(result->headline, "Wait rose 200% on cache, mostly because of evict. "));
}

TEST(quick_holds_say_nothing_of_a_wait_that_rare_long_ones_cause)
{
    hold(before, 500, 5000, 1000);
    hold(after, 900, 5000, 3000);
    assert_int_equal(compare(), VERDICT_INCONCLUSIVE);
}

TEST(throughput_follows_from_the_work)
{
    change("cache", 1000, 1000);
    compare_per(PER_WORK);
    assert_close(result->throughput.change.rate[AFTER], 40, 1e-9);
    assert_close(result->throughput.change.change_pct, 300, 1e-9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(rates_make_unequal_runs_comparable),
        CASE(a_rise_is_explained_by_the_stack_that_grew),
        CASE(holds_in_one_bucket_differ_by_their_place_in_it),
        CASE(changes_too_small_to_matter_are_unchanged),
        CASE(sampling_error_and_more_locks_widen_the_interval),
        CASE(many_small_rises_count_together),
        CASE(contention_that_moved_is_called_so),
        CASE(sharding_is_better_only_if_the_sum_falls),
        CASE(a_saturated_lock_is_judged_per_acquisition),
        CASE(batching_on_a_calm_lock_is_no_regression),
        CASE(longer_holds_settle_an_erratic_wait_that_agrees),
        CASE(a_deadlock_is_worse_however_little_was_waited),
        CASE(a_thread_parked_in_both_runs_is_no_hang),
        CASE(one_of_many_long_waits_caught_in_progress_is_no_hang),
        CASE(sure_small_falls_do_not_make_a_large_rise_better),
        CASE(nor_does_a_saturated_lock_hide_that_it_got_slower),
        CASE(sure_small_rises_do_not_make_a_large_fall_worse_but_fail_the_gate),
        CASE(no_change_comes_with_its_bound),
        CASE(the_headline_names_the_change_and_the_code),
        CASE(quick_holds_say_nothing_of_a_wait_that_rare_long_ones_cause),
        CASE(throughput_follows_from_the_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
