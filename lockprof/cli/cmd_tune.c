#include "lockprof/cli/command.h"
#include "lockprof/collect/configure.h"
#include "lockprof/collect/segments.h"
#include "lockprof/collect/tuning.h"
#include "shim/contract/runtime_dir.h"

#include <stdio.h>

#define ADOPTION_TIMEOUT_MS 500

static void print_setting(const struct settings_key *key, const struct settings *settings)
{
    g_autofree char *value = configure_value_text(key, settings);
    printf("%s = %s\n", key->name, value);
}

/* What it prints is a valid file of settings. */
static void print_keys(void)
{
    struct settings defaults;
    settings_defaults(&defaults);
    for (size_t i = 0; i < settings_key_count; i++) {
        const struct settings_key *key = &settings_keys[i];
        g_autofree char *allowed = configure_allowed_text(key);
        printf("%s# %s\n# (%s)\n", i ? "\n" : "", key->help, allowed);
        print_setting(key, &defaults);
    }
}

static bool was_given(uint64_t given, size_t key)
{
    return given >> key & 1;
}

/* These say where the segment is and what this command sweeps; they are not meant for the host. */
static bool steers_command(const struct settings_key *key)
{
    return strcmp(key->name, "runtime_dir") == 0 || g_str_has_prefix(key->name, "keep_ended");
}

static bool refuse_start_up_keys(const struct settings_reader *reader, bool allow_own,
                                 GError **error)
{
    for (size_t i = 0; i < settings_key_count && reader->complaints == 0; i++) {
        const struct settings_key *key = &settings_keys[i];
        if (was_given(reader->given, i) && !settings_key_is_live(key) &&
            !(allow_own && steers_command(key)))
            return fail(error, "%s is read only at start-up; restart the process to change it",
                        key->name);
    }
    return reader->complaints == 0;
}

/*
 * Applies the file, --set and the operands to `settings`, and says which live keys they gave. The
 * file may be the service's own, so start-up keys in it are passed over rather than refused.
 */
static bool apply(struct settings *settings, const struct settings_options *sources,
                  char **operands, uint64_t *given, GError **error)
{
    struct settings_reader file = configure_reader(settings, error), sets = file, direct = file;
    if (sources->config_path)
        settings_read_file(&file, sources->config_path);
    configure_assignments(&sets, "--set", sources->assignments);
    configure_assignments(&direct, "tune", operands);
    settings_check_pairs(&direct);
    *given = file.given | sets.given | direct.given;
    return !*error && refuse_start_up_keys(&sets, true, error) &&
           refuse_start_up_keys(&direct, false, error);
}

static void print_given(const struct settings *settings, uint64_t given)
{
    for (size_t i = 0; i < settings_key_count; i++) {
        const struct settings_key *key = &settings_keys[i];
        if (was_given(given, i) && settings_key_is_live(key))
            print_setting(key, settings);
        else if (was_given(given, i) && !steers_command(key))
            fprintf(stderr, "lockprof: %s is read only at start-up, and stays as it is\n",
                    key->name);
    }
}

static uint64_t live_keys(void)
{
    uint64_t keys = 0;
    for (size_t i = 0; i < settings_key_count; i++)
        keys |= (uint64_t)settings_key_is_live(&settings_keys[i]) << i;
    return keys;
}

static bool tune_segment(const struct segment_info *info, const struct settings_options *sources,
                         char **operands, GError **error)
{
    struct tuning tuning;
    uint64_t given;
    if (!tuning_open(&tuning, info, false, error))
        return false;
    tuning_close(&tuning);
    if (!apply(&tuning.settings, sources, operands, &given, error))
        return false;
    if (!(given & live_keys())) {
        print_given(&tuning.settings, given | live_keys());
        return true;
    }

    /* Again, with other tuners kept out, so that no change of theirs is undone. */
    if (!tuning_open(&tuning, info, true, error))
        return false;
    bool done =
        apply(&tuning.settings, sources, operands, &given, error) && tuning_commit(&tuning, error);
    if (done)
        print_given(&tuning.settings, given);
    if (done && !tuning_await_adoption(&tuning, ADOPTION_TIMEOUT_MS))
        fprintf(stderr, "lockprof: process %d will take this up when it next uses its locks\n",
                info->pid);
    tuning_close(&tuning);
    return done;
}

static int tune(const struct command *self, int argc, char **argv, GError **error)
{
    gboolean keys = FALSE;
    g_auto(settings_options_t) sources = {0};
    const GOptionEntry options[] = {
        SETTINGS_OPTION_ENTRIES(sources),
        {"keys", 0, 0, G_OPTION_ARG_NONE, &keys, "explain every setting, with its default", NULL},
        G_OPTION_ENTRY_NULL,
    };
    if (!command_parse(self, options, &argc, &argv, error))
        return EXIT_ERROR;
    if (keys) {
        print_keys();
        return 0;
    }
    if (argc < 2)
        return command_misused(self, error, "give a process id");
    struct settings settings;
    if (!configure(&settings, &sources, error))
        return EXIT_ERROR;

    struct segment_info *info = segments_find_operand(settings.runtime_dir, argv[1], error);
    bool done = info && tune_segment(info, &sources, argv + 2, error);
    segment_info_free(info);
    if (done)
        runtime_dir_sweep(&settings);
    return done ? 0 : EXIT_ERROR;
}

const struct command command_tune = {
    .name = "tune",
    .arguments = "PID [--config FILE] [KEY=VALUE]...",
    .summary = "Change the settings of a live process, or show them",
    .details = "Settings that are not given stay as they are. With none, it prints those in force.",
    .example = "lockprof tune 4242 target_overhead=2% sampler=hybrid",
    .operands = OPERANDS_PID_THEN_SETTINGS,
    .run = tune,
};
