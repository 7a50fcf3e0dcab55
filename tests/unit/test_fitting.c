/* Fitting samples to a counted total, and the intervals that are left afterwards. */
#include "lockprof/collect/fitting.h"
#include "lockprof/profile/uncertainty.h"
#include "tests/unit/support/statistics.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const struct profile counted = {.coverage.traits = TRAIT_RETAKE};

static GPtrArray *parts_in(struct estimate *estimates, size_t count)
{
    GPtrArray *parts = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(parts, &estimates[i]);
    return parts;
}

static void the_unsure_parts_take_the_difference(void **state G_GNUC_UNUSED)
{
    struct estimate rows[] = {{5000, 0}, {2000, 30000}, {1000, 10000}};
    g_autoptr(GPtrArray) parts = parts_in(rows, 3);
    assert_int_equal(fit_to_total(parts, 8200), 0);
    assert_int_equal(rows[0].value, 5000);
    assert_int_equal(rows[1].value, 2150);
    assert_int_equal(rows[2].value, 1050);
}

static void what_no_sample_is_like_is_left_over(void **state G_GNUC_UNUSED)
{
    struct estimate certain = {5000, 0};
    g_autoptr(GPtrArray) parts = parts_in(&certain, 1);
    assert_int_equal(fit_to_total(parts, 9000), 4000);
    assert_int_equal(certain.value, 5000);
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    assert_int_equal(fit_to_total(none, 70), 70);
}

static void parts_and_rest_always_make_the_total(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(17);
    for (int trial = 0; trial < 5000; trial++) {
        struct estimate rows[5];
        for (int i = 0; i < 5; i++) {
            rows[i].value = (int64_t)exp2(g_rand_double_range(random, -2, 50));
            rows[i].variance = g_rand_boolean(random) * pow((double)rows[i].value, 2);
        }
        g_autoptr(GPtrArray) parts = parts_in(rows, 5);
        int64_t total = (int64_t)exp2(g_rand_double_range(random, -2, 52));
        int64_t rest = fit_to_total(parts, total);
        assert_true(rest >= 0 && sum_of_parts(parts).value + rest == total);
        for (int i = 0; i < 5; i++)
            assert_true(rows[i].value >= 0);
    }
}

/* Three stacks wait for exponential times, and each wait is captured with the same probability. */
static void fitted_stacks_are_unbiased_and_their_intervals_cover(void **state G_GNUC_UNUSED)
{
    static const double shares[] = {0.7, 0.25, 0.05}, weight = 40;
    g_autoptr(GRand) random = g_rand_new_with_seed(17);
    struct run_errors errors[3] = {{0}};
    for (int run = 0; run < 600; run++) {
        struct sampled_total stacks[3] = {{0}};
        struct estimate rows[3];
        double total = 0;
        for (int i = 0; i < 3; i++) {
            for (int wait = 0; wait < 8000 * shares[i]; wait++)
                sampled_total_add(&stacks[i], -1e4 * log(1 - g_rand_double(random)),
                                  g_rand_double(random) < 1 / weight ? weight : 0);
            rows[i] = (struct estimate){llround(stacks[i].estimate), stacks[i].variance};
            total += stacks[i].truth;
        }
        g_autoptr(GPtrArray) parts = parts_in(rows, 3);
        fit_to_total(parts, llround(total));
        double variance = sum_of_parts(parts).variance;
        struct profile_lock lock = {.fittings[METRIC_WAIT_NS] = {variance, variance}};
        for (int i = 0; i < 3; i++) {
            struct estimate metrics[METRIC_COUNT] = {[METRIC_WAIT_NS] = rows[i]};
            uncertainty_adjust(&counted, &lock, metrics, false);
            run_errors_add(&errors[i],
                           (struct sampled_total){stacks[i].truth, (double)rows[i].value,
                                                  metrics[METRIC_WAIT_NS].variance});
        }
    }
    for (int i = 0; i < 3; i++) {
        assert_unbiased(&errors[i], "a stack's wait");
        assert_between(errors[i].covered_runs / errors[i].runs, 0.9, 0.99, "coverage");
    }
}

/* Of a rare event with a heavy weight, 4.5 samples are expected, and at times there is just one. */
static void a_count_from_few_samples_is_covered(void **state G_GNUC_UNUSED)
{
    const int events = 450, weight = 100;
    const struct profile_lock lock = {.fittings[METRIC_WAIT_NS] = {1, 1}};
    g_autoptr(GRand) random = g_rand_new_with_seed(17);
    double shown = 0, covered = 0;
    for (int run = 0; run < 2000; run++) {
        struct estimate metrics[METRIC_COUNT] = {{0}}, *count = &metrics[METRIC_ACQUISITIONS];
        for (int i = 0; i < events; i++)
            if (g_rand_int_range(random, 0, weight) == 0)
                estimate_add(count, (struct estimate){weight, weight * (weight - 1.0)});
        uncertainty_adjust(&counted, &lock, metrics, false);
        shown += count->value > 0;
        covered +=
            count->value > 0 && fabs((double)count->value - events) <= estimate_error(*count);
    }
    assert_between(covered / shown, 0.95, 1.001, "coverage");
}

