#include "lockprof/pprof/gzip.h"
#include "lockprof/pprof/pprof.h"
#include "tests/unit/support/shop_profile.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void assert_is_shop(struct profile *profile)
{
    assert_non_null(profile);
    struct profile *shop = shop_profile();
    g_autofree char *expected = profile_dump(shop), *actual = profile_dump(profile);
    assert_string_equal(actual, expected);
    profile_free(shop);
    profile_free(profile);
}

static GBytes *encode_and_free(struct profile *profile)
{
    GBytes *bytes = pprof_encode(profile);
    profile_free(profile);
    return bytes;
}

static struct profile *decode(GBytes *bytes)
{
    return pprof_decode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), NULL);
}

static GBytes *gunzip(GBytes *bytes)
{
    struct input input = {.allowance_bytes = BASE_ALLOWANCE_BYTES};
    input.data = g_bytes_get_data(bytes, &input.size);
    return gzip_expand(&input);
}

static void every_field_survives_a_round_trip(void **state G_GNUC_UNUSED)
{
    g_autoptr(GBytes) bytes = encode_and_free(shop_profile());
    g_autoptr(GBytes) plain = gunzip(bytes);
    assert_is_shop(decode(bytes));
    assert_is_shop(decode(plain));
    g_autoptr(GBytes) again = encode_and_free(decode(bytes));
    assert_true(g_bytes_equal(bytes, again));
}

static void a_version_1_file_still_opens(void **state G_GNUC_UNUSED)
{
    assert_is_shop(pprof_load(TESTS_DIR "/samples/profile-v1.pb.gz", NULL));
}

static void a_profile_without_rows_survives(void **state G_GNUC_UNUSED)
{
    g_autoptr(GBytes) bytes = encode_and_free(profile_new());
    struct profile *profile = decode(bytes);
    assert_non_null(profile);
    assert_false(profile->used_locks);
    assert_int_equal(profile->rows->len, 0);
    profile_free(profile);
}

static void every_truncation_is_refused_in_one_line(void **state G_GNUC_UNUSED)
{
    g_autoptr(GBytes) bytes = encode_and_free(shop_profile());
    g_autoptr(GBytes) plain = gunzip(bytes);
    GBytes *files[] = {bytes, plain};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        for (size_t size = 0; size < g_bytes_get_size(files[i]); size++) {
            g_autoptr(GError) error = NULL;
            assert_null(pprof_decode(g_bytes_get_data(files[i], NULL), size, &error));
            assert_null(strchr(error->message, '\n'));
            if (size >= 8)
                assert_non_null(strstr(error->message, "cut short"));
        }
    }
}

static void sleep_on_an_idle_kind_is_never_stored_as_contention(void **state G_GNUC_UNUSED)
{
    struct profile *profile = profile_new();
    struct row_key key = {.lock = profile_intern_lock(profile, "gate", LOCK_BARRIER)};
    profile_row_for(profile, &key)->metrics[METRIC_WAIT_NS].value = 70;
    profile_row_for(profile, &key)->metrics[METRIC_CONTENTIONS].value = 7;
    g_autoptr(GBytes) bytes = encode_and_free(profile);
    profile = decode(bytes);
    const struct estimate *metrics = profile_row_at(profile, 0)->metrics;
    assert_int_equal(metrics[METRIC_WAIT_NS].value + metrics[METRIC_CONTENTIONS].value, 0);
    assert_int_equal(metrics[METRIC_IDLE_NS].value, 70);
    assert_int_equal(metrics[METRIC_IDLE_WAITS].value, 7);
    profile_free(profile);
}

static void a_profilers_label_is_cut_between_characters(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) name = g_string_new("a");
    while (name->len < 3000)
        g_string_append(name, "é");
    struct profile *profile = profile_new();
    struct row_key key = {.lock = profile_intern_lock(profile, name->str, LOCK_MUTEX),
                          .stack = profile_intern_marker(profile, "main")};
    profile_row_for(profile, &key)->metrics[METRIC_WAIT_NS].value = 5;
    g_autoptr(GBytes) bytes = pprof_encode_reply(profile, PPROF_CONTENTION, (struct span){0});
    profile_free(profile);
    profile = decode(bytes);
    assert_string_equal(profile_lock_at(profile, 0)->name, g_string_truncate(name, 2047)->str);
    profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_field_survives_a_round_trip),
        cmocka_unit_test(a_version_1_file_still_opens),
        cmocka_unit_test(a_profile_without_rows_survives),
        cmocka_unit_test(every_truncation_is_refused_in_one_line),
        cmocka_unit_test(sleep_on_an_idle_kind_is_never_stored_as_contention),
        cmocka_unit_test(a_profilers_label_is_cut_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
