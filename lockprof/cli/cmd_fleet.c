#include "lockprof/base/clock.h"
#include "lockprof/base/file.h"
#include "lockprof/base/moment.h"
#include "lockprof/cli/fleet_options.h"
#include "lockprof/fleet/query.h"
#include "lockprof/fleet/schema.h"
#include "lockprof/pprof/pprof.h"

#include <inttypes.h>

static bool parse_retention(const char *text, unsigned *days, GError **error)
{
    g_autofree char *with_unit =
        text[strspn(text, "0123456789")] ? g_strdup(text) : g_strconcat(text, "d", NULL);
    int64_t retention_ns;
    if (!duration_parse("--retention", with_unit, 0, INT64_MAX / 2, &retention_ns, NULL) ||
        retention_ns < DAY_NS || retention_ns > MAX_RETENTION_DAYS * DAY_NS ||
        retention_ns % DAY_NS != 0)
        return fail(error, "--retention '%s' is not a whole number of days from 1d to %dd", text,
                    MAX_RETENTION_DAYS);
    *days = (unsigned)(retention_ns / DAY_NS);
    return true;
}

static bool initialise(const struct endpoint *endpoint, const char *cluster, const char *retention,
                       GError **error)
{
    struct schema_request request = {.cluster = cluster};
    struct schema_outcome outcome;
    if ((retention && !parse_retention(retention, &request.retention_days, error)) ||
        !schema_init(endpoint, &request, &outcome, error))
        return false;
    printf("The tables in %s at %s are ready. Retention: %u d. Expired days dropped: %u.\n",
           endpoint->database, endpoint->shown, outcome.retention.days,
           outcome.retention.dropped_days);
    if (outcome.is_sharded)
        printf("They are sharded: run this command against every server of the cluster.\n");
    if (!outcome.retention.is_ttl)
        printf("This server has no TTL: the agents that send to it will drop expired days.\n");
    return true;
}

static int run_init(const struct command *self, int argc, char **argv, GError **error)
{
    struct endpoint_options server = {0};
    g_autofree char *cluster = NULL, *retention = NULL;
    const GOptionEntry options[] = {
        ENDPOINT_OPTION_ENTRIES(server),
        {"retention", 0, 0, G_OPTION_ARG_FILENAME, &retention,
         "keep data this long (as before, at first 30d)", "DAYS"},
        {"cluster", 0, 0, G_OPTION_ARG_FILENAME, &cluster, "shard the tables over this cluster",
         "NAME"},
        G_OPTION_ENTRY_NULL,
    };
    struct endpoint *endpoint =
        parse_flags_only(self, options, argc, argv, error) ? endpoint_new(&server, error) : NULL;
    bool ok = endpoint && initialise(endpoint, cluster, retention, error);
    endpoint_free(endpoint);
    endpoint_options_clear(&server);
    return ok ? 0 : EXIT_ERROR;
}

static bool parse_window(const char *since, const char *until, struct fleet_filter *filter,
                         GError **error)
{
    int64_t now_ns = moment_now_ns();
    if (!moment_parse("--until", until ? until : "now", now_ns, &filter->until_ns, error) ||
        !moment_parse("--since", since ? since : "1h", since ? now_ns : filter->until_ns,
                      &filter->since_ns, error))
        return false;
    return filter->since_ns < filter->until_ns ||
           fail(error, "--since must be earlier than --until");
}

static bool save_query(const struct endpoint *endpoint, const struct fleet_filter *filter,
                       const char *path, GError **error)
{
    if (!deployment_check(&filter->deployment, error) || !file_check_writable(path, error))
        return false;
    struct fleet_tally tally;
    struct profile *profile = fleet_query(endpoint, filter, &tally, error);
    bool ok = profile && pprof_save(profile, path, error);
    profile_free(profile);
    if (ok)
        fprintf(stderr, "lockprof: hosts: %" PRId64 ", batches: %" PRId64 "\n", tally.hosts,
                tally.batches);
    if (ok && tally.lost_batches > 0)
        fprintf(stderr, "lockprof: agents dropped up to %" PRId64 " batches of this time\n",
                tally.lost_batches);
    if (ok && tally.lost_processes > 0)
        fprintf(stderr, "lockprof: agents lost up to %" PRId64 " processes of this time\n",
                tally.lost_processes);
    return ok;
}

