/* Whether weighted totals are unbiased, and their intervals honest, over many simulated runs. */
#include "tests/unit/support/simulation.h"

#include <glib.h>
#include <setjmp.h>

#include <cmocka.h>

enum {
    PHASES = 10,
    LOCKS = 3
};

#define PHASE_S 0.1

static const struct simulated_lock light_tails[LOCKS + 1] = {
    {20000, 1e6, 2e3, WAITS_EXPONENTIAL},
    {6000, 1e5, 2e5, WAITS_EXPONENTIAL},
    {400, 2000, 3e6, WAITS_EXPONENTIAL},
};

static const struct simulated_lock heavy_tails[LOCKS + 1] = {
    {15000, 1e6, 5e3, WAITS_PARETO},
    {6000, 1e5, 5e4, WAITS_PARETO},
    {6000, 2000, 5e3, WAITS_SPIKED},
};

/* What changes in every other phase. */
enum retuning {
    NOTHING,
    TARGET, /* and one lock's state is reclaimed */
    TARGET_AND_POLICY,
};

struct scenario {
    const char *name;
    const struct simulated_lock *locks;
    double loads[PHASES];
    enum retuning retuning;
};

static const struct scenario scenarios[] = {
    {"bursts", light_tails, {0.1, 0.1, 0.1, 5, 0, 0.1, 0.1, 0.1, 4, 0.1}, NOTHING},
    {"heavy tails", heavy_tails, {1, 1, 1, 1, 1, 1, 1, 1, 1, 1}, NOTHING},
    {"rate changes", light_tails, {0.2, 0.2, 0.2, 2, 2, 2, 2, 0.2, 0.2, 0.2}, NOTHING},
    {"target changes", light_tails, {1, 1, 1, 1, 1, 1, 1, 1, 1, 1}, TARGET},
    {"policy changes", light_tails, {1, 1, 1, 1, 1, 1, 1, 1, 1, 1}, TARGET_AND_POLICY},
};

enum quantity {
    ACQUISITIONS,
    CONTENTIONS,
    WAIT,
    QUANTITIES
};

struct verdicts {
    struct run_errors each_lock[QUANTITIES][LOCKS], any_lock[QUANTITIES];
};

static void run_once(const struct scenario *scenario, enum lockprof_policy policy, double scale,
                     bool draws_lots, uint64_t seed, struct verdicts *verdicts)
{
    struct simulation simulation;
    simulation_start(&simulation, scenario->locks, seed);
    simulation.draws_lots = draws_lots;
    for (int phase = 0; phase < PHASES; phase++) {
        enum retuning retuning = phase % 2 ? scenario->retuning : NOTHING;
        int shift = retuning == TARGET_AND_POLICY ? 1 + phase / 2 : 0;
        simulation_configure(&simulation, (policy + shift) % LOCKPROF_POLICY_COUNT,
                             retuning == NOTHING ? 1 : 0.3);
        if (retuning != NOTHING)
            simulation.states[phase % LOCKS] = (struct lockprof_lock_state){0};
        simulation.load = scale * scenario->loads[phase];
        simulation_run(&simulation, PHASE_S);
    }
    for (int lock = 0; lock < LOCKS; lock++) {
        const struct lock_totals *totals = &simulation.totals[lock];
        struct sampled_total each[] = {totals->acquisitions, totals->contentions, totals->wait_ns};
        for (int quantity = 0; quantity < QUANTITIES; quantity++) {
            run_errors_add(&verdicts->each_lock[quantity][lock], each[quantity]);
            run_errors_add(&verdicts->any_lock[quantity], each[quantity]);
        }
    }
}

static void judge(const struct scenario *scenario, enum lockprof_policy policy, double scale,
                  int runs, bool draws_lots)
{
    static const char *const names[QUANTITIES] = {"acquisitions", "contentions", "wait"};
    struct verdicts verdicts = {0};
    for (int seed = 0; seed < runs; seed++)
        run_once(scenario, policy, scale, draws_lots, (uint64_t)seed, &verdicts);
    for (int quantity = 0; quantity < QUANTITIES; quantity++) {
        g_autofree char *what = g_strdup_printf("%s's %s under %s", lockprof_policy_name(policy),
                                                names[quantity], scenario->name);
        for (int lock = 0; lock < LOCKS; lock++)
            assert_unbiased(&verdicts.each_lock[quantity][lock], what);
        const struct run_errors *pooled = &verdicts.any_lock[quantity];
        if (scenario->retuning == TARGET_AND_POLICY)
            continue; /* The intervals are then partly those of the other policies. */
        if (policy == LOCKPROF_POLICY_ALL)
            assert_true(pooled->inexact_runs == 0);
        if (policy != LOCKPROF_POLICY_HYBRID)
            continue;
        print_message("%-44s bias %+.2f%%, coverage %.1f%%\n", what,
                      100 * pooled->errors / pooled->truths,
                      100 * pooled->covered_runs / pooled->inexact_runs);
        assert_covered(pooled, what);
    }
}

