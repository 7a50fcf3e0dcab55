#include "lockprof/cli/command.h"
#include "lockprof/cli/diff_options.h"
#include "lockprof/collect/configure.h"
#include "lockprof/compare/printout.h"
#include "lockprof/compare/rounds.h"
#include "lockprof/launch/preload.h"

#include <math.h>

enum {
    DEFAULT_SECONDS = 120,
    DEFAULT_WARM_UP_SECONDS = 1,
    MOST_SECONDS = 7 * 86400,
    EXIT_SIGNALLED = 128, /* plus the signal, as shells have it */
};

struct arguments {
    struct diff_options diff;
    struct settings_options settings;
    double max_seconds;
    double warm_up_seconds; /* NAN if not given */
    char *work_pattern, *latency_pattern, *keep, *load, *ready;
};

static char **run_options(const struct settings_options *settings)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (settings->config_path)
        g_strv_builder_add_many(builder, "--config", settings->config_path, NULL);
    for (char **assignment = settings->assignments; assignment && *assignment; assignment++)
        g_strv_builder_add_many(builder, "--set", *assignment, NULL);
    return g_strv_builder_end(builder);
}

static bool check(struct arguments *given, struct rounds_plan *plan, struct diff_request *request,
                  struct settings *settings, GError **error)
{
    if (!given->load && (given->ready || !isnan(given->warm_up_seconds)))
        return fail(error, "--ready and --warm-up are for a server; give its load with --load");
    if (given->load && !*given->load)
        return fail(error, "--load needs a command");
    if (given->warm_up_seconds < 0 || given->warm_up_seconds >= given->max_seconds)
        return fail(error, "--warm-up %g: give 0 or more, and less than --max-seconds",
                    given->warm_up_seconds);
    if (!(given->max_seconds > 0 && given->max_seconds <= MOST_SECONDS))
        return fail(error, "--max-seconds %g: give more than 0 and at most %d", given->max_seconds,
                    MOST_SECONDS);
    if (given->work_pattern && given->diff.work)
        return fail(error, "give either --work or --work-pattern");
    return diff_options_check(&given->diff, given->work_pattern || given->diff.work, request,
                              error) &&
           diff_options_work(&given->diff, (unsigned[]){1, 1}, plan->work, error) &&
           configure(settings, &given->settings, error);
}

static int compare(struct arguments *given, char **commands, GError **error)
{
    g_auto(GStrv) options = run_options(&given->settings);
    struct rounds_plan plan = {.commands = {commands[BEFORE], commands[AFTER]},
                               .run_options = options,
                               .max_seconds = given->max_seconds,
                               .keep = given->keep,
                               .load = diff_options_load,
                               .context = &given->diff};
    struct rounds rounds = {0};
    g_autoptr(GRegex) work = NULL, latency = NULL;
    g_autofree char *shim = NULL;
    struct settings settings;
    if (!check(given, &plan, &rounds.request, &settings, error) ||
        (given->work_pattern &&
         !(work = printout_pattern(FIGURE_WORK, given->work_pattern, error))) ||
        (given->latency_pattern &&
         !(latency = printout_pattern(FIGURE_LATENCY, given->latency_pattern, error))) ||
        (given->load && !(shim = preload_find_shim(LOCKPROF_SHIM_FROM_COMMAND, error))))
        return EXIT_ERROR;
    struct service_plan service = {given->load, given->ready,
                                   isnan(given->warm_up_seconds) ? DEFAULT_WARM_UP_SECONDS
                                                                 : given->warm_up_seconds,
                                   &settings, shim};
    plan.service = given->load ? &service : NULL;
    plan.patterns[FIGURE_WORK] = work;
    plan.patterns[FIGURE_LATENCY] = latency;
    rounds.request.is_under_load = given->load;
    plan.limit_pct = given->diff.limit_pct;

    struct diff *diff = rounds_play(&rounds, &plan, error);
    int status = diff ? diff_options_deliver(&given->diff, diff, error) : EXIT_ERROR;
    diff_free(diff);
    rounds_clear(&rounds);
    /* A build must not pass its gate because it was cancelled. */
    return status == 0 && rounds.signal && given->diff.fail_above ? EXIT_SIGNALLED + rounds.signal
                                                                  : status;
}

static int run(const struct command *self, int argc, char **argv, GError **error)
{
    struct arguments given = {.max_seconds = DEFAULT_SECONDS, .warm_up_seconds = NAN};
    const GOptionEntry options[] = {
        {"max-seconds", 0, 0, G_OPTION_ARG_DOUBLE, &given.max_seconds,
         "the most time to spend on all runs (default 120)", "N"},
        {"work-pattern", 0, 0, G_OPTION_ARG_FILENAME, &given.work_pattern,
         "finds the work done in a run's output, as 'served (\\d+)'", "REGEX"},
        {"latency-pattern", 0, 0, G_OPTION_ARG_FILENAME, &given.latency_pattern,
         "finds a latency there, in any unit", "REGEX"},
        {"load", 0, 0, G_OPTION_ARG_FILENAME, &given.load,
         "the two commands are servers, and this drives them", "COMMAND"},
        {"ready", 0, 0, G_OPTION_ARG_FILENAME, &given.ready, "succeeds once a server is ready",
         "COMMAND"},
        {"warm-up", 0, 0, G_OPTION_ARG_DOUBLE, &given.warm_up_seconds,
         "load a server for so long before measuring (default 1)", "SECONDS"},
        {"keep", 0, 0, G_OPTION_ARG_FILENAME, &given.keep, "keep the profiles in this directory",
         "DIR"},
        DIFF_OPTION_ENTRIES(given.diff),
        SETTINGS_OPTION_ENTRIES(given.settings),
        G_OPTION_ENTRY_NULL,
    };
    if (!command_parse(self, options, &argc, &argv, error))
        return EXIT_ERROR;
    int status = argc == 3 && *argv[1] && *argv[2]
                     ? compare(&given, argv + 1, error)
                     : command_misused(self, error, "give two commands, each in quotes");
    diff_options_clear(&given.diff);
    settings_options_clear(&given.settings);
    g_free(given.work_pattern);
    g_free(given.latency_pattern);
    g_free(given.load);
    g_free(given.ready);
    g_free(given.keep);
    return status;
}

const struct command command_compare = {
    .name = "compare",
    .arguments = "[OPTION]... 'BEFORE COMMAND' 'AFTER COMMAND'",
    .summary = "Run two commands in turns until it is clear which has less contention",
    .details =
        "Each command is run by sh, under the profiler, again and again in random order. The\n"
        "result is that of 'lockprof diff'. Ctrl-C gives the verdict so far.",
    .example = "lockprof compare --work-pattern 'served (\\d+)' './old/bench' './new/bench'",
    .operands = OPERANDS_FILES,
    .run = run,
};
