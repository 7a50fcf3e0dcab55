#include "lockprof/base/clock.h"
#include "lockprof/base/moment.h"
#include "lockprof/fleet/clickhouse.h"
#include "lockprof/fleet/slices.h"

#include <setjmp.h>

#include <cmocka.h>

#define NOON_S INT64_C(1772366400) /* 2026-03-01T12:00:00Z */

static void moments_are_read_as_people_write_them(G_GNUC_UNUSED void **state)
{
    const struct {
        const char *text;
        int64_t before_noon_s;
    } cases[] = {
        {"now", 0},
        {"90s", 90},
        {"1.5H", 5400},
        {"1h30m", 5400},
        {"5min", 300},
        {"2w", 14 * 86400},
        {"999999w", NOON_S},
        {"2026-03-01", 12 * 3600},
        {"2026-03-01T11:59", 60},
        {"2026-03-01 11:59:30", 30},
        {"2026-03-01T13:00+02:00", 3600},
    };
    int64_t moment_ns;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_true(moment_parse("--since", cases[i].text, NOON_S * SECOND_NS, &moment_ns, NULL));
        assert_int_equal(moment_ns, (NOON_S - cases[i].before_noon_s) * SECOND_NS);
    }
    const char *bad[] = {"",   "5",    "-1h",        "1h5",        "h",         "1e3s",
                         "1y", "\xff", "2026-02-30", "1969-12-31", "9999-01-01"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_false(moment_parse("--since", bad[i], 0, &moment_ns, NULL));
}

static void read_row(struct reader *reader, void *rows)
{
    g_autoptr(GPtrArray) texts = take_strings(reader);
    g_autoptr(GArray) numbers = take_numbers(reader);
    *(unsigned *)rows += texts->len == 2 && numbers->len == 200 && take_double(reader) == 0.5;
}

static void a_reply_cut_anywhere_is_refused(G_GNUC_UNUSED void **state)
{
    g_autoptr(GByteArray) reply = g_byte_array_new();
    put_length(reply, 2);
    for (int row = 0; row < 2; row++) {
        put_strings(reply, (const char *[]){"", "a\tb"}, 2);
        put_integers(reply, (int64_t[200]){-1}, 200);
        put_double(reply, 0.5);
    }
    for (guint size = 0; size <= reply->len; size++) {
        g_autoptr(GBytes) part = g_bytes_new(reply->data, size);
        unsigned rows = 0;
        assert_int_equal(clickhouse_read_rows(part, read_row, &rows, NULL), size == reply->len);
        assert_int_equal(rows == 2, size == reply->len);
    }
}

static void slices_keep_every_nanosecond_where_it_was(G_GNUC_UNUSED void **state)
{
    struct profile *profile = profile_new();
    uint32_t lock = profile_intern_lock(profile, "cart", LOCK_MUTEX);
    profile_add_span(profile, (struct span){1000, 800});
    for (int i = 0; i < 16; i++) {
        struct profile_tick tick = {{1000 + 50 * i, 50}, 7, 1, 2};
        g_array_append_val(profile->ticks, tick);
    }
    const struct profile_lock_tick waits[] = {{{1150, 150}, lock, 100, 10},
                                              {{1790, 500}, lock, 9, 30}};
    g_array_append_vals(profile->lock_ticks, waits, 2);
    struct batch *batch = batch_new(&(struct deployment){.service = "shop"}, profile, 5000);
    g_autofree struct slices *slices = slices_new(batch);
    assert_int_equal(slices->count, MAX_SLICES);
    const int64_t expected_ns[MAX_SLICES] = {0, 33, 67, 0, 0, 0, 0, 9};
    assert_memory_equal(slices->locks[lock].wait_ns, expected_ns, sizeof expected_ns);
    assert_true(slices->locks[lock].rate_pct == 20);
    for (unsigned i = 0; i < MAX_SLICES; i++)
        assert_int_equal(slices->budget_ns[i], 14);
    batch_free(batch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(moments_are_read_as_people_write_them),
        cmocka_unit_test(a_reply_cut_anywhere_is_refused),
        cmocka_unit_test(slices_keep_every_nanosecond_where_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
