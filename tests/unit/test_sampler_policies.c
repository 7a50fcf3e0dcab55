/* Each policy's stated rules, through the public interface. */
#include "tests/unit/support/statistics.h"

#include <lockprof/sampler.h>

#include <errno.h>
#include <glib.h>
#include <math.h>
#include <setjmp.h>

#include <cmocka.h>

#define assert_equal(value, expected) assert_close(value, expected, 1e-5)

/* One lock under one sampler. The clock stands still, so the lock is as busy as can be. */
struct rig {
    struct lockprof_sampler sampler;
    struct lockprof_lock_state lock;
    struct lockprof_random random;
    uint64_t now_ns;
};

static struct rig rig_for(enum lockprof_policy policy)
{
    struct rig rig = {.random.state = 1, .now_ns = 1000000000};
    struct lockprof_sampler_options options;
    lockprof_sampler_default_options(&options, sizeof options);
    options.policy = policy;
    assert_int_equal(lockprof_sampler_configure(&rig.sampler, &options), 0);
    return rig;
}

static void see_waits(struct rig *rig, int count, double wait_ns)
{
    const struct lockprof_plan certain = {0.5, 1, 1};
    for (int i = 0; i < count; i++)
        lockprof_sampler_observe(&rig->sampler, &rig->lock, &certain, wait_ns, rig->now_ns);
}

static struct lockprof_plan plan_next(struct rig *rig)
{
    struct lockprof_plan plan;
    lockprof_sampler_plan(&rig->sampler, &rig->lock, rig->now_ns, &rig->random, &plan);
    return plan;
}

static double rate_pct(struct rig *rig)
{
    return 100 * plan_next(rig).capture_probability;
}

static double stream_rate_pct(struct rig *rig)
{
    struct lockprof_stream stream = {0};
    lockprof_sampler_next_gap(&rig->sampler, &stream, 0, rig->now_ns, &rig->random);
    return 100.0 * stream.probability;
}

static void steer(struct rig *rig, int periods, double overhead_pct)
{
    struct lockprof_usage usage = {5e7, 5e7, 5e7 * overhead_pct / 100, 0, 0};
    for (int i = 0; i < periods; i++)
        lockprof_sampler_steer(&rig->sampler, &usage);
}

static void fixed_and_all_never_change_their_rate(void **state G_GNUC_UNUSED)
{
    struct rig rigs[] = {rig_for(LOCKPROF_POLICY_FIXED), rig_for(LOCKPROF_POLICY_ALL)};
    for (int i = 0; i < 2; i++) {
        double expected_pct = i ? 100 : 1;
        assert_equal(rate_pct(&rigs[i]), expected_pct);
        see_waits(&rigs[i], 50, 1e9);
        steer(&rigs[i], 10, 50);
        assert_equal(rate_pct(&rigs[i]), expected_pct);
        assert_equal(stream_rate_pct(&rigs[i]), expected_pct);
    }
}

static void the_first_ten_events_are_always_captured(void **state G_GNUC_UNUSED)
{
    struct rig rigs[] = {rig_for(LOCKPROF_POLICY_CONTENTION), rig_for(LOCKPROF_POLICY_HYBRID)};
    for (int i = 0; i < 2; i++) {
        steer(&rigs[i], 20, 50);
        for (int event = 0; event < 10; event++) {
            struct lockprof_plan plan = plan_next(&rigs[i]);
            assert_equal(lockprof_sampler_weigh(&rigs[i].sampler, &plan, 10), 1);
            see_waits(&rigs[i], 1, 10);
        }
        assert_true(rate_pct(&rigs[i]) <= 1);
    }
}

static double rate_pct_at_mean_wait(struct rig rig, double wait_ns)
{
    see_waits(&rig, 200, wait_ns);
    assert_equal(100 * lockprof_sampler_rate(&rig.sampler, &rig.lock), rate_pct(&rig));
    return rate_pct(&rig);
}

static void contention_has_three_rates(void **state G_GNUC_UNUSED)
{
    struct rig rig = rig_for(LOCKPROF_POLICY_CONTENTION);
    assert_equal(rate_pct_at_mean_wait(rig, 1.01e6), 100);
    assert_equal(rate_pct_at_mean_wait(rig, 0.99e6), 10);
    assert_equal(rate_pct_at_mean_wait(rig, 1.01e5), 10);
    assert_equal(rate_pct_at_mean_wait(rig, 0.99e5), 1);
}

static void the_average_moves_by_a_tenth_and_decays(void **state G_GNUC_UNUSED)
{
    struct rig rig = rig_for(LOCKPROF_POLICY_CONTENTION);
    see_waits(&rig, 19, 1e6);
    see_waits(&rig, 1, 2e6);
    assert_equal(rig.lock.mean_wait_ns, 1.1e6);
    lockprof_sampler_count_operations(&rig.sampler, &rig.lock, 979);
    assert_equal(rate_pct(&rig), 100);
    lockprof_sampler_count_operations(&rig.sampler, &rig.lock, 1);
    assert_equal(rig.lock.mean_wait_ns, 0.99e6);
    assert_equal(rate_pct(&rig), 10);
    lockprof_sampler_count_operations(&rig.sampler, &rig.lock, 25500);
    assert_equal(rig.lock.mean_wait_ns, 0.99e6 * pow(0.9, 25));
    assert_equal(rate_pct(&rig), 1);
}

