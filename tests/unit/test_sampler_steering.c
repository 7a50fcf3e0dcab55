/* Whether steering holds the target, in simulated time. */
#include "tests/unit/support/simulation.h"

#include <glib.h>
#include <math.h>
#include <setjmp.h>

#include <cmocka.h>

#define WINDOW_S 0.25
#define SETTLING_S 2

static const double targets_pct[] = {0.2, 0.5, 1, 2, 4};

static const struct simulated_lock lock_bound[4] = {
    {25000, 1e5, 2e3, WAITS_EXPONENTIAL},
    {3000, 2e4, 5e4, WAITS_PARETO},
    {100, 500, 3e6, WAITS_EXPONENTIAL},
};

static void start(struct simulation *simulation, enum lockprof_policy policy, double target_pct)
{
    simulation_start(simulation, lock_bound, 1);
    simulation_configure(simulation, policy, target_pct);
}

/* Within the band from 2 s on. On the way it may cross the band's far side not even once. */
static void assert_settles(struct simulation *simulation, const char *when)
{
    const struct lockprof_sampler_options *options = &simulation->sampler.options;
    g_autofree char *what =
        g_strdup_printf("%s's overhead over its target of %g%%, %s",
                        lockprof_policy_name(options->policy), options->target_pct, when);
    double least = 0, most = INFINITY, settled_least = INFINITY, settled_most = 0;
    for (int window = 1; window * WINDOW_S <= SETTLING_S + 1; window++) {
        double ratio = simulation_run(simulation, WINDOW_S) / options->target_pct;
        bool is_settled = window * WINDOW_S >= SETTLING_S;
        if (ratio >= 0.5 || is_settled)
            least = 0.5;
        if (ratio <= 1.25 || is_settled)
            most = 1.25;
        assert_between(ratio, least, most, what);
        if (is_settled) {
            settled_least = fmin(settled_least, ratio);
            settled_most = fmax(settled_most, ratio);
        }
    }
    assert_between(settled_most - settled_least, 0, 0.2, "the swing once settled");
}

static void follow_a_tenfold_change(enum lockprof_policy policy, double target_pct, double load)
{
    struct simulation simulation;
    start(&simulation, policy, target_pct);
    simulation.load = load;
    assert_settles(&simulation, "from the start");
    simulation.load = 10 * load;
    assert_settles(&simulation, "after the load rose");
    simulation.load = load;
    assert_settles(&simulation, "after the load fell");
}

static void hybrid_settles_and_follows_the_load(void **state G_GNUC_UNUSED)
{
    for (size_t i = 0; i < G_N_ELEMENTS(targets_pct); i++)
        follow_a_tenfold_change(LOCKPROF_POLICY_HYBRID, targets_pct[i], 1);
}

/* Its clamp spans a hundredfold, so the load is chosen to keep the rate inside. */
static void overhead_settles_and_follows_the_load(void **state G_GNUC_UNUSED)
{
    for (size_t i = 0; i < G_N_ELEMENTS(targets_pct); i++)
        follow_a_tenfold_change(LOCKPROF_POLICY_OVERHEAD, targets_pct[i], targets_pct[i]);
}

/* The multipliers start far above where they matter, and a small excess moves them slowly. */
static void a_small_excess_from_many_quiet_locks_is_cut_in_time(void **state G_GNUC_UNUSED)
{
    for (int is_contended = 0; is_contended < 2; is_contended++) {
        for (int per_s = 80; per_s < 140; per_s += 10) {
            struct simulated_lock locks[41] = {0};
            for (int i = 0; i < 40; i++)
                locks[i] = (struct simulated_lock){is_contended * per_s, !is_contended * per_s, 2e6,
                                                   WAITS_EXPONENTIAL};
            struct simulation simulation;
            simulation_start(&simulation, locks, 1);
            simulation_configure(&simulation, LOCKPROF_POLICY_HYBRID, 0.2);
            assert_settles(&simulation, is_contended ? "with quiet locks" : "with quiet streams");
        }
    }
}

/* As with hundreds of threads, each stream is captured only a few times a second. */
static void slow_streams_do_not_make_steering_ring(void **state G_GNUC_UNUSED)
{
    for (int per_s = 80; per_s < 10000; per_s *= 10) {
        struct simulated_lock locks[41] = {0};
        for (int i = 0; i < 40; i++)
            locks[i] = (struct simulated_lock){0, per_s, 1, WAITS_EXPONENTIAL};
        struct simulation simulation;
        simulation_start(&simulation, locks, 1);
        simulation_configure(&simulation, LOCKPROF_POLICY_HYBRID, 0.02);
        simulation_run(&simulation, SETTLING_S);
        for (int window = 0; window < 10; window++)
            assert_between(simulation_run(&simulation, 0.5) / 0.02, 0.5, 1.25,
                           "overhead over its target");
    }
}

