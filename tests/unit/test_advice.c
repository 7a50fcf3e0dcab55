/* Each kind of advice: a profile that calls for it, and near misses that must not get it. */
#include "lockprof/analysis/advice.h"
#include "lockprof/analysis/groups.h"
#include "lockprof/profile/observation.h"
#include "tests/unit/support/made_rows.h"

#include <setjmp.h>

#include <cmocka.h>

/* A profile whose lock 0 was waited for for 800 ms. */
static struct profile *contended(enum lock_kind kind, struct made_row waiter)
{
    struct profile *profile = made_profile();
    profile_intern_lock(profile, "table", kind);
    waiter.stack = waiter.stack ?: "main;get";
    waiter.waits = waiter.waits ?: 100;
    waiter.wait_ms = 800;
    made_row_add(profile, waiter);
    return profile;
}

/* Frees the profile. `kinds` are all that lock 0 may get, and `words` are in the report. */
static void expect(struct profile *profile, const char *kinds, const char *words)
{
    groups_assign(profile);
    struct summary *summary = summary_new(profile);
    g_autofree struct behaviour *behaviours = behaviours_of(profile);
    const GArray *classes = summary->locks->len ? summary->locks : summary->idle_locks;
    g_autoptr(GArray) list = advice_for(summary, group_at(classes, 0), &behaviours[0]);
    g_autoptr(GString) found = g_string_new(NULL);
    for (guint i = 0; i < list->len; i++)
        g_string_append(found, advice_at(list, i)->kind);
    assert_string_equal(found->str, kinds);
    g_autofree char *text = report_text(profile, (struct report_options){0});
    check_text(text, words ?: "Advice", words != NULL);
    summary_free(summary);
    profile_free(profile);
}

static void add_cause(struct profile *profile, const char *stack, enum thread_state state,
                      const char *call, int64_t wait_ms)
{
    struct cause_key key = {{{0, made_stack(profile, stack)}}, 1, state, call, ""};
    profile_add_cause(profile, &key, (struct estimate){.value = wait_ms * MILLISECOND_NS});
}

static struct profile *held_while(enum thread_state state, const char *call, int64_t percent)
{
    struct profile *profile = contended(LOCK_MUTEX, (struct made_row){0});
    add_cause(profile, "main;flush", state, call, percent);
    add_cause(profile, "main;compute", STATE_RUNNING, "", 100 - percent);
    return profile;
}

static void what_the_holder_did(void **state G_GNUC_UNUSED)
{
    expect(held_while(STATE_IO, "fdatasync", 80), "io", "release it before the I/O (fdatasync)");
    expect(held_while(STATE_IO, "fdatasync", 30), "", NULL);
    expect(held_while(STATE_SLEEPING, "nanosleep", 80), "sleep", "before the sleep");
    expect(held_while(STATE_SLEEPING, "nanosleep", 30), "", NULL);
    expect(held_while(STATE_RUNNABLE, "", 80), "preempted", "holders lose their CPU");
    expect(held_while(STATE_RUNNABLE, "", 30), "", NULL);

    struct profile *free_meanwhile = contended(LOCK_MUTEX, (struct made_row){0});
    add_cause(free_meanwhile, NAME_WAKE_UP, STATE_RUNNABLE, "", 100);
    expect(free_meanwhile, "", NULL);
}

static void a_guess_is_not_explained(void **state G_GNUC_UNUSED)
{
    for (int is_guess = 0; is_guess <= 1; is_guess++) {
        struct profile *profile = held_while(STATE_IO, "fdatasync", 80);
        add_made_row(profile, 0, "main;flush", .blame_ms = 800);
        struct estimate *wait = &profile_row_at(profile, 0)->metrics[METRIC_WAIT_NS];
        wait->variance = (is_guess ? 4 : 0.1) * (double)wait->value * (double)wait->value;
        g_autofree char *text = report_text(profile, (struct report_options){0});
        check_text(text, "because", !is_guess);
        expect(profile, is_guess ? "" : "io", is_guess ? NULL : "before the I/O");
    }
}

static struct profile *taken_often(int64_t acquisitions, const char *blamed)
{
    struct profile *profile = contended(LOCK_MUTEX, (struct made_row){0});
    add_made_row(profile, 0, "main;lookup", .acquisitions = acquisitions,
                 .hold_us = acquisitions / 10, .blame_ms = 100);
    add_made_row(profile, 0, "main;compact", .acquisitions = 2, .hold_us = 100000);
    add_made_row(profile, 0, blamed, .blame_ms = 700);
    return profile;
}

