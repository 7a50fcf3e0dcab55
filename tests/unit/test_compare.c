/* How often comparisons of several runs are wrong, on seeded simulated runs; and reading the work.
 */
#include "lockprof/compare/printout.h"
#include "lockprof/compare/sequence.h"
#include "tests/unit/support/diff_sides.h"
#include "tests/unit/support/statistics.h"

#include <math.h>

enum {
    ROUNDS = 30, /* the default time, for runs of 2 s */
    LOCKS = 3,
};

/* Of the logarithm of a run's wait: three standard deviations, and three steps. */
struct world {
    double noise;
    double load_step;    /* of the machine, from each run to the next */
    double stalls;       /* one run in ten has this besides, always upwards */
    double second_costs; /* what going second in a round adds */
    double slow_state;   /* what half of the runs have besides, by chance */
    double swing;        /* what the middle two of each four runs have besides */
};

static const struct world QUIET = {.noise = 0.03};
static const struct world BUSY = {.noise = 0.1, .load_step = 0.1};

static struct diff_run runs[SIDE_COUNT][ROUNDS];

static int make_runs(G_GNUC_UNUSED void **state)
{
    for (int i = 0; i < SIDE_COUNT * ROUNDS; i++)
        runs[i % 2][i / 2] = (struct diff_run){"run", new_run(2), .work = 1};
    return 0;
}

static int free_runs(G_GNUC_UNUSED void **state)
{
    for (int i = 0; i < SIDE_COUNT * ROUNDS; i++)
        profile_free((struct profile *)runs[i % 2][i / 2].profile);
    return 0;
}

/* `factor` scales the wait of the largest lock after. */
static void simulate(GRand *random, struct world world, double factor, unsigned rounds)
{
    static const char *const names[LOCKS] = {"large", "middling", "small"};
    double load = 0;
    for (unsigned round = 0; round < rounds; round++) {
        enum diff_side first = sequence_first_side(random);
        for (int second = 0; second < 2; second++) {
            int side = (int)first ^ second;
            load = 0.9 * load + world.load_step * draw_normal(random);
            double stall = g_rand_double(random) < 0.1 ? fabs(draw_normal(random)) : 0;
            double shared = load + world.stalls * stall + world.second_costs * second +
                            world.slow_state * g_rand_boolean(random) +
                            world.swing * (second != (int)(round % 2));
            for (int lock = 0; lock < LOCKS; lock++) {
                double wait_ns =
                    1e8 / pow(5, lock) * exp(shared + world.noise * draw_normal(random));
                use((struct profile *)runs[side][round].profile, names[lock], "serve", 1)
                    ->metrics[METRIC_WAIT_NS]
                    .value = llround(wait_ns * (side == AFTER && lock == 0 ? factor : 1));
            }
        }
    }
}

static struct diff_request request_for(unsigned rounds)
{
    return (struct diff_request){.runs = {runs[BEFORE], runs[AFTER]},
                                 .run_count = {rounds, rounds},
                                 .method = DIFF_DEFAULT_METHOD};
}

static struct diff *in_turns(double limit_pct)
{
    struct diff *clear = NULL;
    for (unsigned round = 1; round < ROUNDS && !clear; round++) {
        struct diff_request request = request_for(round);
        assert_true(sequence_look(&request, limit_pct, &clear, NULL));
    }
    struct diff_request request = request_for(ROUNDS);
    return clear ?: sequence_last_look(&request, ENDING_TIME, NULL);
}

static struct diff *sequentially(void)
{
    return in_turns(INFINITY);
}

static struct diff *with_a_gate(void)
{
    return in_turns(100);
}

static struct diff *three_a_side(void)
{
    struct diff_request request = request_for(3);
    return diff_compare(&request, NULL);
}

/* Shares of the tries, and the mean number of rounds. */
struct tally {
    double alarms, worse, better, within_bound, rounds;
};

static bool finds_change(const struct diff *diff)
{
    return diff->verdict != VERDICT_UNCHANGED && diff->verdict != VERDICT_INCONCLUSIVE;
}

static struct tally try_often(struct diff *(*judge)(void), struct world world, double factor,
                              int tries)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct tally tally = {0};
    double share = 1.0 / tries, true_change_pct = 100 * (factor - 1) / (1 + 0.2 + 0.04);
    for (int i = 0; i < tries; i++) {
        simulate(random, world, factor, judge == three_a_side ? 3 : ROUNDS);
        struct diff *diff = judge();
        tally.alarms += share * (finds_change(diff) || diff_lock_at(diff, 0)->matters);
        tally.worse += share * (diff->verdict == VERDICT_WORSE);
        tally.better += share * (diff->verdict == VERDICT_BETTER);
        tally.within_bound += share * (finds_change(diff) || true_change_pct <= diff->bound_pct);
        tally.rounds += share * diff->sides[BEFORE].runs;
        diff_free(diff);
    }
    return tally;
}

TEST(either_side_goes_first_whichever_did_before)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int orders[4] = {0};
    for (int i = 0; i < 4000; i++) {
        enum diff_side first = sequence_first_side(random);
        orders[2 * first + sequence_first_side(random)]++;
    }
    for (int i = 0; i < 4; i++)
        assert_between(orders[i], 900, 1100, "one order of two rounds");
}

