#include "lockprof/analysis/arrays.h"
#include "lockprof/analysis/deadlocks.h"
#include "lockprof/analysis/groups.h"
#include "lockprof/analysis/stall_list.h"
#include "lockprof/base/clock.h"
#include "lockprof/base/file.h"
#include "lockprof/base/moment.h"
#include "lockprof/base/units.h"
#include "lockprof/cli/command.h"
#include "lockprof/html/html.h"
#include "lockprof/pprof/pprof.h"
#include "lockprof/profile/describe.h"
#include "lockprof/profile/filter.h"
#include "lockprof/profile/stalls.h"
#include "lockprof/report/report.h"

enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_FOLDED,
    FORMAT_HTML,
    FORMAT_TRACE,
};

/* The options as they were typed. */
struct arguments {
    char *by, *top, *format, *metric, *output, *since, *until;
    gboolean idle, stalls;
    struct filter filter;
    struct overrules overrules;
    gboolean by_behaviour;
};

struct request {
    struct report_options options;
    enum format format;
    enum metric metric;
};

/* The position of `given` among `choices`, which are joined by "|"; 0 if absent, -1 on error. */
static int choose(const char *option, const char *given, const char *choices, GError **error)
{
    if (*error)
        return -1;
    g_auto(GStrv) names = g_strsplit(choices, "|", -1);
    for (int i = 0; names[i]; i++)
        if (!given || g_ascii_strcasecmp(given, names[i]) == 0)
            return i;
    fail(error, "%s %s: choose one of %s", option, given, choices);
    return -1;
}

static bool understand(const struct arguments *given, struct request *request, GError **error)
{
    static const enum metric metrics[] = {METRIC_WAIT_NS, METRIC_BLAME_NS, METRIC_HOLD_NS,
                                          METRIC_IDLE_NS};
    int view = choose("--by", given->by, "lock|stack|thread|label", error);
    int format = choose("--format", given->format, "text|json|folded|html|trace", error);
    const char *usual_metric = given->idle ? "idle" : "wait";
    int metric = choose("--metric", given->metric ?: usual_metric, "wait|blame|hold|idle", error);
    if (metric < 0)
        return false;
    if (given->metric && format != FORMAT_FOLDED)
        return fail(error, "--metric goes with --format folded; other formats show every metric");
    guint64 top = 0;
    if (given->top && !g_ascii_string_to_unsigned(given->top, 10, 1, G_MAXINT, &top, NULL))
        return fail(error, "--top %s: give a whole number of 1 or more", given->top);
    bool lists_stalls = given->stalls || given->since || given->until;
    if (lists_stalls && (given->by || format == FORMAT_FOLDED))
        return fail(error,
                    "--stalls, --since and --until go with neither --by nor --format folded");
    *request =
        (struct request){{lists_stalls ? VIEW_STALLS : view, (unsigned)top, given->idle, ALL_TIME},
                         format,
                         metrics[metric]};
    return true;
}

/* "--until 14:03" includes that minute. */
static bool read_period(const struct arguments *given, const struct profile *profile,
                        struct span *period, GError **error)
{
    struct span extent = profile_extent(profile);
    int64_t now_ns = moment_now_ns(),
            near_ns = span_end_ns(extent) - MIN(extent.duration_ns, DAY_NS) / 2;
    struct typed_time since = {0}, until = {INT64_MAX, 0};
    if ((given->since &&
         !moment_parse_local("--since", given->since, now_ns, near_ns, &since, error)) ||
        (given->until &&
         !moment_parse_local("--until", given->until, now_ns, near_ns, &until, error)))
        return false;
    *period = (struct span){since.start_ns, until.start_ns + until.precision_ns - since.start_ns};
    return period->duration_ns > 0 || fail(error, "--until must be later than --since");
}

/* Folded stacks have no place for it, and a flame graph takes them for the whole. */
static void note_folded_filter(const struct profile *profile, enum metric metric)
{
    int64_t left_out_ns = metric == METRIC_WAIT_NS    ? profile->left_out.wait_ns
                          : metric == METRIC_BLAME_NS ? profile->left_out.blame_ns
                                                      : 0;
    fprintf(stderr, "lockprof: filtered by %s", profile->filter);
    if (left_out_ns > 0)
        fprintf(stderr, ", which leaves out %s", human_duration((double)left_out_ns).text);
    fputc('\n', stderr);
}