static int run_query(const struct command *self, int argc, char **argv, GError **error)
{
    struct endpoint_options server = {0};
    struct fleet_filter filter = {0};
    struct deployment *deployment = &filter.deployment;
    g_autofree char *since = NULL, *until = NULL, *path = NULL;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &path, "write the profile here", "FILE"},
        {"service", 0, 0, G_OPTION_ARG_FILENAME, &deployment->service, "only this service", "NAME"},
        {"since", 0, 0, G_OPTION_ARG_FILENAME, &since,
         "an age such as 90m, or a time (an hour before the end)", "WHEN"},
        {"until", 0, 0, G_OPTION_ARG_FILENAME, &until, "the same for the end (now)", "WHEN"},
        {"host", 0, 0, G_OPTION_ARG_FILENAME, &deployment->host, "only this machine", "NAME"},
        {"version", 0, 0, G_OPTION_ARG_FILENAME, &deployment->version, "only this release", "NAME"},
        {"tag", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &deployment->tags,
         "only agents with this tag; may be repeated", "KEY=VALUE"},
        ENDPOINT_OPTION_ENTRIES(server),
        G_OPTION_ENTRY_NULL,
    };
    bool ok = parse_flags_only(self, options, argc, argv, error) &&
              parse_window(since, until, &filter, error);
    if (ok && !path)
        command_misused(self, error, "no output file is named");
    struct endpoint *endpoint = ok && path ? endpoint_new(&server, error) : NULL;
    ok = endpoint && save_query(endpoint, &filter, path, error);
    endpoint_free(endpoint);
    endpoint_options_clear(&server);
    deployment_clear(deployment);
    return ok ? 0 : EXIT_ERROR;
}

static const struct command command_init = {
    .name = "fleet init",
    .arguments = "--clickhouse URL [--retention DAYS] [--cluster NAME]",
    .summary = "Make the tables, and drop the days that are past the retention",
    .details = "It can be run again at any time. For a cluster, run it against every server.",
    .example = "lockprof fleet init --clickhouse http://localhost:8123 --retention 14d",
    .run = run_init,
};

static const struct command command_query = {
    .name = "fleet query",
    .arguments = "--clickhouse URL [--service NAME] [--since WHEN] [OPTION]... -o FILE",
    .summary = "Sum what the agents sent into one ordinary profile",
    .example = "lockprof fleet query --clickhouse http://localhost:8123 --service shop --since 1h "
               "-o shop.pb.gz",
    .run = run_query,
};

static int run(const struct command *self, int argc, char **argv, GError **error)
{
    const struct command *action = g_strcmp0(argv[1], "init") == 0    ? &command_init
                                   : g_strcmp0(argv[1], "query") == 0 ? &command_query
                                                                      : NULL;
    if (action)
        return action->run(action, argc - 1, argv + 1, error);
    const GOptionEntry only_help[] = {G_OPTION_ENTRY_NULL};
    command_parse(self, only_help, &argc, &argv, NULL);
    return command_misused(self, error, "say 'init' or 'query' first");
}

const struct command command_fleet = {
    .name = "fleet",
    .arguments = "init|query --clickhouse URL [OPTION]...",
    .summary = "Set up ClickHouse for agents, or query what they sent",
    .details = "'lockprof fleet init --help' and 'lockprof fleet query --help' list the options.",
    .example = "lockprof fleet init --clickhouse http://localhost:8123",
    .subcommands = (const struct command *const[]){&command_init, &command_query, NULL},
    .run = run,
};
