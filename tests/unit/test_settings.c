#include "lockprof/collect/configure.h"
#include "tests/unit/support/fake_host.h"

#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

static struct settings settings;
static GString *complaints;

static void listen(void *context, const char *message)
{
    g_string_append_printf(context, "%s\n", message);
}

static int load_path(const char *path)
{
    g_string_truncate(complaints, 0);
    return settings_load(&settings, path, listen, complaints);
}

static int load_bytes(const char *bytes, size_t size)
{
    char *directory = scratch_directory();
    g_autofree char *path = g_build_filename(directory, "app.conf", NULL);
    assert_true(g_file_set_contents(path, bytes, (gssize)size, NULL));
    int count = load_path(path);
    scratch_remove(directory);
    return count;
}

static int load(const char *text)
{
    return load_bytes(text, strlen(text));
}

static void assert_complained(const char *part)
{
    if (!strstr(complaints->str, part))
        fail_msg("\"%s\" is not in \"%s\"", part, complaints->str);
}

static void files_as_people_save_them_read_like_a_clean_one(void **state)
{
    (void)state;
    static const char *const files[] = {
        "sampler = fixed\ntarget_overhead = 4\nenabled = off\ncontention_threshold = 250us\n",
        "\xef\xbb\xbfsampler=fixed\r\n\r\ntarget_overhead=4%\r\nenabled=false\r\n"
        "contention_threshold=0.25ms",
        "\xef\xbb\xbf# it's a comment\n\t SAMPLER\t=  Fixed # why\n; another\n"
        "Target-Overhead = 4.0 %\nenabled = NO\ncontention_threshold = 250 \xc2\xb5s  \n\n",
        "sampler = \"fixed\"\rtarget_overhead = '0.4e1'\renabled = 0\r"
        "contention_threshold = 9s\rcontention_threshold = 250000NS\r",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        assert_int_equal(load(files[i]), 0);
        assert_int_equal(settings.tunables.sampler.policy, LOCKPROF_POLICY_FIXED);
        assert_true(settings.tunables.sampler.target_pct == 4);
        assert_true(settings.tunables.sampler.threshold_ns == 250e3);
        assert_false(settings.tunables.enabled);
    }
}

static void paths_keep_their_characters_and_become_absolute(void **state)
{
    (void)state;
    assert_int_equal(load("runtime_dir = \"/a  b #c\" # d"), 0);
    assert_string_equal(settings.runtime_dir, "/a  b #c");
    assert_int_equal(load("runtime_dir = /it's  a#b=c/ # d"), 0);
    assert_string_equal(settings.runtime_dir, "/it's  a#b=c");
    assert_int_equal(load("runtime_dir = here"), 0);
    g_autofree char *absolute = g_canonicalize_filename("here", NULL);
    assert_string_equal(settings.runtime_dir, absolute);
}

static void an_unknown_key_gets_its_line_and_the_nearest_key(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"target_overhed", "target_overhead"},
        {"target", "target_overhead"},
        {"overhead", "target_overhead"},
        {"contention", "contention_threshold"},
        {"smapler", "sampler"},
        {"ENABLE", "enabled"},
        {"runtime_directory", "runtime_dir"},
        {"frames", "max_frames"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *file = g_strdup_printf("# one\r\n\r\n%s = 1\r\nmax_frames=9", cases[i][0]);
        g_autofree char *expected = g_strdup_printf(
            "app.conf:3: unknown key \"%s\"; did you mean \"%s\"?\n", cases[i][0], cases[i][1]);
        assert_int_equal(load(file), 1);
        assert_complained(expected);
        assert_int_equal(settings.tunables.max_frames, 9);
    }
}

static void a_bad_value_is_explained_and_changes_nothing(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"target_overhead = 0", "a percentage from 0.000001% to 100%, not \"0\""},
        {"target_overhead = -1", "percentage"},
        {"target_overhead = nan", "percentage"},
        {"target_overhead = 1e999", "percentage"},
        {"target_overhead = 1,5", "percentage"},
        {"target_overhead =", "percentage"},
        {"alpha = 1%", "a number"},
        {"max_frames = 1.5", "a whole number from 1 to 128"},
        {"max_frames = 129", "a whole number from 1 to 128"},
        {"contention_threshold = 5", "with its unit"},
        {"sampler = best", "hybrid, fixed, contention, overhead or all"},
        {"enabled = \x1b[2J", "on or off, not \"?[2J\""},
        {"enabled", "expected key=value"},
        {"min_rate = 50", "must not be above max_rate"},
    };
    struct settings defaults;
    settings_defaults(&defaults);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_int_equal(load(cases[i][0]), 1);
        assert_complained(cases[i][1]);
        assert_memory_equal(&settings, &defaults, sizeof settings);
    }
}

