#include "lockprof/agent/metrics.h"

#include "lockprof/agent/exposition.h"
#include "lockprof/base/clock.h"
#include "lockprof/base/guard.h"
#include "lockprof/base/moment.h"

#define MOST_SCRAPERS 256

/* To a scraper's first visit, what is older than this is history and no incident. */
#define STRANGER_LOOKS_BACK_NS (120 * SECOND_NS)

struct metrics {
    struct series *series;
    GMutex mutex; /* guards the rest */
    struct series *published;
    struct health health;
    int64_t published_unix_ns;
    int64_t first_round_ns; /* it holds the processes' lives so far, which are history too */
    GHashTable *scrapers;   /* each to the time of the last round that it saw, as an int64_t */
};

struct metrics *metrics_new(void)
{
    struct metrics *metrics = g_new0(struct metrics, 1);
    metrics->series = series_new();
    metrics->published = series_new();
    metrics->scrapers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_mutex_init(&metrics->mutex);
    return metrics;
}

void metrics_free(struct metrics *metrics)
{
    series_free(metrics->series);
    series_free(metrics->published);
    g_hash_table_unref(metrics->scrapers);
    g_mutex_clear(&metrics->mutex);
    g_free(metrics);
}

void metrics_add(struct metrics *metrics, const GPtrArray *deltas)
{
    series_add(metrics->series, deltas, monotonic_ns());
}

void metrics_publish(struct metrics *metrics, struct health health)
{
    GUARD(&metrics->mutex);
    series_free(metrics->published);
    metrics->published = series_copy(metrics->series);
    metrics->health = health;
    metrics->published_unix_ns = moment_now_ns();
    if (metrics->first_round_ns == 0)
        metrics->first_round_ns = metrics->series->updated_ns;
}

/* When the table is full, a stranger gets the plain values rather than cost another its place. */
static int64_t known_until_ns(struct metrics *metrics, const char *scraper)
{
    int64_t now_ns = metrics->published->updated_ns;
    int64_t *seen_ns = scraper ? g_hash_table_lookup(metrics->scrapers, scraper) : NULL;
    if (!seen_ns && (!scraper || g_hash_table_size(metrics->scrapers) == MOST_SCRAPERS))
        return now_ns;
    if (!seen_ns) {
        g_hash_table_insert(metrics->scrapers, g_strdup(scraper), seen_ns = g_new(int64_t, 1));
        *seen_ns = MAX(metrics->first_round_ns, now_ns - STRANGER_LOOKS_BACK_NS);
    }
    int64_t known_ns = *seen_ns;
    *seen_ns = now_ns;
    return known_ns;
}

static gboolean has_stayed_away(G_GNUC_UNUSED void *scraper, void *seen_ns, void *metrics)
{
    return ((struct metrics *)metrics)->published->updated_ns - *(int64_t *)seen_ns > DAY_NS;
}

GString *metrics_page(struct metrics *metrics, const char *scraper)
{
    GString *out = g_string_new(NULL);
    GUARD(&metrics->mutex);
    g_hash_table_foreach_remove(metrics->scrapers, has_stayed_away, metrics);
    expose_series(out, metrics->published, known_until_ns(metrics, scraper));
    expose_number(out, "lockprof_agent_last_read_timestamp_seconds",
                  "When the processes were last read.",
                  (double)metrics->published_unix_ns / SECOND_NS);
    expose_number(out, "lockprof_agent_unreadable_segments",
                  "Segments that the agent cannot open, such as other users'.",
                  metrics->health.unreadable_segments);
    expose_number(out, "lockprof_agent_lost_processes_total",
                  "Processes whose segments were removed or spoilt before they were read.",
                  (double)metrics->health.lost_processes);
    expose_number(out, "lockprof_agent_save_failures_total",
                  "Intervals at which the state directory could not be written.",
                  (double)metrics->health.save_failures);
    return out;
}
