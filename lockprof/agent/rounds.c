#include "lockprof/agent/rounds.h"

#include "lockprof/agent/log.h"
#include "lockprof/agent/stall_lines.h"
#include "lockprof/base/clock.h"
#include "lockprof/base/guard.h"
#include "lockprof/base/moment.h"

#include <inttypes.h>

#define FRESH_FOR_US G_USEC_PER_SEC

/* Scrapes get rounds of their own only while all rounds stay within this share of a core. */
#define CPU_SHARE 0.005
#define MOST_CREDIT_S 0.5

struct rounds {
    struct round_parts parts;
    GMutex mutex;       /* held during a round; guards the rest */
    GPtrArray *unsaved; /* deltas that the spool has not taken yet */
    int64_t unsaved_lost_processes;
    struct health health;
    struct stall_lines stall_lines;
    bool is_failing;
    int64_t ended_us; /* of the last round */
    double credit_s;  /* the CPU time that rounds might still have taken then */
};

struct rounds *rounds_new(const struct round_parts *parts)
{
    struct rounds *rounds = g_new0(struct rounds, 1);
    rounds->parts = *parts;
    rounds->unsaved = deltas_new();
    rounds->credit_s = MOST_CREDIT_S;
    g_mutex_init(&rounds->mutex);
    return rounds;
}

void rounds_free(struct rounds *rounds)
{
    if (!rounds)
        return;
    g_ptr_array_unref(rounds->unsaved);
    g_mutex_clear(&rounds->mutex);
    g_free(rounds);
}

/* A lost process may have been of any service, so each one's present batch has the count. */
static void keep_for_spool(struct rounds *rounds, const struct collection *collection)
{
    deltas_move(rounds->unsaved, collection->deltas);
    deltas_forget_present(rounds->unsaved);
    deltas_bound(rounds->unsaved);
    rounds->unsaved_lost_processes += (int64_t)collection->lost_processes;
    if (rounds->unsaved_lost_processes == 0)
        return;
    if (rounds->unsaved->len == 0)
        deltas_find(rounds->unsaved, rounds->parts.deployment->service ?: NAME_UNKNOWN, 0);
    for (guint i = 0; i < rounds->unsaved->len; i++)
        deltas_find(rounds->unsaved, delta_at(rounds->unsaved, i)->service, 0);
}

/* The batches only borrow the profiles, which must stay if the commit fails. */
static bool save(struct rounds *rounds, GVariant *bookmarks, GError **error)
{
    g_autoptr(GPtrArray) batches = g_ptr_array_new_with_free_func(batch_free);
    struct deployment deployment = *rounds->parts.deployment;
    for (guint i = 0; i < rounds->unsaved->len; i++) {
        const struct delta *delta = delta_at(rounds->unsaved, i);
        deployment.service = delta->service;
        struct batch *batch = batch_new(&deployment, delta->profile, moment_now_ns());
        batch->lost_processes = delta->period == 0 ? rounds->unsaved_lost_processes : 0;
        g_ptr_array_add(batches, batch);
    }
    bool saved = store_commit(rounds->parts.store, batches, bookmarks, error);
    for (guint i = 0; i < batches->len; i++)
        ((struct batch *)batches->pdata[i])->profile = NULL;
    rounds->health.save_failures += !saved;
    if (saved) {
        g_ptr_array_set_size(rounds->unsaved, 0);
        rounds->unsaved_lost_processes = 0;
    }
    return saved;
}

static double credit_now_s(const struct rounds *rounds)
{
    double passed_s = (double)(g_get_monotonic_time() - rounds->ended_us) / G_USEC_PER_SEC;
    return MIN(rounds->credit_s + passed_s * CPU_SHARE, MOST_CREDIT_S);
}

/* The bookmarks are saved before the metrics show a delta, so that no restart shows it again. */
static bool run(struct rounds *rounds, bool saves, GError **error)
{
    const struct round_parts *parts = &rounds->parts;
    int64_t began_ns = thread_cpu_ns();
    struct collection collection = collector_collect(parts->collector, saves);
    rounds->health.unreadable_segments = collection.unreadable_segments;
    rounds->health.lost_processes += collection.lost_processes;
    if (collection.lost_processes > 0)
        agent_log("processes that could not be read to their end: up to %" PRIu64
                  ", so totals may be too low; a higher keep_ended keeps segments for longer",
                  collection.lost_processes);
    stall_lines_write(&rounds->stall_lines, collection.deltas);
    if (parts->metrics)
        metrics_add(parts->metrics, collection.deltas);
    if (parts->shipper)
        keep_for_spool(rounds, &collection);
    bool ok = !saves || save(rounds, collection.bookmarks, error);
    if (parts->metrics)
        metrics_publish(parts->metrics, rounds->health);
    if (parts->shipper)
        shipper_wake(parts->shipper);
    g_ptr_array_unref(collection.deltas);
    g_clear_pointer(&collection.bookmarks, g_variant_unref);
    double credit_s = credit_now_s(rounds) - (double)(thread_cpu_ns() - began_ns) / SECOND_NS;
    /* The first round reads the symbols, which says nothing of what the next will cost. */
    rounds->credit_s = MAX(credit_s, rounds->ended_us ? -MOST_CREDIT_S : 0);
    rounds->ended_us = g_get_monotonic_time();
    return ok;
}

static void run_and_log(struct rounds *rounds)
{
    g_autoptr(GError) error = NULL;
    bool saved = run(rounds, true, &error);
    if (!saved && !rounds->is_failing)
        agent_log("%s; what was read stays in memory until it can be saved", error->message);
    if (saved && rounds->is_failing)
        agent_log("saving works again");
    rounds->is_failing = !saved;
}

void rounds_run(struct rounds *rounds)
{
    GUARD(&rounds->mutex);
    run_and_log(rounds);
}

bool rounds_run_last(struct rounds *rounds, GError **error)
{
    GUARD(&rounds->mutex);
    return run(rounds, true, error);
}

/* To save bookmarks is to end a batch, and scrapes must not make those more frequent. */
void rounds_refresh(struct rounds *rounds)
{
    if (!g_mutex_trylock(&rounds->mutex))
        return;
    if (g_get_monotonic_time() - rounds->ended_us >= FRESH_FOR_US && credit_now_s(rounds) > 0) {
        if (rounds->parts.shipper)
            run(rounds, false, NULL);
        else
            run_and_log(rounds);
    }
    g_mutex_unlock(&rounds->mutex);
}
