/* The one word in which a lock's tracked waiters keep their weight and their accrued waiting. */
#include "shim/blame/blame.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <lockprof/random.h>

#define US UINT64_C(1024) /* a whole number of the word's units */
#define HOUR_NS (UINT64_C(3600) * 1000000000)

static void a_release_takes_the_waiting_since_the_last_by_weight(void **state)
{
    (void)state;
    struct instance lock = {0};
    assert_false(blame_has_accrued(&lock));
    blame_waiter_comes(&lock, 1, 100 * US);
    blame_waiter_comes(&lock, 7, 150 * US);
    assert_true(blame_has_waiters(&lock));
    assert_int_equal(blame_take_accrued_ns(&lock, 200 * US), (100 + 7 * 50) * US);
    assert_int_equal(blame_take_accrued_ns(&lock, 200 * US), 0);
    assert_int_equal(blame_take_accrued_ns(&lock, 210 * US), US * 8 * 10);
}

static void a_waiter_that_has_gone_leaves_its_waiting(void **state)
{
    (void)state;
    struct instance lock = {0};
    blame_waiter_comes(&lock, 3, 10 * US);
    blame_waiter_goes(&lock, 3, 30 * US);
    assert_false(blame_has_waiters(&lock));
    assert_true(blame_has_accrued(&lock));
    assert_int_equal(blame_take_accrued_ns(&lock, HOUR_NS), US * 3 * 20);
    assert_false(blame_has_accrued(&lock));
}

static void the_clock_may_wrap_in_the_word(void **state)
{
    (void)state;
    const uint64_t wrap_ns = (uint64_t)BLAME_UNIT_NS << (64 - BLAME_WEIGHT_BITS);
    for (uint64_t turns = 1; turns < 5000; turns *= 7) {
        struct instance lock = {0};
        blame_waiter_comes(&lock, BLAME_MAX_WEIGHT, turns * wrap_ns - US);
        assert_int_equal(blame_take_accrued_ns(&lock, turns * wrap_ns + US),
                         2 * US * BLAME_MAX_WEIGHT);
    }
}

static void one_charge_may_be_nine_hours(void **state)
{
    (void)state;
    struct instance lock = {0};
    blame_waiter_comes(&lock, 1, US);
    assert_int_equal(blame_take_accrued_ns(&lock, US + 9 * HOUR_NS), 9 * HOUR_NS);
}

static void the_weights_of_many_heavy_waiters_do_not_reach_the_time(void **state)
{
    (void)state;
    const uint64_t waiters = BLAME_WEIGHT_MASK / BLAME_MAX_WEIGHT;
    struct instance lock = {0};
    for (uint64_t i = 0; i < waiters; i++)
        blame_waiter_comes(&lock, BLAME_MAX_WEIGHT, US);
    assert_int_equal(blame_take_accrued_ns(&lock, 2 * US), waiters * BLAME_MAX_WEIGHT * US);
}

static void a_release_with_an_earlier_clock_takes_nothing_twice(void **state)
{
    (void)state;
    struct instance lock = {0};
    blame_waiter_comes(&lock, 2, 10 * US);
    assert_int_equal(blame_take_accrued_ns(&lock, 50 * US), 80 * US);
    assert_int_equal(blame_take_accrued_ns(&lock, 40 * US), 0);
    assert_int_equal(blame_take_accrued_ns(&lock, 60 * US), 20 * US);
}

static void a_charge_that_ran_ahead_of_the_last_waiter_is_no_debt(void **state)
{
    (void)state;
    struct instance lock = {0};
    blame_waiter_comes(&lock, 1, 10 * US);
    assert_int_equal(blame_take_accrued_ns(&lock, 50 * US), 40 * US);
    blame_waiter_goes(&lock, 1, 45 * US);
    assert_int_equal(blame_take_accrued_ns(&lock, 60 * US), 0);
    assert_false(blame_has_accrued(&lock));
    blame_waiter_comes(&lock, 1, 70 * US);
    assert_int_equal(blame_take_accrued_ns(&lock, 71 * US), US);
}

static void every_charge_matches_plain_sums_in_a_random_history(void **state)
{
    (void)state;
    struct lockprof_random random = {.state = 12};
    struct instance lock = {0};
    uint32_t weights[16] = {0};
    uint64_t now_ns = HOUR_NS * 1000, owed_ns = 0;
    for (int step = 0; step < 100000; step++) {
        uint64_t gap_ns = BLAME_UNIT_NS * (uint64_t)(lockprof_random_uniform(&random) * 100000);
        now_ns += gap_ns;
        for (int i = 0; i < 16; i++)
            owed_ns += weights[i] * gap_ns;
        int who = (int)(lockprof_random_uniform(&random) * 20);
        if (who >= 16) {
            assert_int_equal(blame_take_accrued_ns(&lock, now_ns), owed_ns);
            owed_ns = 0;
        } else if (weights[who]) {
            blame_waiter_goes(&lock, weights[who], now_ns);
            weights[who] = 0;
        } else {
            weights[who] = 1 + (uint32_t)(lockprof_random_uniform(&random) * BLAME_MAX_WEIGHT);
            blame_waiter_comes(&lock, weights[who], now_ns);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_release_takes_the_waiting_since_the_last_by_weight),
        cmocka_unit_test(a_waiter_that_has_gone_leaves_its_waiting),
        cmocka_unit_test(the_clock_may_wrap_in_the_word),
        cmocka_unit_test(one_charge_may_be_nine_hours),
        cmocka_unit_test(the_weights_of_many_heavy_waiters_do_not_reach_the_time),
        cmocka_unit_test(a_release_with_an_earlier_clock_takes_nothing_twice),
        cmocka_unit_test(a_charge_that_ran_ahead_of_the_last_waiter_is_no_debt),
        cmocka_unit_test(every_charge_matches_plain_sums_in_a_random_history),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
