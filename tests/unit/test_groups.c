/* Which waits count as contention, and what the report says of those that do not. */
#include "lockprof/analysis/groups.h"
#include "lockprof/pprof/pprof.h"
#include "lockprof/profile/filter.h"
#include "lockprof/profile/merge.h"
#include "lockprof/profile/observation.h"
#include "lockprof/profile/unknown_holders.h"
#include "tests/unit/support/made_rows.h"

#include <setjmp.h>

#include <cmocka.h>

struct sleep {
    const char *stack;
    uint16_t wait_traits, wake_traits;
    enum wait_group group;
};

static uint32_t add_class(struct profile *profile, const char *name, struct sleep sleep)
{
    uint32_t lock = profile_intern_lock(profile, name, LOCK_FUTEX);
    add_made_row(profile, lock, sleep.stack, .traits = sleep.wait_traits, .waits = 100,
                 .wait_ms = 900);
    add_made_row(profile, lock, "main;hand_on", .traits = sleep.wake_traits, .blame_ms = 900);
    return lock;
}

static int64_t total_ms(const struct profile *profile, enum metric metric)
{
    int64_t sum = 0;
    for (guint i = 0; i < profile->rows->len; i++)
        sum += profile_row_at(profile, i)->metrics[metric].value;
    return sum / MILLISECOND_NS;
}

static struct profile *through_a_file(struct profile *profile)
{
    g_autoptr(GBytes) bytes = pprof_encode(profile);
    profile_free(profile);
    return pprof_decode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), NULL);
}

static void frames_or_behaviour_decide(void **state G_GNUC_UNUSED)
{
    static const struct sleep cases[] = {
        {"app!;app!", 0, TRAIT_PEER, GROUP_LOCK},
        {"app!;app!", TRAIT_FUTILE, TRAIT_PEER | TRAIT_CROWD, GROUP_LOCK},
        {"app!;app!", 0, TRAIT_PEER | TRAIT_CROWD, GROUP_OTHER},
        {"app!;app!", 0, 0, GROUP_IDLE},
        {"app!;app!", TRAIT_TIMED_OUT, 0, GROUP_IDLE},
        {"main;absl::lts::Mutex::LockSlow(int);syscall", TRAIT_TIMED_OUT, 0, GROUP_LOCK},
        {"main;std::sync::once::Once::call;g_cond_wait", 0, 0, GROUP_IDLE},
        {"main;g_cond_wait", 0, TRAIT_PEER, GROUP_OTHER},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct profile *profile = made_profile();
        uint32_t lock = add_class(profile, "word", cases[i]);
        assert_int_equal(total_ms(profile, METRIC_WAIT_NS), 0);
        profile = through_a_file(profile);
        if (profile_lock_at(profile, lock)->group != cases[i].group)
            fail_msg("case %zu: %s", i, profile_lock_at(profile, lock)->reason);
        int64_t contention_ms = cases[i].group == GROUP_LOCK ? 900 : 0;
        assert_int_equal(total_ms(profile, METRIC_WAIT_NS), contention_ms);
        assert_int_equal(total_ms(profile, METRIC_BLAME_NS), contention_ms);
        assert_int_equal(total_ms(profile, METRIC_IDLE_NS), 900 - contention_ms);
        assert_int_equal(total_ms(profile, METRIC_IDLE_BLAME_NS), 900 - contention_ms);
        profile_free(profile);
    }
}

static void one_long_sleep_is_no_lock(void **state G_GNUC_UNUSED)
{
    struct profile *profile = made_profile();
    add_class(profile, "done", (struct sleep){.stack = "main", .wake_traits = TRAIT_PEER});
    profile_lock_at(profile, 0)->wait.longest_ns = 800 * MILLISECOND_NS;
    groups_assign(profile);
    assert_int_equal(profile_lock_at(profile, 0)->group, GROUP_OTHER);
    profile_free(profile);
}

static void a_merge_is_judged_as_a_whole(void **state G_GNUC_UNUSED)
{
    struct profile *sum = made_profile(), *part = made_profile();
    add_class(sum, "word", (struct sleep){.stack = "get"});
    add_class(part, "word", (struct sleep){.stack = "get", .wake_traits = TRAIT_PEER});
    groups_assign(sum);
    groups_assign(part);
    part->coverage = COVERAGE_LOCK_CALLS;
    profile_merge(sum, part);
    profile_merge(sum, part);
    assert_int_equal(total_ms(sum, METRIC_IDLE_NS), 2700);
    groups_assign(sum);
    assert_int_equal(total_ms(sum, METRIC_WAIT_NS), 2700);
    sum = through_a_file(sum);
    assert_true(covers_kind(sum->coverage, LOCK_MUTEX));
    assert_false(covers_kind(sum->coverage, LOCK_FUTEX));
    profile_free(sum);
    profile_free(part);
}

