/* A segment is held from its start, even one that comes together with its directory. */
#include "lockprof/agent/arrivals.h"

#include <glib/gstdio.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define SEGMENT "lockprof-2-0000000000000001.seg"

static void the_first_in_a_new_directory_is_held(void **state G_GNUC_UNUSED)
{
    g_autofree char *parent = g_dir_make_tmp(NULL, NULL);
    g_autofree char *directory = g_build_filename(parent, "runtime", NULL);
    g_autofree char *draft = g_build_filename(parent, "draft", NULL);
    g_autofree char *drafted = g_build_filename(draft, SEGMENT, NULL);
    g_autofree char *segment = g_build_filename(directory, SEGMENT, NULL);
    assert_int_equal(g_mkdir(draft, 0700), 0);
    assert_true(g_file_set_contents(drafted, "", 0, NULL));

    struct arrivals *arrivals = arrivals_start(directory);
    assert_int_equal(g_rename(draft, directory), 0);
    g_autoptr(GArray) taken = arrivals_take(arrivals);
    assert_int_equal(taken->len, 1);
    assert_string_equal(g_array_index(taken, struct arrival, 0).name, SEGMENT);
    assert_true(g_array_index(taken, struct arrival, 0).handle >= 0);
    g_autoptr(GArray) again = arrivals_take(arrivals);
    assert_int_equal(again->len, 0);

    arrivals_stop(arrivals);
    assert_int_equal(g_remove(segment) + g_rmdir(directory) + g_rmdir(parent), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_first_in_a_new_directory_is_held)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
