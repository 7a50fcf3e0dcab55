#include "lockprof/agent/shipper.h"

#include "lockprof/agent/log.h"
#include "lockprof/base/guard.h"
#include "lockprof/fleet/retention.h"
#include "lockprof/fleet/upload.h"

#include <inttypes.h>

#define FIRST_PAUSE_US (G_USEC_PER_SEC / 2)
#define FAREWELL_US (3 * G_USEC_PER_SEC)
#define EXPIRY_PERIOD_US (6 * G_TIME_SPAN_HOUR)

/* A backlog goes in few inserts, since the server makes a part of each. */
#define INSERT_TARGET_BYTES (4u << 20)

struct shipper {
    struct spool *spool;
    struct clickhouse *clickhouse;
    const char *database;
    struct upload *upload;
    int64_t longest_pause_us;
    int64_t expiry_due_us;
    char *last_fault, *last_expiry_fault, *last_rollup_fault;
    GThread *thread;
    GMutex mutex; /* guards the rest */
    GCond changed;
    bool stopping, stopped;
    struct shipper_totals totals;
};

/* Sends the oldest file, and more up to `target_bytes`. */
static bool send_some(struct shipper *shipper, size_t target_bytes, uint64_t *sent, GError **error)
{
    uint64_t last = 0;
    for (uint64_t number; (number = spool_file_after(shipper->spool, last));) {
        g_autoptr(GPtrArray) batches = spool_read(shipper->spool, number, last ? NULL : error);
        if (!batches)
            break;
        for (guint i = 0; i < batches->len; i++)
            upload_add(shipper->upload, batches->pdata[i]);
        *sent += batches->len;
        last = number;
        if (upload_size_bytes(shipper->upload) >= target_bytes)
            break;
    }
    if (*error || !upload_send(shipper->upload, shipper->clickhouse, error))
        return false;
    spool_remove_through(shipper->spool, last);
    return true;
}

/* While the server fails, one file is enough to try it with. */
static bool attempt(struct shipper *shipper)
{
    g_autoptr(GError) error = NULL;
    uint64_t sent = 0;
    bool ok = send_some(shipper, shipper->last_fault ? 0 : INSERT_TARGET_BYTES, &sent, &error);
    if (!ok) {
        agent_log_change(&shipper->last_fault, "%s; batches stay in the spool", error->message);
    } else if (shipper->last_fault) {
        agent_log("sending works again");
        g_clear_pointer(&shipper->last_fault, g_free);
    }
    GUARD(&shipper->mutex);
    shipper->totals.batches += ok ? sent : 0;
    shipper->totals.failures += !ok;
    shipper->totals.bytes = clickhouse_inserted_bytes(shipper->clickhouse);
    return ok;
}

/* A fleet that started together, or lost its server together, must not keep in step. */
static int64_t jittered_us(int64_t pause_us)
{
    return (int64_t)(g_random_double_range(0.5, 1) * (double)pause_us);
}

/* A server without TTL has nobody else to do this. */
static void expire_if_due(struct shipper *shipper)
{
    if (g_get_monotonic_time() < shipper->expiry_due_us)
        return;
    shipper->expiry_due_us = g_get_monotonic_time() + jittered_us(EXPIRY_PERIOD_US);
    g_autoptr(GError) error = NULL;
    if (!retention_enforce(shipper->clickhouse, shipper->database, &error))
        agent_log_change(&shipper->last_expiry_fault, "expired days were not dropped: %s",
                         error->message);
}

static void send_rollups(struct shipper *shipper, bool all)
{
    g_autoptr(GError) error = NULL;
    if (!upload_send_rollups(shipper->upload, shipper->clickhouse, all, &error))
        agent_log_change(
            &shipper->last_rollup_fault,
            "rollups were not sent, so large queries are slower, but no less exact: %s",
            error->message);
}

/* Returns whether it is stopping. */
static bool await_work(struct shipper *shipper, int64_t pause_us)
{
    int64_t due_us = g_get_monotonic_time() + jittered_us(pause_us);
    GUARD(&shipper->mutex);
    while (!shipper->stopping && g_cond_wait_until(&shipper->changed, &shipper->mutex, due_us))
        continue;
    while (!shipper->stopping && spool_file_after(shipper->spool, 0) == 0)
        g_cond_wait(&shipper->changed, &shipper->mutex);
    return shipper->stopping;
}

static void *ship(void *context)
{
    struct shipper *shipper = context;
    for (int64_t pause_us = 0; !await_work(shipper, pause_us);) {
        if (attempt(shipper)) {
            pause_us = 0;
            send_rollups(shipper, false);
            expire_if_due(shipper);
        } else {
            pause_us = MIN(MAX(2 * pause_us, FIRST_PAUSE_US), shipper->longest_pause_us);
        }
    }
    while (spool_file_after(shipper->spool, 0) != 0 && attempt(shipper))
        continue;
    send_rollups(shipper, true);
    GUARD(&shipper->mutex);
    shipper->stopped = true;
    g_cond_broadcast(&shipper->changed);
    return NULL;
}

struct shipper *shipper_start(struct spool *spool, const struct endpoint *endpoint,
                              int64_t longest_pause_ns)
{
    struct shipper *shipper = g_new0(struct shipper, 1);
    shipper->spool = spool;
    shipper->clickhouse = clickhouse_open(endpoint);
    shipper->database = endpoint->database;
    shipper->upload = upload_new();
    shipper->longest_pause_us = longest_pause_ns / 1000;
    g_mutex_init(&shipper->mutex);
    g_cond_init(&shipper->changed);
    shipper->thread = g_thread_new("shipper", ship, shipper);
    return shipper;
}

void shipper_stop(struct shipper *shipper)
{
    if (!shipper)
        return;
    int64_t deadline_us = g_get_monotonic_time() + FAREWELL_US;
    g_mutex_lock(&shipper->mutex);
    shipper->stopping = true;
    g_cond_broadcast(&shipper->changed);
    while (!shipper->stopped && g_cond_wait_until(&shipper->changed, &shipper->mutex, deadline_us))
        continue;
    g_mutex_unlock(&shipper->mutex);
    clickhouse_cancel(shipper->clickhouse);
    g_thread_join(shipper->thread);

    uint64_t left = spool_usage(shipper->spool).files;
    if (left > 0)
        agent_log("spool files left for the next start: %" PRIu64, left);
    upload_free(shipper->upload);
    clickhouse_close(shipper->clickhouse);
    g_cond_clear(&shipper->changed);
    g_mutex_clear(&shipper->mutex);
    g_free(shipper->last_fault);
    g_free(shipper->last_rollup_fault);
    g_free(shipper->last_expiry_fault);
    g_free(shipper);
}

void shipper_wake(struct shipper *shipper)
{
    GUARD(&shipper->mutex);
    g_cond_broadcast(&shipper->changed);
}

struct shipper_totals shipper_totals(struct shipper *shipper)
{
    GUARD(&shipper->mutex);
    return shipper->totals;
}