static void a_released_file_saw_only_lock_calls(void **state G_GNUC_UNUSED)
{
    struct profile *profile = pprof_load(TESTS_DIR "/samples/profile-v1.pb.gz", NULL);
    assert_memory_equal(&profile->coverage, &COVERAGE_LOCK_CALLS, sizeof profile->coverage);
    assert_int_equal(total_ms(profile, METRIC_IDLE_NS), 1500);
    profile_free(profile);
}

static void the_user_has_the_last_word(void **state G_GNUC_UNUSED)
{
    struct profile *profile = made_profile();
    add_class(profile, "queue", (struct sleep){.stack = "main;push"});
    uint32_t mutex = profile_intern_lock(profile, "gate", LOCK_MUTEX);
    add_made_row(profile, mutex, "main;park", .waits = 1, .wait_ms = 50);
    groups_assign(profile);
    groups_overrule(profile, &(struct overrules){.as_lock = (char *[]){"^push$", "absent", NULL},
                                                 .as_idle = (char *[]){"gate", NULL}});
    profile = through_a_file(profile);
    assert_int_equal(total_ms(profile, METRIC_WAIT_NS), 900);
    assert_int_equal(total_ms(profile, METRIC_IDLE_NS), 50);
    g_autofree char *text = report_text(profile, (struct report_options){.idle = true});
    assert_says(text, "counted as a lock: --as-lock says so");
    assert_says(text, "idle: --as-idle says so");
    assert_says(text, "--as-lock absent matches no class of wait");
    profile_free(profile);
}

static void a_filter_leaves_the_group_alone(void **state G_GNUC_UNUSED)
{
    struct profile *profile = made_profile();
    add_class(profile, "word", (struct sleep){.stack = "get", .wake_traits = TRAIT_PEER});
    groups_assign(profile);
    profile = filter_apply(&(struct filter){.frames = (char *[]){"get", NULL}}, profile);
    profile = through_a_file(profile);
    assert_int_equal(total_ms(profile, METRIC_WAIT_NS), 900);
    assert_string_equal(profile->filter, "--frame get");
    assert_int_equal(profile->left_out.blame_ns, 900 * MILLISECOND_NS);
    profile_free(profile);
}

static void an_other_wait_shows_when_it_rivals_the_locks(void **state G_GNUC_UNUSED)
{
    struct profile *profile = made_profile();
    add_class(profile, "meeting",
              (struct sleep){.stack = "main;step", .wake_traits = TRAIT_PEER | TRAIT_CROWD});
    add_class(profile, "pool", (struct sleep){.stack = "main;next_job"});
    groups_assign(profile);
    g_autofree char *alone = report_text(profile, (struct report_options){0});
    assert_says(alone, "meeting: 900 ms asleep, which may be a cost, mostly woken by hand_on");
    assert_says(alone, "as at a barrier");
    assert_omits(alone, "pool");

    uint32_t mutex = profile_intern_lock(profile, "table", LOCK_MUTEX);
    add_made_row(profile, mutex, "main;get", .waits = 1, .wait_ms = 9000);
    g_autofree char *outweighed = report_text(profile, (struct report_options){0});
    assert_omits(outweighed, "meeting");

    profile = filter_apply(&(struct filter){.locks = (char *[]){"pool", NULL}}, profile);
    g_autofree char *story = report_text(profile, (struct report_options){0});
    assert_says(story, "pool: 900 ms asleep, not counted as contention, mostly woken by hand_on");
    assert_says(story, "Who slept: 100% 900 ms next_job < main");
    g_autofree char *stacks = report_text(profile, (struct report_options){.view = VIEW_STACK});
    assert_says(stacks, "Slept 900 ms (100%) on pool next_job main");
    profile_free(profile);
}

static void no_contention_needs_evidence(void **state G_GNUC_UNUSED)
{
    struct profile *profile = made_profile();
    g_autofree char *by_shim = report_text(profile, (struct report_options){0});
    assert_omits(by_shim, "No contention");
    assert_says(by_shim, "(malloc, stdio)");

    profile->coverage = COVERAGE_ALL;
    profile_add_observer_totals(profile,
                                (struct observer_totals){.observed_ns = SECOND_NS, .moments = 100});
    struct estimate second = {.value = SECOND_NS};
    profile_add_state_time(profile, (struct state_key){0, STATE_RUNNING, NO_LOCK, 0}, second);
    g_autofree char *observed = report_text(profile, (struct report_options){0});
    assert_says(observed, "No contention");

    profile_add_state_time(profile, (struct state_key){0, STATE_UNEXPLAINED, NO_LOCK, 0}, second);
    g_autofree char *puzzled = report_text(profile, (struct report_options){0});
    assert_omits(puzzled, "No contention");
    profile_free(profile);
}

