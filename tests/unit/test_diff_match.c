/* Which locks, stacks and kinds of wait a comparison sets against each other. */
#include "lockprof/diff/digest.h"
#include "lockprof/diff/sites.h"
#include "tests/unit/support/diff_sides.h"
#include "tests/unit/support/statistics.h"

TEST(shifted_lines_that_collide_pair_in_order)
{
    use(before, "init (a.c:9)", "serve", 1000);
    use(before, "init (a.c:12)", "serve", 100);
    use(after, "init (a.c:12)", "serve", 1000);
    use(after, "init (a.c:15)", "serve", 100);
    assert_int_equal(compare(), VERDICT_INCONCLUSIVE);
    assert_string_equal(lock_named("init (a.c:12)")->name_before, "init (a.c:9)");
}

TEST(users_tell_a_shift_from_a_replacement)
{
    use(before, "init (a.c:9)", "evict", 1000);
    use(before, "init (a.c:12)", "serve", 100);
    use(after, "init (a.c:12)", "serve", 100);
    use(after, "init (a.c:15)", "flush", 1000);
    assert_int_equal(compare(), VERDICT_MOVED);
    assert_int_equal(lock_named("init (a.c:12)")->verdict, VERDICT_UNCHANGED);
    assert_int_equal(lock_named("init (a.c:15)")->verdict, VERDICT_NEW);
}

TEST(a_heap_lock_survives_the_renaming_of_its_maker)
{
    use(before, "init (a.c:9)", "serve", 1000);
    use(after, "create (b.c:70)", "serve", 1000);
    assert_int_equal(compare(), VERDICT_INCONCLUSIVE);
    assert_int_equal(result->locks->len, 1);
}

TEST(stripped_locks_and_frames_pair_in_order)
{
    use(before, "app+0x4040", "app+0xff0", 100);
    use(before, "app+0x4040", "app+0x1200", 700);
    use(after, "app+0x5040", "app+0x1010", 100);
    use(after, "app+0x5040", "app+0x1220", 2900);
    assert_int_equal(compare(), VERDICT_WORSE);
    const GArray *waiters = lock_named("app+0x5040")->stacks[ROLE_WAITER];
    assert_int_equal(waiters->len, 2);
    assert_close(diff_stack_at(waiters, 0)->rate[BEFORE], 7e7, 1e-9);
    assert_string_equal(first_function("app+0x5040", ROLE_WAITER), "app+0x1220");
}

static void assert_no_lock_is_renamed(void)
{
    compare();
    for (unsigned i = 0; i < result->locks->len; i++)
        assert_null(diff_lock_at(result, i)->name_before);
}

TEST(nothing_shifts_before_a_lock_that_kept_its_place)
{
    use(before, "open+0x2cc", "serve", 10);
    use(after, "open+0x26e", "serve", 10);
    use(before, "open+0x400", "flush", 1000);
    use(after, "open+0x400", "flush", 1000);
    assert_no_lock_is_renamed();
}

TEST(nothing_shifts_within_one_build)
{
    use(before, "open+0x2cc", "serve", 10);
    use(after, "open+0x26e", "serve", 10);
    profile_add_build(before, "c0ffee");
    profile_add_build(after, "c0ffee");
    profile_add_build(after, "11bc");
    assert_no_lock_is_renamed();
    profile_add_build(before, "22bc");
    compare();
    assert_string_equal(lock_named("open+0x26e")->name_before, "open+0x2cc");
}

TEST(one_shared_user_of_many_makes_no_pair)
{
    const char *const users[][4] = {{"close", "get", "put", "scan"},
                                    {"close", "flush", "log", "sync"}};
    for (int i = 0; i < 4; i++) {
        use(before, "open+0x2cc", users[BEFORE][i], 10);
        use(after, "open+0x26e", users[AFTER][i], 10);
    }
    assert_no_lock_is_renamed();
}

static void call_from(struct profile *profile, const char *caller, int64_t wait_ms)
{
    uint32_t frames[] = {profile_intern_frame(profile, &(struct profile_frame){.function = caller}),
                         profile_intern_frame(profile, &(struct profile_frame){.function = "put"})};
    struct row_key key = key_of(profile, "cache", "put");
    key.stack = profile_intern_stack(profile, frames, 2);
    profile_row_for(profile, &key)->metrics[METRIC_WAIT_NS].value = wait_ms * 1000000;
}

TEST(callers_that_are_not_shown_add_up_to_one_row)
{
    for (char caller[] = "a_caller_with_a_long_name"; *caller <= 'e'; ++*caller) {
        call_from(before, caller, 100);
        call_from(after, caller, 300);
    }
    compare();
    g_autoptr(GArray) sites = diff_sites(lock_named("cache"), ROLE_WAITER, 0);
    assert_int_equal(sites->len, 1);
    assert_int_equal(diff_site_at(sites, 0)->stacks, 5);
    assert_close(diff_site_at(sites, 0)->stack.rate[AFTER], 1.5e8, 1e-9);
    g_autoptr(GArray) wide = digest_causes(lock_named("cache"), 60);
    assert_string_equal(g_array_index(wide, struct cause, 0).after, "30.0 ms/s");
    g_autoptr(GArray) narrow = digest_causes(lock_named("cache"), 8);
    assert_int_equal(narrow->len, 1);
    assert_string_equal(g_array_index(narrow, struct cause, 0).after, "150 ms/s");
}

