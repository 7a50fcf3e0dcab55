/* The samplers for streams other than locks, and the random source that they share. */
#include "tests/unit/support/statistics.h"

#include <lockprof/interval_controller.h>
#include <lockprof/priority_buffer.h>
#include <lockprof/size_sampler.h>

#include <errno.h>
#include <glib.h>
#include <math.h>
#include <setjmp.h>

#include <cmocka.h>

static const double not_positive_and_finite[] = {0, -1, NAN, INFINITY};

static uint64_t repeat_state(struct lockprof_random *self)
{
    return self->state;
}

static void draws_agree_with_libm_to_both_ends(void **state G_GNUC_UNUSED)
{
    for (int shift = 0; shift < 128; shift++) {
        uint64_t bits = (UINT64_MAX >> 1) >> shift / 2;
        struct lockprof_random random = {repeat_state, shift % 2 ? bits : ~bits};
        double uniform = lockprof_random_uniform(&random);
        assert_true(uniform > 0 && uniform < 1);
        assert_close(lockprof_random_exponential(&random), -log(uniform), 1e-10);
    }
}

static void gaps_are_geometric(void **state G_GNUC_UNUSED)
{
    struct lockprof_random random = {.state = 1};
    const double probabilities[] = {1, 0.9, 0.26, 0.24, 0.01, 1e-7}, draws = 200000;
    for (size_t i = 0; i < G_N_ELEMENTS(probabilities); i++) {
        double p = probabilities[i], sum = 0, longer = 0, mean = floor(1 / p);
        for (int draw = 0; draw < draws; draw++) {
            double gap = (double)lockprof_random_gap(&random, p);
            sum += gap;
            longer += gap > mean;
        }
        assert_close(sum / draws, 1 / p, 0.01);
        assert_close(longer / draws, pow(1 - p, mean), 0.03);
    }
}

static void size_weights_agree_with_libm(void **state G_GNUC_UNUSED)
{
    struct lockprof_random random = {.state = 1};
    for (int step = -120; step < 30; step++) {
        struct lockprof_size_sampler sampler = {.mean_gap = 4096, .remaining = 0};
        double size = 4096 * pow(1.3, step);
        assert_close(lockprof_size_sampler_weigh(&sampler, size, &random), -1 / expm1(-size / 4096),
                     1e-12);
    }
}

/* The sizes repeat every 4096 bytes, so a fixed gap of 4096 would see only one of them. */
static void sizes_are_unbiased_in_a_cycle_and_across_a_change(void **state G_GNUC_UNUSED)
{
    const double sizes[] = {16, 80, 4000};
    struct run_errors errors[3] = {0};
    for (uint64_t seed = 0; seed < 600; seed++) {
        struct lockprof_random random = {.state = seed};
        struct lockprof_size_sampler sampler;
        struct sampled_total bytes[3] = {0};
        for (int i = 0; i < 60000; i++) {
            if (i % 40000 == 0)
                assert_int_equal(lockprof_size_sampler_start(&sampler, i ? 1000 : 4096, &random),
                                 0);
            sampled_total_add(&bytes[i % 3], sizes[i % 3],
                              lockprof_size_sampler_weigh(&sampler, sizes[i % 3], &random));
        }
        for (int i = 0; i < 3; i++)
            run_errors_add(&errors[i], bytes[i]);
    }
    for (int i = 0; i < 3; i++) {
        assert_unbiased(&errors[i], "bytes");
        assert_covered(&errors[i], "bytes");
    }
}

static void bad_sizes_leave_the_sampler_alone(void **state G_GNUC_UNUSED)
{
    struct lockprof_random random = {.state = 1};
    struct lockprof_size_sampler sampler = {.mean_gap = 10, .remaining = 5};
    for (size_t i = 0; i < G_N_ELEMENTS(not_positive_and_finite); i++) {
        double bad = not_positive_and_finite[i];
        assert_int_equal(lockprof_size_sampler_start(&sampler, bad, &random), -EINVAL);
        assert_true(isinf(bad) || lockprof_size_sampler_weigh(&sampler, bad, &random) == 0);
    }
    assert_true(sampler.mean_gap == 10 && sampler.remaining == 5);
}

static double interval_after(struct lockprof_interval_controller controller, double spent_ns,
                             double period_ns, int status)
{
    assert_int_equal(lockprof_interval_controller_step(&controller, spent_ns, period_ns), status);
    return controller.interval;
}