static void a_new_target_is_followed(void **state G_GNUC_UNUSED)
{
    struct simulation simulation;
    start(&simulation, LOCKPROF_POLICY_HYBRID, 4);
    assert_settles(&simulation, "from the start");
    simulation_configure(&simulation, LOCKPROF_POLICY_HYBRID, 0.2);
    assert_settles(&simulation, "after it was lowered");
    simulation_configure(&simulation, LOCKPROF_POLICY_HYBRID, 4);
    assert_settles(&simulation, "after it was raised");
}

static void the_budget_grows_with_the_cores_in_use(void **state G_GNUC_UNUSED)
{
    struct simulation simulation;
    start(&simulation, LOCKPROF_POLICY_HYBRID, 1);
    simulation.busy_cores = 32;
    simulation.load = 32;
    assert_settles(&simulation, "on 32 cores");
}

static void contention_comes_first(void **state G_GNUC_UNUSED)
{
    struct simulation simulation;
    start(&simulation, LOCKPROF_POLICY_HYBRID, 1);
    simulation_run(&simulation, SETTLING_S);
    simulation.uncontended_cost_ns = 0;
    simulation_run(&simulation, 1);
    assert_between(simulation.uncontended_cost_ns / 1e7, 0.1, 0.2, "uncontended's budget share");

    for (int i = 0; i < simulation.lock_count; i++)
        simulation.locks[i].contentions_per_s = 0;
    assert_settles(&simulation, "once the contention has gone");
}

/* Even at its least rate, the frantic lock costs more than all acquisitions may. */
static void a_frantic_lock_does_not_blind_a_rare_one(void **state G_GNUC_UNUSED)
{
    const struct simulated_lock locks[4] = {
        {50000, 0, 2e3, WAITS_EXPONENTIAL},
        {0, 1e8, 1, WAITS_EXPONENTIAL},
        {0, 20, 1, WAITS_EXPONENTIAL},
    };
    struct simulation simulation;
    simulation_start(&simulation, locks, 1);
    simulation_configure(&simulation, LOCKPROF_POLICY_HYBRID, 1);
    simulation_run(&simulation, SETTLING_S);
    assert_between(simulation_run(&simulation, 5), 0.5, 1.25, "overhead over its target");
    const struct sampled_total *rare = &simulation.totals[2].acquisitions;
    assert_true(rare->truth > 100);
    assert_close(rare->estimate, rare->truth, 0.01);
}

static void the_least_rate_gives_way_to_the_target(void **state G_GNUC_UNUSED)
{
    const struct simulated_lock locks[2] = {{0, 1e9, 1, WAITS_EXPONENTIAL}};
    struct simulation simulation;
    simulation_start(&simulation, locks, 1);
    simulation_configure(&simulation, LOCKPROF_POLICY_HYBRID, 1);
    simulation_run(&simulation, SETTLING_S);
    for (int window = 0; window < 8; window++)
        assert_between(simulation_run(&simulation, 0.5), 0.5, 1.25, "overhead over its target");
}

static void a_quiet_program_is_captured_whole(void **state G_GNUC_UNUSED)
{
    struct simulation simulation;
    start(&simulation, LOCKPROF_POLICY_HYBRID, 1);
    simulation.load = 0.01;
    simulation.busy_cores = 0.02;
    simulation_run(&simulation, 5);
    for (int i = 0; i < simulation.lock_count; i++) {
        const struct lock_totals *totals = &simulation.totals[i];
        assert_true(totals->wait_ns.truth > 0 && totals->wait_ns.estimate == totals->wait_ns.truth);
        assert_true(totals->acquisitions.estimate == totals->acquisitions.truth);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hybrid_settles_and_follows_the_load),
        cmocka_unit_test(overhead_settles_and_follows_the_load),
        cmocka_unit_test(a_small_excess_from_many_quiet_locks_is_cut_in_time),
        cmocka_unit_test(slow_streams_do_not_make_steering_ring),
        cmocka_unit_test(a_new_target_is_followed),
        cmocka_unit_test(the_budget_grows_with_the_cores_in_use),
        cmocka_unit_test(contention_comes_first),
        cmocka_unit_test(a_frantic_lock_does_not_blind_a_rare_one),
        cmocka_unit_test(the_least_rate_gives_way_to_the_target),
        cmocka_unit_test(a_quiet_program_is_captured_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
