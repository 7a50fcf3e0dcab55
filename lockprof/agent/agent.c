#include "lockprof/agent/agent.h"

#include "lockprof/agent/exposition.h"
#include "lockprof/agent/listen.h"
#include "lockprof/agent/log.h"
#include "lockprof/agent/rounds.h"
#include "lockprof/agent/server.h"
#include "lockprof/base/clock.h"

#include <signal.h>
#include <sys/resource.h>

/* Ended processes are read this often, so that their segments' memory is soon free. */
#define DISCOVERY_PERIOD_US (G_USEC_PER_SEC / 4)

struct agent {
    const struct agent_options *options;
    struct store *store;
    struct collector *collector;
    struct metrics *metrics;
    struct shipper *shipper;
    struct rounds *rounds;
    struct server *server;
};

static void expose_shipping(GString *out, const struct agent *agent)
{
    struct spool_usage spool = spool_usage(agent->store->spool);
    struct shipper_totals sent = shipper_totals(agent->shipper);
    expose_number(out, "lockprof_agent_spool_files", "Intervals that wait to be sent.",
                  (double)spool.files);
    expose_number(out, "lockprof_agent_spool_bytes", "Their size.", (double)spool.bytes);
    expose_number(out, "lockprof_agent_dropped_batches_total",
                  "Batches dropped from the spool, for room or because they were damaged.",
                  (double)spool.dropped_batches);
    expose_number(out, "lockprof_agent_sent_batches_total", "Batches that ClickHouse has taken.",
                  (double)sent.batches);
    expose_number(out, "lockprof_agent_sent_bytes_total", "Compressed bytes that it has taken.",
                  (double)sent.bytes);
    expose_number(out, "lockprof_agent_send_failures_total", "Attempts to send that failed.",
                  (double)sent.failures);
}

static GString *current_metrics(void *context, const char *scraper)
{
    struct agent *agent = context;
    if (agent->options->interval_ns > SECOND_NS)
        rounds_refresh(agent->rounds);
    GString *out = metrics_page(agent->metrics, scraper);
    if (agent->shipper)
        expose_shipping(out, agent);
    return out;
}

static void run_until(struct agent *agent, const sigset_t *stop_signals)
{
    int64_t interval_us = agent->options->interval_ns / 1000;
    int64_t due_us = g_get_monotonic_time() + interval_us;
    for (;;) {
        int64_t nap_us = CLAMP(due_us - g_get_monotonic_time(), 0, DISCOVERY_PERIOD_US);
        if (sigtimedwait(stop_signals, NULL, &(struct timespec){0, nap_us * 1000}) > 0)
            return;
        int64_t late_us = g_get_monotonic_time() - due_us;
        if (late_us < 0) {
            collector_discover(agent->collector);
            continue;
        }
        due_us += (late_us / interval_us + 1) * interval_us;
        rounds_run(agent->rounds);
    }
}

/* Before any thread starts, since threads inherit the blocked signals. */
static sigset_t prepare_process(void)
{
    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &stop_signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    struct rlimit files; /* each process takes a descriptor */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    return stop_signals;
}

/* The socket comes before the first round, which would otherwise use up deltas for nobody. */
static bool start(struct agent *agent, GError **error)
{
    const struct agent_options *options = agent->options;
    g_autofree char *address = NULL;
    int listen_fd = -1;
    if (!(agent->store = store_open(options->state_dir, options->spool_limit_bytes, error)) ||
        (options->listen && (listen_fd = listen_at(options->listen, &address, error)) < 0))
        return false;
    agent_log("watching %s; state is in %s", options->runtime_dir, options->state_dir);
    struct collector_options collecting = {options->runtime_dir, options->deployment.service,
                                           options->interval_ns, &options->overrules,
                                           options->observer_target_pct};
    agent->collector = collector_new(&collecting, agent->store->bookmarks);
    if (options->endpoint) {
        agent_log("sending to %s", options->endpoint->route);
        int64_t pause_ns = CLAMP(4 * options->interval_ns, 2 * SECOND_NS, 300 * SECOND_NS);
        agent->shipper = shipper_start(agent->store->spool, options->endpoint, pause_ns);
    }
    struct round_parts parts = {agent->collector, agent->store,
                                options->listen ? agent->metrics : NULL, agent->shipper,
                                &options->deployment};
    agent->rounds = rounds_new(&parts);
    rounds_run(agent->rounds);
    if (!options->listen)
        return true;
    agent_log("listening on http://%s", address);
    struct server_sources sources = {agent->collector, current_metrics, agent};
    agent->server = server_start(listen_fd, &sources, error);
    return agent->server != NULL;
}

bool agent_run(const struct agent_options *options, GError **error)
{
    sigset_t stop_signals = prepare_process();
    struct agent agent = {.options = options, .metrics = metrics_new()};
    bool ok = start(&agent, error);
    if (ok) {
        run_until(&agent, &stop_signals);
        server_stop(agent.server);
        /* With nowhere to send it, what is new is better left for the next agent to show. */
        ok = !agent.shipper || rounds_run_last(agent.rounds, error);
    }
    rounds_free(agent.rounds);
    shipper_stop(agent.shipper);
    collector_free(agent.collector);
    store_close(agent.store);
    metrics_free(agent.metrics);
    return ok;
}