static void the_interval_scales_with_overhead_within_bounds(void **state G_GNUC_UNUSED)
{
    struct lockprof_interval_controller controller = {
        .interval = 1000, .min_interval = 10, .max_interval = 9000, .target_pct = 2};
    assert_close(interval_after(controller, 6e7, 1e9, 0), 3000, 1e-12);
    assert_close(interval_after(controller, 5e5, 1e8, 0), 250, 1e-12);
    assert_close(interval_after(controller, 1e9, 1e9, 0), 9000, 0);
    assert_close(interval_after(controller, 0, 1e9, 0), 10, 0);

    assert_close(interval_after(controller, -1, 1e9, -EINVAL), 1000, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(not_positive_and_finite); i++) {
        struct lockprof_interval_controller bad = controller;
        bad.target_pct = not_positive_and_finite[i];
        assert_close(interval_after(bad, 1, 1e9, -EINVAL), 1000, 0);
        assert_close(interval_after(controller, 1, not_positive_and_finite[i], -EINVAL), 1000, 0);
    }
    controller.max_interval = 9;
    assert_close(interval_after(controller, 1, 1e9, -EINVAL), 1000, 0);
}

static void a_buffer_with_room_keeps_everything_at_weight_one(void **state G_GNUC_UNUSED)
{
    struct lockprof_random random = {.state = 1};
    struct lockprof_priority_entry entries[4];
    struct lockprof_priority_buffer buffer;
    assert_int_equal(lockprof_priority_buffer_start(&buffer, entries, 1), -EINVAL);
    assert_int_equal(lockprof_priority_buffer_start(&buffer, entries, 4), 0);
    for (size_t i = 0; i < G_N_ELEMENTS(not_positive_and_finite); i++)
        assert_int_equal(
            lockprof_priority_buffer_offer(&buffer, not_positive_and_finite[i], &random), -EINVAL);
    for (int slot = 0; slot < 4; slot++) {
        assert_true(lockprof_priority_buffer_weight(&buffer, slot) == 0);
        assert_int_equal(lockprof_priority_buffer_offer(&buffer, 10 - slot, &random), slot);
    }
    for (int slot = 0; slot < 4; slot++)
        assert_true(lockprof_priority_buffer_weight(&buffer, slot) == 1);
}

enum {
    MOST_SLOTS = 200
};

/* Estimates the sum over each quarter of a heavy-tailed stream. */
static void sample_quarters(uint64_t seed, uint32_t capacity, int events,
                            struct run_errors errors[4])
{
    struct lockprof_random random = {.state = seed};
    struct lockprof_priority_entry entries[MOST_SLOTS];
    struct lockprof_priority_buffer buffer;
    assert_int_equal(lockprof_priority_buffer_start(&buffer, entries, capacity), 0);
    double values[MOST_SLOTS] = {0}, truths[4] = {0};
    int quarters[MOST_SLOTS] = {0};
    for (int i = 0; i < events; i++) {
        double value = pow(lockprof_random_uniform(&random), -1 / 1.5);
        truths[4 * i / events] += value;
        int slot = lockprof_priority_buffer_offer(&buffer, value, &random);
        if (slot != -ENOSPC) {
            assert_in_range(slot, 0, capacity - 1);
            values[slot] = value;
            quarters[slot] = 4 * i / events;
        }
    }
    struct sampled_total totals[4] = {0};
    for (uint32_t slot = 0; slot < capacity; slot++)
        sampled_total_add(&totals[quarters[slot]], values[slot],
                          lockprof_priority_buffer_weight(&buffer, slot));
    for (int i = 0; i < 4; i++) {
        totals[i].truth = truths[i];
        run_errors_add(&errors[i], totals[i]);
    }
}

/* An off-by-one threshold would be 20% out with five slots. */
static void a_full_buffer_is_unbiased_for_early_and_late_events(void **state G_GNUC_UNUSED)
{
    struct run_errors large[4] = {0}, tiny[4] = {0};
    for (uint64_t seed = 0; seed < 1000; seed++)
        sample_quarters(seed, MOST_SLOTS, 4000, large);
    for (uint64_t seed = 0; seed < 50000; seed++)
        sample_quarters(seed, 5, 24, tiny);
    for (int i = 0; i < 4; i++) {
        assert_unbiased(&tiny[i], "a quarter, from five slots");
        assert_unbiased(&large[i], "a quarter");
        assert_covered(&large[i], "a quarter");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(draws_agree_with_libm_to_both_ends),
        cmocka_unit_test(gaps_are_geometric),
        cmocka_unit_test(size_weights_agree_with_libm),
        cmocka_unit_test(sizes_are_unbiased_in_a_cycle_and_across_a_change),
        cmocka_unit_test(bad_sizes_leave_the_sampler_alone),
        cmocka_unit_test(the_interval_scales_with_overhead_within_bounds),
        cmocka_unit_test(a_buffer_with_room_keeps_everything_at_weight_one),
        cmocka_unit_test(a_full_buffer_is_unbiased_for_early_and_late_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