static void overhead_steers_one_rate_within_its_clamp(void **state G_GNUC_UNUSED)
{
    struct rig rig = rig_for(LOCKPROF_POLICY_OVERHEAD);
    assert_equal(rate_pct(&rig), 1);
    steer(&rig, 1, 2);
    assert_between(rate_pct(&rig), 0.4, 0.9, "the rate after overspending twofold");
    assert_equal(rate_pct_at_mean_wait(rig, 1e8), rate_pct(&rig));
    assert_equal(stream_rate_pct(&rig), rate_pct(&rig));
    steer(&rig, 100, 2);
    assert_equal(rate_pct(&rig), 0.1);
    assert_equal(rig.sampler.overhead_pct, 2);
    steer(&rig, 100, 0);
    assert_equal(rate_pct(&rig), 10);
}

static void hybrid_multiplies_a_priority_and_favours_quiet_locks(void **state G_GNUC_UNUSED)
{
    struct rig rig = rig_for(LOCKPROF_POLICY_HYBRID);
    rig.sampler.multiplier = 0.02;
    assert_equal(rate_pct_at_mean_wait(rig, 2e6), 10 * 0.02);
    assert_equal(rate_pct_at_mean_wait(rig, 2e5), 3 * 0.02);
    assert_equal(rate_pct_at_mean_wait(rig, 2e4), 0.5 * 0.02);
    for (int i = 0; i < 200; i++) {
        rig.now_ns += 50000000;
        see_waits(&rig, 1, 2e4);
    }
    assert_equal(rate_pct(&rig), 100);
}

static void hybrid_never_misses_a_stall_on_a_quiet_lock(void **state G_GNUC_UNUSED)
{
    struct rig rig = rig_for(LOCKPROF_POLICY_HYBRID);
    steer(&rig, 100, 50);
    see_waits(&rig, 200, 100);
    rig.now_ns += 1800000000;
    for (int i = 0; i < 1000; i++) {
        struct lockprof_plan plan = plan_next(&rig);
        assert_true(plan.capture_probability < 1);
        assert_true(plan.capture_probability <= plan.track_probability);
        assert_equal(lockprof_sampler_weigh(&rig.sampler, &plan, 60e6), 1);
    }
    assert_equal(lockprof_sampler_blame_probability(&rig.sampler, &rig.lock, 60e6), 1);
    assert_between(lockprof_sampler_blame_probability(&rig.sampler, &rig.lock, 0), 1e-9, 0.1,
                   "the chance of capturing a blameless holder");
}

static void without_state_the_rate_is_fixed(void **state G_GNUC_UNUSED)
{
    struct rig rigs[] = {rig_for(LOCKPROF_POLICY_CONTENTION), rig_for(LOCKPROF_POLICY_HYBRID)};
    for (int i = 0; i < 2; i++) {
        struct lockprof_plan plan;
        lockprof_sampler_plan(&rigs[i].sampler, NULL, 0, &rigs[i].random, &plan);
        plan.draw = 0.009;
        assert_equal(lockprof_sampler_weigh(&rigs[i].sampler, &plan, 1e3), 100);
        plan.draw = 0.011;
        assert_equal(lockprof_sampler_weigh(&rigs[i].sampler, &plan, 1e3), 0);
        /* Hybrid needs no state to see that a wait is long. */
        assert_equal(lockprof_sampler_weigh(&rigs[i].sampler, &plan, 1e9), i);
    }
}

static void bad_options_change_nothing(void **state G_GNUC_UNUSED)
{
    struct rig rig = rig_for(LOCKPROF_POLICY_FIXED);
    const struct lockprof_sampler before = rig.sampler;
    const double bad_values[] = {-1, NAN, INFINITY};
    size_t first = offsetof(struct lockprof_sampler_options, target_pct);
    for (size_t offset = first; offset < sizeof before.options; offset += sizeof(double)) {
        for (size_t i = 0; i < G_N_ELEMENTS(bad_values); i++) {
            struct lockprof_sampler_options options = before.options;
            memcpy((char *)&options + offset, &bad_values[i], sizeof(double));
            assert_int_equal(lockprof_sampler_configure(&rig.sampler, &options), -EINVAL);
        }
    }
    assert_memory_equal(&rig.sampler, &before, sizeof before);
}

static void options_from_an_older_caller_get_defaults(void **state G_GNUC_UNUSED)
{
    struct lockprof_sampler sampler = {0};
    struct lockprof_sampler_options options = {.alpha = NAN};
    lockprof_sampler_default_options(&options, offsetof(struct lockprof_sampler_options, alpha));
    assert_true(isnan(options.alpha));
    assert_int_equal(lockprof_sampler_configure(&sampler, &options), 0);
    assert_equal(sampler.options.alpha, 0.1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fixed_and_all_never_change_their_rate),
        cmocka_unit_test(the_first_ten_events_are_always_captured),
        cmocka_unit_test(contention_has_three_rates),
        cmocka_unit_test(the_average_moves_by_a_tenth_and_decays),
        cmocka_unit_test(overhead_steers_one_rate_within_its_clamp),
        cmocka_unit_test(hybrid_multiplies_a_priority_and_favours_quiet_locks),
        cmocka_unit_test(hybrid_never_misses_a_stall_on_a_quiet_lock),
        cmocka_unit_test(without_state_the_rate_is_fixed),
        cmocka_unit_test(bad_options_change_nothing),
        cmocka_unit_test(options_from_an_older_caller_get_defaults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
