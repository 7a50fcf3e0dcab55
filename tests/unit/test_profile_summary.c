#include "lockprof/profile/filter.h"
#include "lockprof/profile/merge.h"
#include "lockprof/profile/single_waits.h"
#include "lockprof/profile/summary.h"
#include "lockprof/profile/timeline.h"
#include "tests/unit/support/shop_profile.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define MS INT64_C(1000000)

/* Equal weights abound, and every seed interns its names in another order. */
static struct profile *random_profile(guint32 seed)
{
    static const char *const stacks[] = {"", "a", "a;b:1", "a;b:2", "a;c", "b", "b;a;c"};
    static const char *const names[] = {"p", "q", "r"};
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct profile *profile = profile_new();
    for (int i = 0; i < 30; i++) {
        struct row_key key = {0};
        key.lock = profile_intern_lock(profile, names[g_rand_int(random) % 3], LOCK_MUTEX);
        key.stack = stack_from_text(profile, stacks[g_rand_int(random) % G_N_ELEMENTS(stacks)]);
        key.thread = profile_intern_thread(profile, names[g_rand_int(random) % 3], 1);
        int64_t wait_ns = 1 + g_rand_int(random) % 2;
        estimate_add(&profile_row_for(profile, &key)->metrics[METRIC_WAIT_NS],
                     (struct estimate){wait_ns, 0.25});
        histogram_add(&profile_lock_at(profile, key.lock)->wait, g_rand_int(random) % 9, 1);
        struct profile_wait wait = {
            key, {0, wait_ns}, profile_intern_string(profile, ""), .owner = 0};
        g_array_append_val(profile->exemplars, wait);
    }
    profile_add_span(profile, (struct span){g_rand_int(random) % 100, 30});
    return profile;
}

static char *describe_merge(const guint32 *seeds, size_t count)
{
    struct profile *sum = profile_new();
    for (size_t i = 0; i < count; i++) {
        struct profile *part = random_profile(seeds[i]);
        profile_merge(sum, part);
        profile_free(part);
    }
    assert_int_equal(sum->exemplars->len, 3 * EXEMPLARS_PER_LOCK);
    g_autofree char *dump = profile_dump(sum);
    GString *text = g_string_new(dump);
    struct summary *summary = summary_new(sum);
    for (unsigned by = 1; by < BY_LABELS; by++) {
        g_autoptr(GArray) groups = summary_rank(summary, EVERY_LOCK, by, METRIC_WAIT_NS);
        int64_t total_ns = 0;
        for (guint i = 0; i < groups->len; i++) {
            const struct group *group = group_at(groups, i);
            g_string_append_printf(text, "%s %s %s\n", profile_lock_at(sum, group->key.lock)->name,
                                   stack_leaf_name(sum, group->key.stack),
                                   profile_thread_at(sum, group->key.thread)->name);
            total_ns += group->metrics[METRIC_WAIT_NS].value;
        }
        assert_int_equal(total_ns, summary->totals[METRIC_WAIT_NS].value);
    }
    summary_free(summary);
    profile_free(sum);
    return g_string_free(text, FALSE);
}

static void merges_and_rankings_do_not_depend_on_order(void **state G_GNUC_UNUSED)
{
    for (guint32 seed = 0; seed < 150; seed += 3) {
        g_autofree char *one = describe_merge((guint32[]){seed, seed + 1, seed + 2}, 3);
        g_autofree char *other = describe_merge((guint32[]){seed + 2, seed, seed + 1}, 3);
        assert_string_equal(one, other);
    }
}

static void a_merge_sums_weights_variances_and_histograms(void **state G_GNUC_UNUSED)
{
    struct profile *sum = shop_profile(), *part = shop_profile();
    part->sampler = profile_intern_string(part, "all");
    profile_merge(sum, part);
    assert_string_equal(sum->sampler, "mixed");
    assert_int_equal(profile_duration_ns(sum), 2 * SECOND_NS);
    struct estimate wait = profile_row_at(sum, 0)->metrics[METRIC_WAIT_NS];
    assert_int_equal(wait.value, 1200 * MS);
    assert_true(wait.variance == 2 * 60e6 * 60e6);
    const struct profile_lock *cart = profile_lock_at(sum, 0);
    assert_int_equal(cart->wait.weights[histogram_bucket(MS)], 800);
    assert_int_equal(cart->wait.longest_ns, 6 * MS);
    assert_int_equal(cart->exact_contentions, 1020);

    profile_lock_at(part, 0)->has_exact = false;
    profile_merge(sum, part);
    assert_false(profile_lock_at(sum, 0)->has_exact);
    profile_free(sum);
    profile_free(part);
}

