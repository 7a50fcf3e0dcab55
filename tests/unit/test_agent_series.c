#include "lockprof/agent/exposition.h"
#include "lockprof/base/clock.h"
#include "lockprof/base/moment.h"

#include <setjmp.h>

#include <cmocka.h>

#define MINUTE_NS (60 * SECOND_NS)
#define DOCUMENTED_MOST_SERIES 4009

static void add_locks(GPtrArray *deltas, const char *service, const char *prefix, unsigned count,
                      int64_t wait_ns)
{
    struct profile *profile = deltas_find(deltas, service, 0)->profile;
    for (unsigned i = 0; i < count; i++) {
        g_autofree char *name = g_strdup_printf("%s%u", prefix, i);
        struct row_key key = {.lock = profile_intern_lock(profile, name, LOCK_MUTEX)};
        profile_row_for(profile, &key)->metrics[METRIC_WAIT_NS].value = wait_ns;
    }
}

static void add_round(struct series *series, int minute, const char *prefix, unsigned count,
                      int64_t wait_ns)
{
    g_autoptr(GPtrArray) deltas = deltas_new();
    add_locks(deltas, "shop", prefix, count, wait_ns);
    series_add(series, deltas, minute * MINUTE_NS);
}

static unsigned count_lines(const struct series *series, const char *start)
{
    g_autoptr(GString) text = g_string_new(NULL);
    expose_series(text, series, INT64_MAX);
    unsigned count = 0;
    for (const char *line = text->str; *line; line = rawmemchr(line, '\n') + 1)
        count += strncmp(line, start, strlen(start)) == 0;
    return count;
}

static unsigned count_locks(const struct series *series, const char *prefix)
{
    g_autofree char *start =
        g_strconcat("lockprof_wait_seconds_total{service=\"shop\",lock=\"", prefix, NULL);
    return count_lines(series, start);
}

static void the_number_of_series_is_bounded(G_GNUC_UNUSED void **state)
{
    struct series *series = series_new();
    g_autoptr(GPtrArray) deltas = deltas_new();
    for (int i = 0; i < 100; i++) {
        g_autofree char *service = g_strdup_printf("service%d", i);
        add_locks(deltas, service, "lock", 20, 1);
    }
    series_add(series, deltas, 0);
    assert_in_range(count_lines(series, "lockprof_"), 3000, DOCUMENTED_MOST_SERIES);
    int64_t wait_ns = 0;
    for (guint i = 0; i < series->services->len; i++)
        for (guint k = 0; k < service_series_at(series, i)->locks->len; k++)
            wait_ns += lock_series_at(service_series_at(series, i), k)->figures.wait_ns;
    assert_int_equal(wait_ns, 100 * 20);

    add_round(series, 61, "lock", 1, 1);
    assert_int_equal(series->services->len, 1);
    assert_int_equal(count_locks(series, "lock"), 1);
    series_free(series);
}

static void uncontended_locks_leave_room(G_GNUC_UNUSED void **state)
{
    struct series *series = series_new();
    add_round(series, 0, "calm", 1000, 0);
    add_round(series, 1, "hot", 10, 5);
    assert_int_equal(count_locks(series, "calm"), SERIES_MAX_LOCKS / 2);
    assert_int_equal(count_locks(series, "hot"), 10);
    series_free(series);
}

static void a_hot_lock_ousts_a_quiet_one_after_its_tenure(G_GNUC_UNUSED void **state)
{
    struct series *series = series_new();
    add_round(series, 0, "old", SERIES_MAX_LOCKS, 100000);
    add_round(series, 1, "hot", 1, 1000000);
    assert_int_equal(count_locks(series, "hot"), 0);
    add_round(series, 11, "mild", 1, 10);
    add_round(series, 12, "hot", 1, 1000000);
    assert_int_equal(count_locks(series, "mild"), 0);
    assert_int_equal(count_locks(series, "hot"), 1);
    assert_int_equal(count_locks(series, "old"), SERIES_MAX_LOCKS - 1);
    series_free(series);
}

static void an_incident_gets_a_series_at_once(G_GNUC_UNUSED void **state)
{
    struct series *series = series_new();
    add_round(series, 0, "old", SERIES_MAX_LOCKS, SECOND_NS / 10);
    add_round(series, 0, "alike", 100, SECOND_NS / 8);
    assert_int_equal(count_locks(series, "alike"), 0);
    add_round(series, 0, "hot", 1, SECOND_NS / 2);
    assert_int_equal(count_locks(series, "hot"), 1);
    add_round(series, 0, "flood", 100, SECOND_NS / 2);
    assert_int_equal(count_locks(series, "flood"), 16);
    assert_int_equal(count_locks(series, "hot"), 1);
    series_free(series);
}

/* A futex that is in `group` for one round, in which it has one wait, ended or not. */
static void add_futex(struct series *series, enum wait_group group, bool has_ended)
{
    g_autoptr(GPtrArray) deltas = deltas_new();
    struct profile *profile = deltas_find(deltas, "shop", 0)->profile;
    struct profile_wait wait = {.key.lock = profile_intern_lock(profile, "word", LOCK_FUTEX),
                                .span.duration_ns = SECOND_NS};
    profile_lock_at(profile, 0)->group = group;
    if (has_ended)
        profile_add_figure(profile, profile_row_for(profile, &wait.key), METRIC_WAIT_NS,
                           (struct estimate){.value = SECOND_NS});
    else
        g_array_append_val(profile->live_waits, wait);
    series_add(series, deltas, 0);
}

static void only_a_lock_is_contention_and_it_stays_one_when_stalled(G_GNUC_UNUSED void **state)
{
#define WORD "{service=\"shop\",lock=\"word\"} "
    struct series *series = series_new();
    add_futex(series, GROUP_IDLE, true);
    add_futex(series, GROUP_OTHER, false);
    assert_int_equal(service_series_at(series, 0)->locks->len, 0);
    add_futex(series, GROUP_OTHER, true);
    assert_int_equal(count_locks(series, "word"), 0);
    add_futex(series, GROUP_LOCK, true);
    add_futex(series, GROUP_IDLE, true);
    add_futex(series, GROUP_OTHER, false);
    assert_int_equal(count_lines(series, "lockprof_wait_seconds_total" WORD "1\n"), 1);
    assert_int_equal(count_lines(series, "lockprof_other_wait_seconds_total" WORD "1\n"), 1);
    assert_int_equal(count_lines(series, "lockprof_waits_in_progress" WORD "1\n"), 1);
    series_free(series);
}

static void names_that_are_cut_alike_share_a_series(G_GNUC_UNUSED void **state)
{
    struct series *series = series_new();
    g_autofree char *prefix = g_strnfill(SERIES_MAX_NAME_CHARS, 'x');
    add_round(series, 0, prefix, 3, 1);
    assert_int_equal(count_locks(series, "x"), 1);
    series_free(series);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_number_of_series_is_bounded),
        cmocka_unit_test(uncontended_locks_leave_room),
        cmocka_unit_test(a_hot_lock_ousts_a_quiet_one_after_its_tenure),
        cmocka_unit_test(an_incident_gets_a_series_at_once),
        cmocka_unit_test(only_a_lock_is_contention_and_it_stays_one_when_stalled),
        cmocka_unit_test(names_that_are_cut_alike_share_a_series),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