static void too_many_short_acquisitions(void **state G_GNUC_UNUSED)
{
    expect(taken_often(1000000, "main;lookup"), "short_holds", "taken 1.00M times a second");
    expect(taken_often(1000000, NAME_WAKE_UP), "short_holds",
           "Who took it most: 100% 1.00M lookup < main");
    expect(taken_often(1000000, "main;compact"), "", NULL);
    expect(taken_often(1000, "main;lookup"), "", NULL);
}

static struct profile *sharded(int64_t instances, int64_t hottest_ms)
{
    struct profile *profile = contended(LOCK_MUTEX, (struct made_row){0});
    profile_lock_at(profile, 0)->instances = instances;
    profile_lock_at(profile, 0)->hottest_wait_ns = hottest_ms * MILLISECOND_NS;
    return profile;
}

static void one_hot_instance(void **state G_GNUC_UNUSED)
{
    expect(sharded(16, 720), "hot_instance", "one of 16 instances has 90% of the wait");
    expect(sharded(16, 100), "", NULL);
    expect(sharded(1, 800), "", NULL);
}

static struct profile *read_mostly(int64_t read_us, enum lock_mode blamed)
{
    struct profile *profile =
        contended(LOCK_RWLOCK, (struct made_row){.mode = MODE_WRITE, .waits = 4});
    add_made_row(profile, 0, "main;scan", .mode = MODE_READ, .acquisitions = 100,
                 .hold_us = 100 * read_us);
    add_made_row(profile, 0, "main;scan", .mode = blamed, .blame_ms = 800);
    return profile;
}

static void a_starved_writer(void **state G_GNUC_UNUSED)
{
    expect(read_mostly(1000, MODE_READ), "starved_writer", "each waits 200 ms behind reads of 1");
    expect(read_mostly(150000, MODE_READ), "", NULL);
    expect(read_mostly(1000, MODE_WRITE), "", NULL);
    struct profile *seldom = read_mostly(1000, MODE_READ);
    profile_add_span(seldom, (struct span){SHOP_START_NS, 60 * SECOND_NS});
    expect(seldom, "", NULL);
}

static struct profile *woken(uint16_t wait_traits, uint16_t wake_traits, int64_t useful_wakes)
{
    struct profile *profile = contended(LOCK_CONDITION, (struct made_row){.traits = wait_traits});
    add_made_row(profile, 0, "main;submit", .traits = wake_traits, .blame_ms = 800);
    add_made_row(profile, 0, "main;get", .waits = useful_wakes);
    return profile;
}

static void a_herd(void **state G_GNUC_UNUSED)
{
    expect(woken(TRAIT_FUTILE, TRAIT_CROWD, 25), "herd",
           "thundering herd on table: 80% of the threads woken by submit");
    expect(woken(TRAIT_FUTILE, TRAIT_CROWD | TRAIT_PEER, 25), "herd", "Advice: a thundering herd");
    expect(woken(TRAIT_FUTILE, TRAIT_CROWD, 1), "", NULL); /* all have work, and it is short */
    expect(woken(0, TRAIT_CROWD, 25), "", NULL);
    expect(woken(TRAIT_FUTILE, TRAIT_PEER, 25), "", NULL);
}

static struct profile *called(int64_t call_ms)
{
    struct profile *profile = made_profile();
    profile_intern_lock(profile, "names", LOCK_RWLOCK);
    add_made_row(profile, 0, "main;lookup", .call_ms = call_ms);
    return profile;
}

static void calls_that_cost_cpu(void **state G_GNUC_UNUSED)
{
    expect(called(300), "costly_calls",
           "names: calls on it took 30% of the CPU, apart from any wait");
    expect(called(300), "costly_calls", "Who called it: 100% 300 ms lookup < main");
    expect(called(40), "", NULL);
}

static void a_well_known_lock(void **state G_GNUC_UNUSED)
{
    expect(contended(LOCK_CONDITION, (struct made_row){.stack = "main;take_gil"}), "known_lock",
           "Use processes");
    expect(contended(LOCK_FUTEX, (struct made_row){.stack = "main;g_mutex_lock"}), "", NULL);

    struct made_row in_engine = {.stack = "mariadbd!handler::ha_update_row();mariadbd!"};
    struct profile *stripped = contended(LOCK_CONDITION, in_engine);
    add_made_row(stripped, 0, "commit", .traits = TRAIT_PEER, .blame_ms = 800);
    expect(stripped, "known_lock", "usually a row lock");
    expect(contended(LOCK_MUTEX, in_engine), "", NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_the_holder_did),
        cmocka_unit_test(a_guess_is_not_explained),
        cmocka_unit_test(too_many_short_acquisitions),
        cmocka_unit_test(one_hot_instance),
        cmocka_unit_test(a_starved_writer),
        cmocka_unit_test(a_herd),
        cmocka_unit_test(calls_that_cost_cpu),
        cmocka_unit_test(a_well_known_lock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
