#include "lockprof/cli/command.h"
#include "lockprof/collect/configure.h"
#include "lockprof/top/top.h"

static const double LEAST_SECONDS = 0.05;
static const double MOST_SECONDS = 3600;

/* Leaves *seconds alone if the option was not given. */
static bool parse_seconds(const char *option, const char *text, double *seconds, GError **error)
{
    if (text && !command_read_seconds(text, LEAST_SECONDS, MOST_SECONDS, seconds))
        return fail(error, "%s %s: give seconds from %g to %g", option, text, LEAST_SECONDS,
                    MOST_SECONDS);
    return true;
}

static int run(const struct command *self, int argc, char **argv, GError **error)
{
    g_autofree char *interval = NULL, *window = NULL;
    int iterations = 0, top = 10;
    gboolean is_alone = FALSE;
    g_auto(settings_options_t) sources = {0};
    const GOptionEntry options[] = {
        {"interval", 0, 0, G_OPTION_ARG_FILENAME, &interval, "time between updates (default 1)",
         "SECONDS"},
        {"window", 0, 0, G_OPTION_ARG_FILENAME, &window, "how far back figures reach (default 5)",
         "SECONDS"},
        {"iterations", 0, 0, G_OPTION_ARG_INT, &iterations, "stop after this many updates", "N"},
        {"top", 0, 0, G_OPTION_ARG_INT, &top, "locks in each block of plain lines (default 10)",
         "N"},
        {"no-children", 0, 0, G_OPTION_ARG_NONE, &is_alone, "leave out the descendants of PID",
         NULL},
        SETTINGS_OPTION_ENTRIES(sources),
        G_OPTION_ENTRY_NULL,
    };
    if (!command_parse(self, options, &argc, &argv, error))
        return EXIT_ERROR;
    if (argc > 2)
        return command_misused(self, error, "give one process id, or none to see every process");
    if (iterations < 0 || top < 1)
        return command_misused(self, error, "--iterations and --top take a positive number");
    double interval_s = 1, window_s = 5;
    struct settings settings;
    if (!parse_seconds("--interval", interval, &interval_s, error) ||
        !parse_seconds("--window", window, &window_s, error) ||
        !configure_for_a_look(&settings, &sources, error))
        return EXIT_ERROR;

    struct monitor *monitor = monitor_new(&settings, argc == 2 ? argv[1] : NULL, !is_alone,
                                          (int64_t)(window_s * 1e9), error);
    if (!monitor)
        return EXIT_ERROR;
    struct top_options chosen = {(int64_t)(interval_s * 1e6), (unsigned)iterations, (unsigned)top};
    bool succeeded = top_show(monitor, &chosen, error);
    monitor_free(monitor);
    return succeeded ? 0 : EXIT_ERROR;
}

const struct command command_top = {
    .name = "top",
    .arguments = "[PID] [OPTION]...",
    .summary = "Watch the hottest locks of running processes",
    .details =
        "PID may be any process; without it, every process that has the shim is shown. On a\n"
        "terminal, Enter opens a lock's stacks; elsewhere, each update is a block of lines.",
    .example = "lockprof top 4242",
    .operands = OPERANDS_PID,
    .run = run,
};