static void what_is_no_file_of_settings_is_refused_without_blocking(void **state)
{
    (void)state;
    char *directory = scratch_directory();
    g_autofree char *fifo = g_build_filename(directory, "fifo", NULL);
    assert_int_equal(load_path(fifo), 1);
    assert_complained("No such file");
    assert_int_equal(mkfifo(fifo, 0600), 0);
    assert_int_equal(load_path(fifo) + load_path(directory), 2);
    assert_complained("regular file");
    scratch_remove(directory);

    assert_int_equal(load_bytes("\xff\xfex\0=\0", 6), 1);
    assert_complained("UTF-8");
    g_autofree char *huge = g_strnfill((1 << 20) + 1, 'x');
    assert_int_equal(load(huge), 1);
    assert_complained("1 MiB");
    assert_int_equal(load_bytes(huge, 5000), 1);
    assert_complained("longer than");
    huge[0] = '#';
    assert_int_equal(load_bytes(huge, 5000), 0);
}

static void the_environment_overrides_the_file(void **state)
{
    (void)state;
    char *variables[] = {"LOCKPROF_MAX_FRAMES=7",
                         "LOCKPROF_ALPHA=",
                         "LOCKPROF_RUN_TOKEN=1",
                         "LOCKPROF_CLICKHOUSE_USER=x",
                         "LOCKPROF_TEST_X=1",
                         "LOCKPROF_SAMPLE=all",
                         NULL};
    char **own = environ;
    environ = variables;
    int count = load("max_frames = 9\nalpha = 0.5");
    environ = own;
    assert_int_equal(count, 1);
    assert_complained("LOCKPROF_SAMPLE: unknown key \"SAMPLE\"; did you mean \"sampler\"?");
    assert_int_equal(settings.tunables.max_frames, 7);
    assert_true(settings.tunables.sampler.alpha == 0.5);
}

static void every_field_is_a_key(void **state)
{
    (void)state;
    size_t bytes = sizeof settings.tunables.sampler.size + sizeof settings.spends_idle_cpu;
    for (size_t i = 0; i < settings_key_count; i++) {
        enum setting_type type = settings_keys[i].type;
        bytes += type == SETTING_PATH ? SETTINGS_PATH_MAX : type <= SETTING_COUNT ? 4 : 8;
    }
    assert_int_equal(bytes, sizeof settings);
}

/* What the table lets through, `run` must be able to pass on and the sampler must accept. */
static void the_ends_of_each_range_survive_printing_and_suit_the_sampler(void **state)
{
    (void)state;
    for (size_t i = 0; i < 2 * settings_key_count; i++) {
        const struct settings_key *key = &settings_keys[i / 2];
        if (key->type <= SETTING_COUNT || key->type == SETTING_PATH)
            continue;
        struct settings written, read;
        settings_defaults(&written);
        written.tunables.sampler.min_rate_pct = written.tunables.sampler.min_multiplier = 1e-6;
        written.tunables.sampler.max_rate_pct = 100;
        written.tunables.sampler.max_multiplier = 1e6;
        read = written;
        double *field = (void *)((char *)&written + key->offset);
        *field = i % 2 ? key->most : key->least;
        g_autofree char *text = configure_value_text(key, &written);
        assert_true(settings_parse_value(key, slice_of(text), &read));
        assert_memory_equal(&read, &written, sizeof read);
        struct lockprof_sampler sampler = {0};
        assert_true(tunables_valid(&read.tunables));
        assert_int_equal(lockprof_sampler_configure(&sampler, &read.tunables.sampler), 0);
        *field = NAN;
        assert_int_equal(tunables_valid(&written.tunables), !settings_key_is_live(key));
    }
}

static void the_manual_has_each_key_with_its_default(void **state)
{
    (void)state;
    g_autofree char *page = NULL;
    assert_true(g_file_get_contents(TESTS_DIR "/../docs/settings.md", &page, NULL, NULL));
    settings_defaults(&settings);
    for (size_t i = 0; i < settings_key_count; i++) {
        const struct settings_key *key = &settings_keys[i];
        g_autofree char *value = configure_value_text(key, &settings);
        g_autofree char *row = g_strdup_printf("\n| `%s` | `%s` | %s | %s |\n", key->name, value,
                                               settings_key_is_live(key) ? "yes" : "no", key->help);
        if (!strstr(page, row))
            fail_msg("docs/settings.md lacks the row%s", row);
    }
    g_auto(GStrv) rows = g_regex_split_simple("\\| (?:yes|no) \\|", page, 0, 0);
    assert_int_equal(g_strv_length(rows) - 1, settings_key_count);
    assert_int_equal(load_path(TESTS_DIR "/../packaging/lockprof.conf"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_as_people_save_them_read_like_a_clean_one),
        cmocka_unit_test(paths_keep_their_characters_and_become_absolute),
        cmocka_unit_test(an_unknown_key_gets_its_line_and_the_nearest_key),
        cmocka_unit_test(a_bad_value_is_explained_and_changes_nothing),
        cmocka_unit_test(what_is_no_file_of_settings_is_refused_without_blocking),
        cmocka_unit_test(the_environment_overrides_the_file),
        cmocka_unit_test(every_field_is_a_key),
        cmocka_unit_test(the_ends_of_each_range_survive_printing_and_suit_the_sampler),
        cmocka_unit_test(the_manual_has_each_key_with_its_default),
    };
    clearenv();
    complaints = g_string_new(NULL);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