TEST(stopping_early_keeps_false_alarms_rare)
{
    const struct world worlds[] = {BUSY,
                                   {.noise = 0.6},
                                   {.noise = 0.1, .stalls = 2},
                                   {.noise = 0.01, .second_costs = 0.4},
                                   {.noise = 0.02, .slow_state = 0.7},
                                   {.noise = 0.05, .swing = 0.4}};
    for (size_t i = 0; i < G_N_ELEMENTS(worlds); i++) {
        double alarms = try_often(sequentially, worlds[i], 1, 1000).alarms;
        print_message("world %zu: %.1f%% false alarms\n", i, 100 * alarms);
        assert_between(alarms, 0, 0.015, "false alarms");
    }
}

TEST(a_fifth_more_is_found_and_never_called_better)
{
    struct tally quiet = try_often(sequentially, QUIET, 1.2, 200);
    struct tally busy = try_often(sequentially, BUSY, 1.2, 200);
    assert_between(quiet.worse, 0.99, 1.001, "found on a quiet machine");
    assert_between(quiet.rounds, 3, 12, "rounds on a quiet machine");
    assert_between(busy.worse, 0.9, 1.001, "found on a busy machine");
    assert_true(quiet.better == 0 && busy.better == 0);
}

TEST(a_clear_answer_takes_few_rounds)
{
    assert_between(try_often(sequentially, BUSY, 10, 100).rounds, 2.99, 3.5, "a tenfold change");
    assert_between(try_often(sequentially, QUIET, 1, 100).rounds, 6, 20, "no change");
}

TEST(a_rise_near_the_limit_of_the_gate_gets_more_rounds)
{
    assert_between(try_often(sequentially, QUIET, 2, 50).rounds, 7.99, 9, "without a gate");
    assert_between(try_often(with_a_gate, QUIET, 2, 50).rounds, 25, ROUNDS + 0.01, "at the limit");
    assert_between(try_often(with_a_gate, QUIET, 5, 50).rounds, 2.99, 4, "far above it");
}

TEST(the_bound_on_no_change_holds)
{
    assert_between(try_often(sequentially, QUIET, 1.09, 200).within_bound, 0.99, 1.001, "quiet");
    assert_between(try_often(sequentially, BUSY, 1.15, 200).within_bound, 0.99, 1.001, "busy");
}

TEST(three_runs_a_side_overrule_the_assumed_noise)
{
    assert_between(try_often(three_a_side, QUIET, 1.3, 500).worse, 0.8, 1.001, "30% more");
    assert_between(try_often(three_a_side, (struct world){.noise = 0.15}, 1, 2000).alarms, 0, 0.05,
                   "as assumed");
    assert_between(try_often(three_a_side, (struct world){.noise = 0.6}, 1, 2000).alarms, 0, 0.055,
                   "far noisier");
}

TEST(a_small_lock_does_not_speak_for_a_large_one_in_doubt)
{
    static const int64_t large_ms[SIDE_COUNT][3] = {{700, 1000, 1400}, {1300, 950, 700}};
    for (int i = 0; i < SIDE_COUNT * 3; i++) {
        struct profile *profile = (struct profile *)runs[i / 3][i % 3].profile;
        use(profile, "large", "serve", large_ms[i / 3][i % 3]);
        use(profile, "middling", "serve", i / 3 == BEFORE ? 100 : 30);
        use(profile, "small", "serve", 1);
    }
    struct diff *diff = three_a_side();
    assert_int_equal(diff_lock_at(diff, 0)->verdict, VERDICT_BETTER);
    assert_true(diff->verdict == VERDICT_INCONCLUSIVE && diff->conflicting);
    diff_free(diff);
}

static double work_in(const char *pattern, const char *output)
{
    g_autoptr(GRegex) regex = printout_pattern(FIGURE_WORK, pattern, NULL);
    struct printout printout;
    printout_init(&printout, (const GRegex *[FIGURE_COUNT]){regex});
    for (const char *at = output; *at; at++) {
        printout_add(&printout, 0, at, 1);
        printout_add(&printout, 1, ".", 1);
    }
    printout_end(&printout);
    double work = printout_figure(&printout, FIGURE_WORK);
    printout_clear(&printout);
    return work;
}

TEST(work_is_the_last_match_if_all_of_it_is_a_number)
{
    assert_true(work_in("served (\\d+)$", "served 5\r\n\xff\nserved 70\r\nbye") == 70);
    assert_true(work_in("\\d\\S*$", "about 1.5e3") == 1500);
    assert_true(work_in("ops: (\\S+)", "ops: 1,200,000.5") == 1200000.5);
    assert_true(work_in("ops: (\\S+)", "ops: 12,5") == 0);
    assert_true(work_in("ops: (\\S+)", "ops: 12k") == 0);
    assert_true(work_in("ops: (\\S+)", "ops: nan") == 0);
    assert_true(work_in("(x)?ops", "ops") == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(either_side_goes_first_whichever_did_before),
        cmocka_unit_test(stopping_early_keeps_false_alarms_rare),
        cmocka_unit_test(a_fifth_more_is_found_and_never_called_better),
        cmocka_unit_test(a_clear_answer_takes_few_rounds),
        cmocka_unit_test(a_rise_near_the_limit_of_the_gate_gets_more_rounds),
        cmocka_unit_test(the_bound_on_no_change_holds),
        cmocka_unit_test(three_runs_a_side_overrule_the_assumed_noise),
        cmocka_unit_test(a_small_lock_does_not_speak_for_a_large_one_in_doubt),
        cmocka_unit_test(work_is_the_last_match_if_all_of_it_is_a_number),
    };
    return cmocka_run_group_tests(tests, make_runs, free_runs);
}
