#include "lockprof/agent/bounds.h"
#include "lockprof/agent/deltas.h"

#include <setjmp.h>

#include <cmocka.h>

enum {
    PROCESSES = 120000,
    CULPRIT = PROCESSES - 5000,
    CULPRIT_NS = 1000000
};

/* Each short process has its own lock, stack, thread and slowest wait. One in four only sleeps. */
static void add_process(struct profile *profile, int number)
{
    g_autofree char *name = g_strdup_printf("n%d", number);
    struct row_key key = {
        .lock = profile_intern_lock(profile, name, number % 4 == 1 ? LOCK_CONDITION : LOCK_MUTEX),
        .stack = profile_intern_marker(profile, name),
        .thread = profile_intern_thread(profile, name, number)};
    profile_add_figure(profile, profile_row_for(profile, &key), METRIC_WAIT_NS,
                       (struct estimate){number == CULPRIT ? CULPRIT_NS : 10, 1});
    struct profile_tick tick = {{1000 + 10 * (int64_t)number, 5}, 7, 1, 1};
    struct profile_wait slowest = {key, tick.span, .trace_id = ""};
    g_array_append_val(profile->exemplars, slowest);
    profile_add_span(profile, tick.span);
    g_array_append_val(profile->ticks, tick);
}

static void a_long_life_stays_bounded_and_whole_and_names_a_late_culprit(G_GNUC_UNUSED void **state)
{
    g_autoptr(GPtrArray) deltas = deltas_new();
    struct delta *delta = deltas_find(deltas, "shop", 0);
    for (int i = 0; i < PROCESSES; i++) {
        add_process(delta->profile, i);
        if (i % 1000 == 999) {
            deltas_bound(deltas);
            assert_in_range(profile_records(delta->profile), 1, MOST_RECORDS);
        }
    }
    struct profile *profile = delta->profile;
    assert_in_range(profile->ticks->len + profile->spans->len, 2, PROCESSES / 3);
    assert_int_equal(profile_duration_ns(profile), 5 * PROCESSES);
    int64_t budget_ns = 0;
    for (guint i = 0; i < profile->ticks->len; i++)
        budget_ns += g_array_index(profile->ticks, struct profile_tick, i).budget_ns;
    assert_int_equal(budget_ns, 7 * PROCESSES);

    groups_assign(profile);
    int64_t wait_ns = 0, idle_ns = 0, culprit_ns = 0;
    g_autofree char *culprit = g_strdup_printf("n%d", CULPRIT);
    for (guint i = 0; i < profile->rows->len; i++) {
        const struct profile_row *row = profile_row_at(profile, i);
        wait_ns += row->metrics[METRIC_WAIT_NS].value;
        idle_ns += row->metrics[METRIC_IDLE_NS].value;
        if (row->key.stack == profile_intern_marker(profile, culprit))
            culprit_ns += row->metrics[METRIC_WAIT_NS].value;
    }
    assert_int_equal(wait_ns, 10 * (PROCESSES / 4 * 3 - 1) + CULPRIT_NS);
    assert_int_equal(idle_ns, 10 * (PROCESSES / 4));
    assert_int_equal(culprit_ns, CULPRIT_NS);
    assert_int_equal(profile->notes->len, 1);
}

static void lock_ticks_stay_few_however_many_locks_wait(G_GNUC_UNUSED void **state)
{
    const int locks = 5000, reads = 100;
    struct profile *profile = profile_new();
    for (int i = 0; i < locks; i++) {
        g_autofree char *name = g_strdup_printf("n%d", i);
        profile_intern_lock(profile, name, LOCK_MUTEX);
    }
    for (int64_t read = 0; read < reads; read++) {
        struct profile_lock_tick tick = {.span = {1000 * read, 1000}, .wait_ns = 3};
        profile_add_span(profile, tick.span);
        for (; tick.lock < profile->locks->len; tick.lock++)
            g_array_append_val(profile->lock_ticks, tick);
        profile_bound_timeline(profile);
        assert_in_range(profile->lock_ticks->len, locks, MOST_TICKS);
    }
    int64_t wait_ns = 0;
    for (guint i = 0; i < profile->lock_ticks->len; i++)
        wait_ns += g_array_index(profile->lock_ticks, struct profile_lock_tick, i).wait_ns;
    assert_int_equal(wait_ns, 3 * locks * reads);
    profile_free(profile);
}

static void new_frames_and_builds_count_toward_the_bound(G_GNUC_UNUSED void **state)
{
    g_autoptr(GPtrArray) deltas = deltas_new();
    struct delta *delta = deltas_find(deltas, "shop", 0);
    for (int i = 0; i < MOST_RECORDS; i++) {
        g_autofree char *name = g_strdup_printf("n%d", i);
        profile_intern_frame(delta->profile, &(struct profile_frame){.function = name});
        if (i < 2000)
            profile_add_build(delta->profile, name);
    }
    deltas_bound(deltas);
    assert_int_equal(delta->profile->frames->len, 0);
    assert_int_equal(delta->profile->builds->len, 1024);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_life_stays_bounded_and_whole_and_names_a_late_culprit),
        cmocka_unit_test(lock_ticks_stay_few_however_many_locks_wait),
        cmocka_unit_test(new_frames_and_builds_count_toward_the_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