static void hybrid_is_unbiased_and_its_intervals_cover(void **state G_GNUC_UNUSED)
{
    for (size_t i = 0; i < G_N_ELEMENTS(scenarios); i++)
        judge(&scenarios[i], LOCKPROF_POLICY_HYBRID, 1, 300, true);
}

static void so_it_is_when_long_waits_take_turns(void **state G_GNUC_UNUSED)
{
    for (size_t i = 0; i < G_N_ELEMENTS(scenarios); i++)
        judge(&scenarios[i], LOCKPROF_POLICY_HYBRID, 1, 300, false);
}

/* Two call sites alternate strictly, one with waits three times the other's. */
static void turns_make_the_total_right_and_favour_no_site(void **state G_GNUC_UNUSED)
{
    const double waits_ns[] = {1e5, 3e5}, pairs = 5000;
    double sites_ns[2] = {0};
    for (uint64_t seed = 0; seed < 200; seed++) {
        struct simulation cold;
        simulation_start(&cold, light_tails, seed);
        simulation_configure(&cold, LOCKPROF_POLICY_HYBRID, 1);
        cold.sampler.multiplier = 0.001;
        double total_ns = 0;
        for (int i = 0; i < 2 * pairs; i++) {
            struct lockprof_plan plan = {lockprof_random_uniform(&cold.random), 0.5, 0.001};
            double weighted_ns =
                waits_ns[i % 2] * lockprof_sampler_weigh_in_turn(&cold.sampler, &cold.states[0],
                                                                 &plan, waits_ns[i % 2]);
            sites_ns[i % 2] += weighted_ns / 200;
            total_ns += weighted_ns;
        }
        assert_close(total_ns, pairs * (waits_ns[0] + waits_ns[1]), 0.03);
    }
    assert_close(sites_ns[0], pairs * waits_ns[0], 0.05);
    assert_close(sites_ns[1], pairs * waits_ns[1], 0.02);
}

static void the_other_policies_are_unbiased(void **state G_GNUC_UNUSED)
{
    for (size_t i = 0; i < G_N_ELEMENTS(scenarios); i++) {
        judge(&scenarios[i], LOCKPROF_POLICY_FIXED, 0.2, 200, false);
        judge(&scenarios[i], LOCKPROF_POLICY_CONTENTION, 0.2, 200, false);
        judge(&scenarios[i], LOCKPROF_POLICY_OVERHEAD, 0.2, 200, false);
        judge(&scenarios[i], LOCKPROF_POLICY_ALL, 0.005, 200, false);
    }
}

/* Tracking them all would take the whole budget, and leave nothing to capture with. */
static void forty_busy_locks_leave_each_a_share_of_captures(void **state G_GNUC_UNUSED)
{
    struct simulated_lock locks[42] = {{400, 2000, 3e6, WAITS_EXPONENTIAL}};
    for (int i = 1; i <= 40; i++)
        locks[i] = (struct simulated_lock){4000, 1e4, 5e3, WAITS_EXPONENTIAL};
    struct simulation simulation;
    simulation_start(&simulation, locks, 1);
    simulation_configure(&simulation, LOCKPROF_POLICY_HYBRID, 1);
    simulation_run(&simulation, 10);
    for (int i = 0; i <= 40; i++)
        assert_close(simulation.totals[i].wait_ns.estimate, simulation.totals[i].wait_ns.truth,
                     i == 0 ? 0.01 : 0.25);
}

/* A program that cycles through 100 call sites would show a fixed gap of 100 only one of them. */
static void a_periodic_program_does_not_alias(void **state G_GNUC_UNUSED)
{
    for (int policy = 0; policy < LOCKPROF_POLICY_ALL; policy++) {
        struct simulation warm;
        simulation_start(&warm, light_tails, 1);
        simulation_configure(&warm, policy, 4);
        simulation_run(&warm, 0.5);

        double acquisitions[100] = {0}, contentions[100] = {0};
        for (uint64_t at = 0; at < 10000000;) {
            at += lockprof_sampler_next_gap(&warm.sampler, &warm.streams[0], 0,
                                            warm.now_ns + at * 1000, &warm.random);
            acquisitions[at % 100] += 1.0 / warm.streams[0].probability;
        }
        for (int at = 0; at < 2000000; at++) {
            struct lockprof_plan plan;
            lockprof_sampler_plan(&warm.sampler, &warm.states[0], warm.now_ns, &warm.random, &plan);
            contentions[at % 100] += lockprof_sampler_weigh(&warm.sampler, &plan, 1000);
        }
        for (int site = 0; site < 100; site++) {
            assert_close(acquisitions[site], 100000, 0.3);
            assert_close(contentions[site], 20000, 0.35);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hybrid_is_unbiased_and_its_intervals_cover),
        cmocka_unit_test(so_it_is_when_long_waits_take_turns),
        cmocka_unit_test(turns_make_the_total_right_and_favour_no_site),
        cmocka_unit_test(the_other_policies_are_unbiased),
        cmocka_unit_test(forty_busy_locks_leave_each_a_share_of_captures),
        cmocka_unit_test(a_periodic_program_does_not_alias),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