static void a_wait_in_progress_leaves_exact_counters_alone(void **state G_GNUC_UNUSED)
{
    struct profile *parts[] = {shop_profile(), profile_new()};
    const struct profile_lock *cart = profile_lock_at(parts[0], 0);
    struct profile_wait wait = {.key.lock = profile_intern_lock(parts[1], cart->name, cart->kind),
                                .trace_id = ""};
    g_array_append_val(parts[1]->live_waits, wait);
    for (int has_row = 0; has_row < 2; has_row++) {
        if (has_row)
            profile_row_for(parts[1], &wait.key)->metrics[METRIC_CONTENTIONS].value = 1;
        for (int first = 0; first < 2; first++) {
            struct profile *sum = profile_new();
            profile_merge(sum, parts[first]);
            profile_merge(sum, parts[!first]);
            assert_int_equal(profile_lock_at(sum, 0)->has_exact, !has_row);
            assert_int_equal(profile_lock_at(sum, 0)->exact_contentions, has_row ? 0 : 510);
            profile_free(sum);
        }
    }
    profile_free(parts[0]);
    profile_free(parts[1]);
}

static void stacks_that_differ_only_in_lines_rank_as_one(void **state G_GNUC_UNUSED)
{
    struct profile *profile = shop_profile();
    struct summary *summary = summary_new(profile);
    g_autoptr(GArray) waiters = summary_rank(summary, 0, BY_STACK, METRIC_WAIT_NS);
    assert_int_equal(waiters->len, 2);
    assert_int_equal(group_at(waiters, 0)->metrics[METRIC_WAIT_NS].value, 700 * MS);
    const struct profile_frame *site = stack_site(profile, group_at(waiters, 0)->key.stack);
    assert_string_equal(site->function, "add_item");
    assert_int_equal(site->line, 31);
    assert_int_equal(summary->totals[METRIC_WAIT_NS].value, 1100 * MS);
    assert_int_equal(summary->idle_locks->len, 1);
    assert_float_equal(summary_efficiency_pct(summary), 60, 1e-6);
    summary_free(summary);
    profile_free(profile);
}

static void percentiles_are_within_a_few_percent_of_the_truth(void **state G_GNUC_UNUSED)
{
    struct histogram histogram = {0};
    assert_int_equal(histogram_percentile_ns(&histogram, 0.5), 0);
    for (int64_t ns = 100; ns <= MS; ns += 100) {
        histogram_add(&histogram, histogram_bucket((uint64_t)ns), 3);
        histogram.longest_ns = ns;
    }
    assert_in_range(histogram_percentile_ns(&histogram, 0.5), 495000, 505000);
    assert_in_range(histogram_percentile_ns(&histogram, 0.99), 985000, 995000);
    assert_int_equal(histogram_percentile_ns(&histogram, 1), MS);
    g_free(histogram.weights);
}

static void a_timeline_skips_gaps_and_adds_overlaps(void **state G_GNUC_UNUSED)
{
    struct profile *profile = shop_profile();
    struct profile_lock_tick later = {{SHOP_START_NS + 60 * SECOND_NS, SECOND_NS}, 0, 90 * MS, 5};
    struct profile_lock_tick beside = {{SHOP_START_NS, 2 * SECOND_NS}, 0, 400 * MS, 40};
    profile_add_span(profile, later.span);
    g_array_append_val(profile->lock_ticks, later);
    g_array_append_val(profile->lock_ticks, beside);
    assert_int_equal(timeline_natural_bins(profile, 64), 3);

    struct timeline *timeline = timeline_new(profile, 6);
    static const double wait_ms[] = {200, 200, 500, 500, 45, 45};
    for (int i = 0; i < 6; i++)
        assert_float_equal(timeline->locks[0].wait_ns[i] / 1e6, wait_ms[i], 1e-3);
    assert_float_equal(timeline->locks[0].rate_pct[2], 30, 1e-6);
    assert_float_equal(timeline->overhead_pct[0], 1.5, 1e-6);
    assert_float_equal(timeline->multiplier[3], 2, 1e-6);
    assert_true(isnan(timeline->overhead_pct[5]));
    assert_null(timeline->locks[1].wait_ns);
    timeline_free(timeline);
    profile_free(profile);
}

static void a_filter_scales_the_timeline_and_drops_exact_counters(void **state G_GNUC_UNUSED)
{
    struct profile *profile =
        filter_apply(&(struct filter){.threads = (char *[]){"web-2", NULL}}, shop_profile());
    assert_int_equal(profile->locks->len, 1);
    assert_false(profile_lock_at(profile, 0)->has_exact);
    assert_in_range(g_array_index(profile->lock_ticks, struct profile_lock_tick, 1).wait_ns,
                    319 * MS, 321 * MS);
    assert_int_equal(profile->live_waits->len, 1);
    profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merges_and_rankings_do_not_depend_on_order),
        cmocka_unit_test(a_merge_sums_weights_variances_and_histograms),
        cmocka_unit_test(a_wait_in_progress_leaves_exact_counters_alone),
        cmocka_unit_test(stacks_that_differ_only_in_lines_rank_as_one),
        cmocka_unit_test(percentiles_are_within_a_few_percent_of_the_truth),
        cmocka_unit_test(a_timeline_skips_gaps_and_adds_overlaps),
        cmocka_unit_test(a_filter_scales_the_timeline_and_drops_exact_counters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
