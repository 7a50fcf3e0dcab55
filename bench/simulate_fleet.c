/*
 * Sends one real interval's profile as if many machines had each sent many like it, up to now:
 *
 *     simulate_fleet URL PROFILE MACHINES INTERVALS
 *
 * The figures of every batch are varied, so the server cannot compress one against another. It
 * prints the wait sent in all, and then the bytes of one batch with and without its stacks.
 */
#include "lockprof/base/moment.h"
#include "lockprof/fleet/upload.h"
#include "lockprof/pprof/pprof.h"
#include "lockprof/profile/merge.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

struct simulation {
    const struct profile *model;
    struct clickhouse *clickhouse;
    GRand *chance;
    int64_t wait_ns;
};

static double some_factor(const struct simulation *simulation)
{
    return g_rand_double_range(simulation->chance, 0.5, 1.5);
}

static void vary(const struct simulation *simulation, int64_t *value)
{
    if (*value)
        *value = llround((double)*value * some_factor(simulation));
}

static void vary_figures(struct simulation *simulation, struct profile *profile)
{
    for (guint i = 0; i < profile->rows->len; i++) {
        struct estimate *metrics = profile_row_at(profile, i)->metrics;
        for (int metric = 0; metric < METRIC_COUNT; metric++) {
            vary(simulation, &metrics[metric].value);
            metrics[metric].variance *= some_factor(simulation);
        }
        simulation->wait_ns += metrics[METRIC_WAIT_NS].value;
    }
    for (guint i = 0; i < profile->locks->len; i++) {
        const struct profile_lock *lock = profile_lock_at(profile, i);
        for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
            if (lock->wait.weights)
                vary(simulation, &lock->wait.weights[bucket]);
            if (lock->hold.weights)
                vary(simulation, &lock->hold.weights[bucket]);
        }
    }
}

/* Each of these tables' elements starts with its span. */
static void shift(GArray *table, int64_t by_ns)
{
    for (guint i = 0; i < table->len; i++)
        ((struct span *)(table->data + i * g_array_get_element_size(table)))->start_ns += by_ns;
}

static void add_batch(struct simulation *simulation, struct upload *upload, const char *service,
                      long machine, int64_t start_ns)
{
    struct profile *profile = profile_new();
    profile_merge(profile, simulation->model);
    vary_figures(simulation, profile);
    int64_t by_ns = start_ns - g_array_index(profile->spans, struct span, 0).start_ns;
    shift(profile->spans, by_ns);
    shift(profile->ticks, by_ns);
    shift(profile->lock_ticks, by_ns);
    for (guint i = 0; i < profile->exemplars->len; i++)
        g_array_index(profile->exemplars, struct profile_wait, i).span.start_ns += by_ns;
    g_autofree char *host = g_strdup_printf("machine-%ld", machine);
    struct deployment deployment = {(char *)service, host, "1.0", (char *[]){"zone=eu-west", NULL}};
    struct batch *batch = batch_new(&deployment, profile, moment_now_ns());
    upload_add(upload, batch);
    batch_free(batch);
}

static void send_or_die(const struct simulation *simulation, struct upload *upload)
{
    g_autoptr(GError) error = NULL;
    if (!upload_send(upload, simulation->clickhouse, &error) ||
        !upload_send_rollups(upload, simulation->clickhouse, false, &error))
        g_error("%s", error->message);
}

/* The batches of one interval travel together. As with running agents, the last period has no
 * rollups. */
static void send_all(struct simulation *simulation, long machines, long intervals)
{
    int64_t interval_ns = profile_duration_ns(simulation->model);
    int64_t first_ns = moment_now_ns() - (intervals + 1) * interval_ns;
    struct upload *upload = upload_new();
    for (long interval = 0; interval < intervals; interval++) {
        for (long machine = 0; machine < machines; machine++) {
            add_batch(simulation, upload, "shop", machine,
                      first_ns + interval * interval_ns + interval_ns * machine / machines);
            if (machine + 1 == machines)
                send_or_die(simulation, upload);
        }
    }
    upload_free(upload);
}

static void print_sizes(struct simulation *simulation)
{
    struct upload *upload = upload_new();
    int64_t start_ns = moment_now_ns() - 2 * profile_duration_ns(simulation->model);
    for (int repeat = 0; repeat < 2; repeat++) {
        uint64_t before = clickhouse_inserted_bytes(simulation->clickhouse);
        add_batch(simulation, upload, "sizes", 0, start_ns);
        size_t plain = upload_size_bytes(upload);
        send_or_die(simulation, upload);
        printf("%zu %" PRIu64 "\n", plain,
               clickhouse_inserted_bytes(simulation->clickhouse) - before);
    }
    upload_free(upload);
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fprintf(stderr, "usage: simulate_fleet URL PROFILE MACHINES INTERVALS\n");
        return 2;
    }
    g_autoptr(GError) error = NULL;
    struct endpoint *endpoint = endpoint_new(&(struct endpoint_options){.url = argv[1]}, &error);
    struct profile *model = endpoint ? pprof_load(argv[2], &error) : NULL;
    if (!model || model->spans->len == 0) {
        fprintf(stderr, "simulate_fleet: %s\n", error ? error->message : "the profile has no time");
        return 2;
    }
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    struct simulation simulation = {model, clickhouse_open(endpoint), chance, 0};
    send_all(&simulation, strtol(argv[3], NULL, 10), strtol(argv[4], NULL, 10));
    printf("%" PRId64 "\n", simulation.wait_ns);
    print_sizes(&simulation);
    clickhouse_close(simulation.clickhouse);
    profile_free(model);
    endpoint_free(endpoint);
    return 0;
}
