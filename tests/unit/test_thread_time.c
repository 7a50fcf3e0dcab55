/* The counted wait takes the place of the observer's estimate, and the parts still add up. */
#include "lockprof/analysis/thread_time.h"
#include "tests/unit/support/made_rows.h"

#include <setjmp.h>

#include <cmocka.h>

typedef int64_t parts_ms_t[TIME_PART_COUNT];

/* One thread for one second: what the observer saw of it, and the wait that the shim counted. */
static struct profile *observed(const parts_ms_t seen_ms, enum lock_kind kind, struct made_row row)
{
    static const enum thread_state states[TIME_PART_COUNT] = {
        [TIME_RUNNING] = STATE_RUNNING,   [TIME_RUNNABLE] = STATE_RUNNABLE,
        [TIME_LOCK_WAIT] = STATE_WAITING, [TIME_SLEEPING] = STATE_SLEEPING,
        [TIME_IDLE] = STATE_IDLE,
    };
    struct profile *profile = made_profile();
    profile->coverage.kinds |= 1U << LOCK_GLIBC;
    profile_intern_lock(profile, "table", kind);
    row.stack = "main;get";
    made_row_add(profile, row);
    uint32_t thread = profile_intern_thread(profile, "worker", 7);
    profile_row_at(profile, 0)->key.thread = thread;
    for (enum time_part part = 0; part < TIME_PART_COUNT; part++) {
        struct state_key key = {thread, states[part], part == TIME_LOCK_WAIT ? 0 : NO_LOCK, 0};
        if (seen_ms[part])
            profile_add_state_time(profile, key,
                                   (struct estimate){seen_ms[part] * MILLISECOND_NS, 0});
    }
    profile_add_observer_totals(
        profile,
        (struct observer_totals){1000 * MILLISECOND_NS, 1000 * MILLISECOND_NS, 100, 0, 0, 0});
    return profile;
}

/* Frees the profile. */
static void expect(struct profile *profile, bool covers_total, const parts_ms_t parts_ms)
{
    struct summary *summary = summary_new(profile);
    struct time_account account = time_account_of(summary);
    assert_int_equal(account.covers_total, covers_total);
    assert_int_equal(account.whole.total_ns, 1000 * MILLISECOND_NS);
    for (enum time_part part = 0; part < TIME_PART_COUNT; part++)
        assert_int_equal(account.whole.parts[part].value, parts_ms[part] * MILLISECOND_NS);
    time_account_clear(&account);
    summary_free(summary);
    profile_free(profile);
}

static void the_time_from_a_wake_up_to_running_is_wait(void **state G_GNUC_UNUSED)
{
    parts_ms_t seen = {[TIME_RUNNING] = 300, [TIME_RUNNABLE] = 300, [TIME_LOCK_WAIT] = 400};
    expect(observed(seen, LOCK_MUTEX, (struct made_row){.wait_ms = 600}), true,
           (parts_ms_t){[TIME_RUNNING] = 300, [TIME_RUNNABLE] = 100, [TIME_LOCK_WAIT] = 600});
}

static void a_loop_of_tries_looked_like_sleep(void **state G_GNUC_UNUSED)
{
    parts_ms_t seen = {[TIME_RUNNABLE] = 200, [TIME_SLEEPING] = 800};
    expect(observed(seen, LOCK_MUTEX, (struct made_row){.wait_ms = 700, .traits = TRAIT_TRY_LOOP}),
           true,
           (parts_ms_t){[TIME_RUNNABLE] = 200, [TIME_SLEEPING] = 100, [TIME_LOCK_WAIT] = 700});
}

static void spinning_looked_like_running(void **state G_GNUC_UNUSED)
{
    parts_ms_t seen = {[TIME_RUNNING] = 600, [TIME_IDLE] = 400};
    expect(observed(seen, LOCK_SPINLOCK, (struct made_row){.wait_ms = 500}), true,
           (parts_ms_t){[TIME_RUNNING] = 100, [TIME_IDLE] = 400, [TIME_LOCK_WAIT] = 500});
}

static void what_the_observer_overrated_goes_to_other_sleep(void **state G_GNUC_UNUSED)
{
    parts_ms_t seen = {[TIME_RUNNING] = 200, [TIME_LOCK_WAIT] = 500, [TIME_IDLE] = 300};
    expect(observed(seen, LOCK_MUTEX, (struct made_row){.wait_ms = 400}), true,
           (parts_ms_t){[TIME_RUNNING] = 200, [TIME_LOCK_WAIT] = 400, [TIME_IDLE] = 400});
}

static void a_wait_beyond_the_threads_seen_is_not_fitted_in(void **state G_GNUC_UNUSED)
{
    parts_ms_t seen = {[TIME_RUNNING] = 500, [TIME_LOCK_WAIT] = 500};
    expect(observed(seen, LOCK_MUTEX, (struct made_row){.wait_ms = 9000}), false, seen);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_time_from_a_wake_up_to_running_is_wait),
        cmocka_unit_test(a_loop_of_tries_looked_like_sleep),
        cmocka_unit_test(spinning_looked_like_running),
        cmocka_unit_test(what_the_observer_overrated_goes_to_other_sleep),
        cmocka_unit_test(a_wait_beyond_the_threads_seen_is_not_fitted_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
