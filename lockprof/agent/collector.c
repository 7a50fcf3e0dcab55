#include "lockprof/agent/collector.h"

#include "lockprof/agent/bounds.h"
#include "lockprof/agent/totals.h"
#include "lockprof/base/guard.h"
#include "lockprof/base/moment.h"
#include "lockprof/fleet/batch.h"
#include "lockprof/profile/merge.h"
#include "lockprof/profile/unknown_holders.h"
#include "lockprof/symbols/symbols.h"

struct collector {
    struct process_table_options options;
    int64_t interval_ns;
    const struct overrules *overrules;
    GMutex mutex; /* guards the rest, and the symbols */
    struct process_table *processes;
    GPtrArray *deltas;
    GPtrArray *windows;
    struct totals *totals;   /* from the first pull that needs them */
    uint64_t lost_processes; /* since the last collection */
};

static bool is_wanted(const struct window *window, const char *service)
{
    return !window->service || strcmp(window->service, service) == 0;
}

/* A batch counts at its end, so what ended while no agent ran must not join the present one. */
static int64_t period_of(const struct collector *collector, const struct profile *delta)
{
    if (delta->spans->len == 0)
        return 0;
    struct span last = g_array_index(delta->spans, struct span, delta->spans->len - 1);
    int64_t end_ns = span_end_ns(last);
    return end_ns < moment_now_ns() - 2 * collector->interval_ns ? end_ns / collector->interval_ns
                                                                 : 0;
}

static void hear(void *context, const char *service, struct profile *profile, bool alive)
{
    struct collector *collector = context;
    for (guint i = 0; i < collector->windows->len; i++) {
        const struct window *window = collector->windows->pdata[i];
        if (is_wanted(window, service))
            profile_merge(window->profile, profile);
    }
    /* Ids mean nothing across a fleet, and without them the rows of a pool's threads become one. */
    for (guint i = 0; i < profile->threads->len; i++)
        profile_thread_at(profile, i)->tid = 0;
    struct delta *delta =
        deltas_find(collector->deltas, service, alive ? 0 : period_of(collector, profile));
    profile_merge(delta->profile, profile);
    delta->processes += alive;
}

struct collector *collector_new(const struct collector_options *options, GVariant *bookmarks)
{
    struct collector *collector = g_new0(struct collector, 1);
    collector->options =
        (struct process_table_options){.runtime_dir = options->runtime_dir,
                                       .service = options->service,
                                       .symbols = symbols_new(),
                                       .hear = hear,
                                       .context = collector,
                                       .observer_target_pct = options->observer_target_pct};
    collector->interval_ns = options->interval_ns;
    collector->overrules = options->overrules;
    collector->processes = process_table_new(&collector->options, bookmarks);
    collector->deltas = deltas_new();
    collector->windows = g_ptr_array_new();
    g_mutex_init(&collector->mutex);
    return collector;
}

void collector_free(struct collector *collector)
{
    if (!collector)
        return;
    process_table_free(collector->processes);
    totals_free(collector->totals);
    symbols_free(collector->options.symbols);
    g_ptr_array_unref(collector->deltas);
    g_ptr_array_unref(collector->windows);
    g_mutex_clear(&collector->mutex);
    g_free(collector);
}

static void take_stock(struct collector *collector)
{
    uint64_t lost = process_table_take_lost(collector->processes);
    collector->lost_processes += lost;
    deltas_bound(collector->deltas);
    for (guint i = 0; i < collector->windows->len; i++) {
        struct window *window = collector->windows->pdata[i];
        window->lost_processes += (int64_t)lost;
        profile_bound_timeline(window->profile);
        if (profile_records(window->profile) > MOST_RECORDS)
            profile_shrink(&window->profile, MOST_RECORDS / 2);
    }
}

void collector_discover(struct collector *collector)
{
    GUARD(&collector->mutex);
    process_table_discover(collector->processes);
    take_stock(collector);
    if (collector->totals)
        totals_discover(collector->totals);
}

static void read_all(struct collector *collector)
{
    deltas_forget_present(collector->deltas);
    for (guint i = 0; i < collector->windows->len; i++)
        g_array_set_size(((struct window *)collector->windows->pdata[i])->profile->live_waits, 0);
    process_table_read_all(collector->processes);
    take_stock(collector);
}

struct collection collector_collect(struct collector *collector, bool with_bookmarks)
{
    GUARD(&collector->mutex);
    read_all(collector);
    if (collector->totals) /* short intervals leave no time for collector_discover */
        totals_discover(collector->totals);
    symbols_trim(collector->options.symbols);
    symbols_forget_if_large(collector->options.symbols);
    deltas_judge(collector->deltas, collector->overrules);
    struct collection collection = {
        collector->deltas, with_bookmarks ? process_table_bookmarks(collector->processes) : NULL,
        process_table_unreadable(collector->processes), collector->lost_processes};
    collector->deltas = deltas_new();
    collector->lost_processes = 0;
    return collection;
}

void collector_open_window(struct collector *collector, struct window *window)
{
    GUARD(&collector->mutex);
    read_all(collector);
    g_ptr_array_add(collector->windows, window);
}

void collector_close_window(struct collector *collector, struct window *window)
{
    GUARD(&collector->mutex);
    read_all(collector);
    g_ptr_array_remove(collector->windows, window);
    delta_judge(window->profile, collector->overrules);
    unknown_holders_settle(window->profile);
    note_lost_processes(window->profile, window->lost_processes);
}

void collector_read_totals(struct collector *collector, struct window *window)
{
    GUARD(&collector->mutex);
    if (!collector->totals)
        collector->totals = totals_new(&collector->options, collector->overrules);
    totals_read(collector->totals, window->service, window->profile);
    unknown_holders_settle(window->profile);
}