static void write_report(FILE *out, const struct profile *profile, const struct request *request)
{
    switch (request->format) {
    case FORMAT_TEXT:
        report_write_text(out, profile, &request->options);
        break;
    case FORMAT_JSON:
        report_write_json(out, profile, &request->options);
        break;
    case FORMAT_FOLDED:
        if (report_write_folded(out, profile, request->metric, request->options.top) == 0)
            fprintf(stderr, "lockprof: there is nothing to fold: no stack has any %s\n",
                    metric_name(request->metric));
        else if (profile->filter[0])
            note_folded_filter(profile, request->metric);
        break;
    case FORMAT_HTML:
        html_write_report(out, profile);
        break;
    case FORMAT_TRACE:
        report_write_trace(out, profile);
        break;
    }
}

static bool asks_for_members(const struct filter *filter)
{
    for (char **pattern = filter->locks; pattern && *pattern; pattern++)
        if (!strstr(*pattern, "[]"))
            return true;
    return false;
}

static bool report(const struct arguments *given, char **paths, size_t count, GError **error)
{
    struct request request = {0};
    if (!understand(given, &request, error) || !file_check_writable(given->output, error))
        return false;
    struct profile *profile = pprof_load_all(paths, count, error);
    if (!profile)
        return false;
    if (!read_period(given, profile, &request.options.period, error)) {
        profile_free(profile);
        return false;
    }
    profile_narrow_stalls(profile, request.options.period);
    (given->by_behaviour ? groups_assign_by_behaviour : groups_assign)(profile);
    groups_overrule(profile, &given->overrules);
    count_stalls_in_progress(profile);
    if (!asks_for_members(&given->filter))
        arrays_join(profile);
    profile = filter_apply(&given->filter, profile);

    bool written = false;
    struct output output;
    if (!filter_is_empty(&given->filter) && !profile->rows->len && !profile->live_waits->len) {
        fail(error,
             "nothing in the profile matches the filters; report without them to see its names");
    } else if (output_open(&output, given->output, error)) {
        output_buffer_amply(&output);
        write_report(output.stream, profile, &request);
        written = output_commit(&output, error);
    }
    profile_free(profile);
    return written;
}

static int run(const struct command *self, int argc, char **argv, GError **error)
{
    struct arguments given = {0};
    const GOptionEntry options[] = {
        {"by", 0, 0, G_OPTION_ARG_FILENAME, &given.by, "what to rank (default lock)",
         "lock|stack|thread|label"},
        {"top", 0, 0, G_OPTION_ARG_FILENAME, &given.top, "show this many entries of each list",
         "N"},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &given.format, "what to write (default text)",
         "text|json|folded|html|trace"},
        {"metric", 0, 0, G_OPTION_ARG_FILENAME, &given.metric, "what to fold (default wait)",
         "wait|blame|hold|idle"},
        {"idle", 0, 0, G_OPTION_ARG_NONE, &given.idle,
         "also show the sleep that is not counted as contention", NULL},
        {"stalls", 0, 0, G_OPTION_ARG_NONE, &given.stalls,
         "list each time that a lock kept a thread waiting for long", NULL},
        {"since", 0, 0, G_OPTION_ARG_FILENAME, &given.since,
         "only the stalls from then on, such as 14:03 or 10m", "TIME"},
        {"until", 0, 0, G_OPTION_ARG_FILENAME, &given.until, "only the stalls up to then", "TIME"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &given.output, "write to this file", "FILE"},
        FILTER_OPTIONS(given.filter),
        OVERRULE_OPTIONS(given.overrules),
        {"by-behaviour", 0, 0, G_OPTION_ARG_NONE, &given.by_behaviour,
         "judge sleeps without the table of known functions", NULL},
        G_OPTION_ENTRY_NULL,
    };
    if (!command_parse(self, options, &argc, &argv, error))
        return EXIT_ERROR;
    int status = 0;
    if (argc < 2)
        status = command_misused(self, error, "name a profile");
    else if (!report(&given, argv + 1, (size_t)argc - 1, error))
        status = EXIT_ERROR;
    char *strings[] = {given.by,     given.top,   given.format, given.metric,
                       given.output, given.since, given.until};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        g_free(strings[i]);
    filter_clear(&given.filter);
    overrules_clear(&given.overrules);
    return status;
}

const struct command command_report = {
    .name = "report",
    .arguments = "FILE... [OPTION]...",
    .summary = "Show which locks cost the most waiting, and the code to blame",
    .details = "Several files are added together. Go's mutex and block profiles and folded stacks "
               "are\nread too. In a PATTERN, * stands for any text, and ^ and $ for the ends.",
    .example = "lockprof report app.pb.gz --lock cache --by stack",
    .operands = OPERANDS_FILES,
    .run = run,
};