static void a_stack_is_no_surer_of_its_count_than_its_lock(void **state G_GNUC_UNUSED)
{
    const struct profile_lock lock = {.fittings[METRIC_WAIT_NS] = {1, 1}};
    const struct estimate whole[METRIC_COUNT] = {[METRIC_CONTENTIONS] = {1000, 50000}};
    struct estimate stack[METRIC_COUNT] = {[METRIC_CONTENTIONS] = {10, 0}};
    uncertainty_liken(&lock, stack, whole);
    assert_true(stack[METRIC_CONTENTIONS].variance == 500);
}

static void a_stack_may_lack_a_typical_sample_of_its_lock(void **state G_GNUC_UNUSED)
{
    const double sample_ns = 5000, total_deviation_ns = 4000;
    const struct estimate whole[METRIC_COUNT] = {[METRIC_WAIT_NS] = {1000000, 1e6 * sample_ns}};
    const double variance = whole[METRIC_WAIT_NS].variance;
    const struct profile_lock lock = {
        .fittings[METRIC_WAIT_NS] = {variance, variance - pow(total_deviation_ns, 2)}};
    struct estimate half[METRIC_COUNT] = {[METRIC_WAIT_NS] = {500000, 0}};
    struct estimate none[METRIC_COUNT] = {{0}};
    uncertainty_liken(&lock, half, whole);
    uncertainty_liken(&lock, none, whole);
    assert_true(half[METRIC_WAIT_NS].variance ==
                pow(sample_ns, 2) + pow(total_deviation_ns / 2, 2));
    assert_true(none[METRIC_WAIT_NS].variance == 0);
}

static void a_hold_without_waits_is_no_surer_than_its_timing(void **state G_GNUC_UNUSED)
{
    const int64_t acquisitions = 1000000, each_ns = 200;
    struct estimate metrics[METRIC_COUNT] = {
        [METRIC_HOLD_NS] = {acquisitions * each_ns, 1}, [METRIC_ACQUISITIONS] = {acquisitions, 1}};
    uncertainty_adjust(&counted, &(struct profile_lock){0}, metrics, true);
    assert_between(estimate_error(metrics[METRIC_HOLD_NS]) / (double)acquisitions, 20, 60,
                   "the error of each hold, in ns");
}

static enum hold_quality quality_of(int64_t hold_ns, double deviation_ns, int64_t acquisitions,
                                    int64_t longest_wait_ns)
{
    struct profile_lock lock = {.wait.longest_ns = longest_wait_ns, .hold.longest_ns = 5000};
    struct estimate metrics[METRIC_COUNT] = {
        [METRIC_HOLD_NS] = {hold_ns, deviation_ns * deviation_ns},
        [METRIC_ACQUISITIONS] = {.value = acquisitions}};
    return uncertainty_of_hold(&lock, metrics);
}

static void a_hold_has_an_interval_only_if_its_samples_support_one(void **state G_GNUC_UNUSED)
{
    assert_int_equal(quality_of(1000000, 50000, 1000, 9000), HOLD_SOUND);
    assert_int_equal(quality_of(1000000, 400000, 1000, 9000), HOLD_ROUGH);
    assert_int_equal(quality_of(1000000, 0, 50000, 9000), HOLD_ROUGH);
    assert_int_equal(quality_of(1000000, 50000, 1000, 800000), HOLD_AT_LEAST);
    assert_int_equal(quality_of(1000000, 50000, 0, 9000), HOLD_AT_LEAST);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_unsure_parts_take_the_difference),
        cmocka_unit_test(what_no_sample_is_like_is_left_over),
        cmocka_unit_test(parts_and_rest_always_make_the_total),
        cmocka_unit_test(fitted_stacks_are_unbiased_and_their_intervals_cover),
        cmocka_unit_test(a_count_from_few_samples_is_covered),
        cmocka_unit_test(a_stack_is_no_surer_of_its_count_than_its_lock),
        cmocka_unit_test(a_stack_may_lack_a_typical_sample_of_its_lock),
        cmocka_unit_test(a_hold_without_waits_is_no_surer_than_its_timing),
        cmocka_unit_test(a_hold_has_an_interval_only_if_its_samples_support_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