static void add_sleep(struct profile *profile, struct profile_lock class, int traits,
                      int64_t wait_ms)
{
    struct row_key key = {.lock = profile_intern_lock(profile, class.name, class.kind),
                          .stack = profile_intern_marker(profile, "serve"),
                          .traits = (uint16_t)traits};
    profile_lock_at(profile, key.lock)->group = class.group;
    profile_add_figure(profile, profile_row_for(profile, &key), METRIC_WAIT_NS,
                       (struct estimate){wait_ms * 1000000, 0});
}

static bool has_note(const char *part)
{
    for (unsigned i = 0; i < result->notes->len; i++)
        if (strstr(result->notes->pdata[i], part))
            return true;
    return false;
}

TEST(what_one_side_could_not_see_is_left_out_and_named)
{
    change("cache", 1000, 1000);
    struct profile_lock cache = {.name = "cache", .kind = LOCK_MUTEX};
    add_sleep(after, cache, TRAIT_RETAKE, 2000);
    add_sleep(after, cache, TRAIT_TRY_LOOP, 2000);
    add_sleep(after, cache, TRAIT_OBSERVED, 2000);
    add_sleep(after, (struct profile_lock){.name = "rows", .kind = LOCK_FUTEX}, 0, 3000);
    assert_int_equal(compare(), VERDICT_WORSE);
    assert_false(has_note("both sides"));

    before->coverage = COVERAGE_LOCK_CALLS;
    assert_int_equal(compare(), VERDICT_INCONCLUSIVE);
    assert_false(fails_gate(0));
    assert_close(result->total.rate[AFTER], 1e8, 1e-9);
    assert_true(has_note("After: 9.00 s of contention is left out"));
}

TEST(the_observer_alone_compares_with_the_shim)
{
    before->coverage = COVERAGE_SHIM;
    use(before, "cache", "serve", 1000);
    after->coverage.metrics = 1U << METRIC_WAIT_NS | 1U << METRIC_BLAME_NS;
    add_sleep(after, (struct profile_lock){.name = "cache", .kind = LOCK_MUTEX}, TRAIT_OBSERVED,
              1000);
    assert_int_equal(compare(), VERDICT_INCONCLUSIVE);
    assert_close(result->total.rate[AFTER], 1e8, 1e-9);
    assert_true(has_note("observer alone"));
}

TEST(other_waits_get_a_verdict_but_stay_out_of_the_whole)
{
    change("cache", 1000, 1000);
    struct profile_lock reply = {.name = "reply", .kind = LOCK_FUTEX, .group = GROUP_OTHER};
    struct profile_lock jobs = {.name = "jobs", .kind = LOCK_CONDITION, .group = GROUP_IDLE};
    add_sleep(before, reply, 0, 1000);
    add_sleep(after, reply, 0, 9000);
    add_sleep(after, jobs, 0, 9000);
    assert_int_equal(compare(), VERDICT_INCONCLUSIVE);
    assert_false(fails_gate(0));
    assert_int_equal(result->locks->len + result->other_waits->len, 2);
    assert_int_equal(diff_other_wait_at(result, 0)->verdict, VERDICT_WORSE);
    assert_close(diff_stack_at(diff_other_wait_at(result, 0)->stacks[ROLE_WAITER], 0)->rate[AFTER],
                 9e8, 1e-9);
}

TEST(a_class_that_the_sides_group_differently_is_still_one_class)
{
    struct profile_lock rows = {.name = "rows", .kind = LOCK_CONDITION, .group = GROUP_OTHER};
    add_sleep(before, rows, 0, 1000);
    rows.group = GROUP_LOCK;
    add_sleep(after, rows, 0, 1050);
    assert_int_equal(compare(), VERDICT_INCONCLUSIVE);
    assert_close(lock_named("rows")->wait.change_pct, 5, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(shifted_lines_that_collide_pair_in_order),
        CASE(users_tell_a_shift_from_a_replacement),
        CASE(a_heap_lock_survives_the_renaming_of_its_maker),
        CASE(stripped_locks_and_frames_pair_in_order),
        CASE(nothing_shifts_before_a_lock_that_kept_its_place),
        CASE(nothing_shifts_within_one_build),
        CASE(one_shared_user_of_many_makes_no_pair),
        CASE(callers_that_are_not_shown_add_up_to_one_row),
        CASE(what_one_side_could_not_see_is_left_out_and_named),
        CASE(the_observer_alone_compares_with_the_shim),
        CASE(other_waits_get_a_verdict_but_stay_out_of_the_whole),
        CASE(a_class_that_the_sides_group_differently_is_still_one_class),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