static void a_tiny_total_gets_one_line(void **state G_GNUC_UNUSED)
{
    struct profile *profile = made_profile();
    uint32_t mutex = profile_intern_lock(profile, "stats", LOCK_MUTEX);
    add_made_row(profile, mutex, "main;count", .waits = 9, .wait_ms = 1);
    g_autofree char *tiny = report_text(profile, (struct report_options){0});
    assert_says(tiny, "too little to matter");
    assert_omits(tiny, "stats");
    g_autofree char *asked = report_text(profile, (struct report_options){.top = 5});
    assert_says(asked, "Who waited");

    /* One long stall in an hour is a small share, but somebody felt it. */
    profile_add_span(profile, (struct span){SHOP_START_NS, 3600 * SECOND_NS});
    add_made_row(profile, mutex, "main;count", .waits = 1, .wait_ms = 2000);
    profile_lock_at(profile, mutex)->wait.longest_ns = 2 * SECOND_NS;
    g_autofree char *stall = report_text(profile, (struct report_options){0});
    assert_says(stall, "stats: 2.00 s of waiting");
    profile_free(profile);
}

static void a_crowded_report_gives_up_detail_to_fit_a_screen(void **state G_GNUC_UNUSED)
{
    struct profile *profile = made_profile();
    add_class(profile, "meeting",
              (struct sleep){.stack = "step", .wake_traits = TRAIT_PEER | TRAIT_CROWD});
    uint32_t pool = add_class(profile, "pool",
                              (struct sleep){"next_job", TRAIT_FUTILE, TRAIT_CROWD, GROUP_IDLE});
    add_made_row(profile, pool, "next_job", .waits = 25, .wait_ms = 1);
    for (int i = 0; i < 36; i++) {
        g_autofree char *name = g_strdup_printf("lock%d", i / 6);
        g_autofree char *code = g_strdup_printf("main;use%d", i);
        add_made_row(profile, profile_intern_lock(profile, name, LOCK_MUTEX), code, .waits = 1,
                     .wait_ms = 50 - i, .blame_ms = 50 - i, .call_ms = i);
    }
    profile_add_note(profile, "Something is lacking.");
    groups_assign(profile);
    assert_in_range(report_lines(profile), 20, 30);
    g_autofree char *text = report_text(profile, (struct report_options){0});
    const char *findings[] = {"lock0: ", "use0 < main", "calls on it", "herd on pool", "meeting"};
    for (size_t i = 0; i < G_N_ELEMENTS(findings); i++)
        assert_says(text, findings[i]);
    profile_free(profile);
}

static void an_unknown_holder_comes_with_the_reason(void **state G_GNUC_UNUSED)
{
    struct profile *profile = made_profile();
    struct row_key key = {.lock = profile_intern_lock(profile, "robust", LOCK_MUTEX),
                          .stack = unknown_holder_stack(profile, HOLDER_DIED)};
    profile_row_for(profile, &key)->metrics[METRIC_BLAME_NS].value = SECOND_NS;
    add_made_row(profile, key.lock, "main;get", .waits = 1, .wait_ms = 1000);
    g_autofree char *text = report_text(profile, (struct report_options){0});
    assert_says(text, "(100% of all), mostly behind an unknown holder");
    assert_says(text, "[unknown holder] it died holding the lock");
    profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_or_behaviour_decide),
        cmocka_unit_test(one_long_sleep_is_no_lock),
        cmocka_unit_test(a_merge_is_judged_as_a_whole),
        cmocka_unit_test(a_released_file_saw_only_lock_calls),
        cmocka_unit_test(the_user_has_the_last_word),
        cmocka_unit_test(a_filter_leaves_the_group_alone),
        cmocka_unit_test(an_other_wait_shows_when_it_rivals_the_locks),
        cmocka_unit_test(no_contention_needs_evidence),
        cmocka_unit_test(a_tiny_total_gets_one_line),
        cmocka_unit_test(a_crowded_report_gives_up_detail_to_fit_a_screen),
        cmocka_unit_test(an_unknown_holder_comes_with_the_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
