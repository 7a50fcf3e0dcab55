#include "lockprof/agent/agent.h"
#include "lockprof/agent/store.h"
#include "lockprof/base/clock.h"
#include "lockprof/base/moment.h"
#include "lockprof/cli/fleet_options.h"
#include "lockprof/collect/configure.h"
#include "lockprof/observe/kernel_fault.h"

#define DEFAULT_INTERVAL "60"
#define DEFAULT_SPOOL_LIMIT "256M"
#define LEAST_SPOOL_BYTES 4096

struct flags {
    struct settings_options settings;
    struct endpoint_options server;
    struct deployment deployment;
    struct overrules overrules;
    char *listen, *interval, *state_dir, *spool_limit;
};

static bool parse_size(const char *text, uint64_t *bytes, GError **error)
{
    static const char units[] = "KMG";
    char *unit;
    uint64_t count = g_ascii_strtoull(text, &unit, 10);
    if (g_regex_match_simple("^[0-9]{1,10}([KMG](i?B)?)?\\z", text, G_REGEX_CASELESS | G_REGEX_RAW,
                             0)) {
        *bytes = count << (*unit ? 10 * (strchr(units, g_ascii_toupper(*unit)) - units + 1) : 0);
        if (*bytes >= LEAST_SPOOL_BYTES)
            return true;
    }
    return fail(error, "--spool-limit '%s' is not a size of 4K or more, such as 256M", text);
}

static bool run_with(const struct command *self, struct flags *flags, GError **error)
{
    bool ships = endpoint_is_given(&flags->server);
    if (!ships && !flags->listen) {
        command_misused(self, error, "give --listen, --clickhouse or both");
        return false;
    }
    if (!flags->deployment.host)
        flags->deployment.host = g_utf8_make_valid(g_get_host_name(), -1);
    struct settings settings;
    struct agent_options options = {.runtime_dir = settings.runtime_dir,
                                    .listen = flags->listen,
                                    .overrules = flags->overrules,
                                    .deployment = flags->deployment};
    if (!configure(&settings, &flags->settings, error) ||
        !deployment_check(&flags->deployment, error) ||
        !duration_parse("--interval", flags->interval ? flags->interval : DEFAULT_INTERVAL,
                        SECOND_NS / 20, DAY_NS, &options.interval_ns, error) ||
        !parse_size(flags->spool_limit ? flags->spool_limit : DEFAULT_SPOOL_LIMIT,
                    &options.spool_limit_bytes, error))
        return false;
    struct endpoint *endpoint = ships ? endpoint_new(&flags->server, error) : NULL;
    if (ships && !endpoint)
        return false;
    if (!flags->state_dir)
        flags->state_dir = store_default_directory(settings.runtime_dir);
    options.state_dir = flags->state_dir;
    options.endpoint = endpoint;
    kernel_fault_configure(&settings);
    if (settings.observe == OBSERVE_ON)
        options.observer_target_pct = settings.tunables.sampler.target_pct;
    bool ok = agent_run(&options, error);
    endpoint_free(endpoint);
    return ok;
}

static int run(const struct command *self, int argc, char **argv, GError **error)
{
    struct flags flags = {.overrules.is_standing = true};
    const GOptionEntry options[] = {
        {"listen", 0, 0, G_OPTION_ARG_FILENAME, &flags.listen,
         "serve metrics and profiles; a bare port is on loopback", "ADDR:PORT"},
        {"service", 0, 0, G_OPTION_ARG_FILENAME, &flags.deployment.service,
         "the service of every process (its program's name)", "NAME"},
        {"interval", 0, 0, G_OPTION_ARG_FILENAME, &flags.interval,
         "read the processes this often (" DEFAULT_INTERVAL ")", "SECONDS"},
        {"host", 0, 0, G_OPTION_ARG_FILENAME, &flags.deployment.host,
         "this machine's name in ClickHouse (its host name)", "NAME"},
        {"version", 0, 0, G_OPTION_ARG_FILENAME, &flags.deployment.version,
         "the release that is running", "NAME"},
        {"tag", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags.deployment.tags,
         "a tag to filter queries by; may be repeated", "KEY=VALUE"},
        OVERRULE_OPTIONS(flags.overrules),
        ENDPOINT_OPTION_ENTRIES(flags.server),
        {"state-dir", 0, 0, G_OPTION_ARG_FILENAME, &flags.state_dir,
         "keep its state and the spool here (under ~/.local/state)", "DIR"},
        {"spool-limit", 0, 0, G_OPTION_ARG_FILENAME, &flags.spool_limit,
         "drop the oldest unsent batches past this (" DEFAULT_SPOOL_LIMIT ")", "SIZE"},
        SETTINGS_OPTION_ENTRIES(flags.settings),
        G_OPTION_ENTRY_NULL,
    };
    bool ok = parse_flags_only(self, options, argc, argv, error) && run_with(self, &flags, error);
    settings_options_clear(&flags.settings);
    endpoint_options_clear(&flags.server);
    deployment_clear(&flags.deployment);
    overrules_clear(&flags.overrules);
    g_free(flags.listen);
    g_free(flags.interval);
    g_free(flags.state_dir);
    g_free(flags.spool_limit);
    return ok ? 0 : EXIT_ERROR;
}

const struct command command_agent = {
    .name = "agent",
    .arguments = "[--listen ADDR:PORT] [--clickhouse URL] [--service NAME] [OPTION]...",
    .summary = "Watch this machine's profiled processes for Prometheus and ClickHouse",
    .details =
        "It serves /metrics, /debug/pprof/mutex and /debug/pprof/contention until it is stopped.",
    .example = "lockprof agent --listen 9747 --clickhouse http://localhost:8123 --service shop",
    .run = run,
};
