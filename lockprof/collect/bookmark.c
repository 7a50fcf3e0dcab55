#include "lockprof/collect/bookmark.h"

#include <math.h>

static const struct {
    enum segment_table source;
    size_t record_size;
} layouts[BOOKMARK_TABLE_COUNT] = {
    [BOOKMARK_ROWS] = {TABLE_ROWS, sizeof(struct row_totals)},
    [BOOKMARK_LOCKS] = {TABLE_LOCKS, sizeof(struct lock_totals)},
    [BOOKMARK_HISTOGRAMS] = {TABLE_HISTOGRAMS, HISTOGRAM_BUCKETS * sizeof(int64_t)},
    [BOOKMARK_EXEMPLARS] = {TABLE_EXEMPLARS, sizeof(uint32_t)},
    [BOOKMARK_ROW_IDENTITIES] = {TABLE_ROWS, sizeof(struct row_identity)},
    [BOOKMARK_LOCK_IDENTITIES] = {TABLE_LOCKS, sizeof(struct lock_identity)},
    [BOOKMARK_HISTOGRAM_GENERATIONS] = {TABLE_HISTOGRAMS, sizeof(uint32_t)},
    [BOOKMARK_STALLS] = {TABLE_STALLS, sizeof(uint32_t)},
};

void bookmark_init(struct bookmark *bookmark)
{
    bookmark->totals = (struct process_totals){0};
    for (int table = 0; table < BOOKMARK_TABLE_COUNT; table++)
        bookmark->tables[table] = g_array_new(FALSE, TRUE, (guint)layouts[table].record_size);
}

void bookmark_clear(struct bookmark *bookmark)
{
    for (int table = 0; table < BOOKMARK_TABLE_COUNT; table++)
        g_array_unref(bookmark->tables[table]);
}

void bookmark_fit(struct bookmark *bookmark, const struct segment_copy *copy)
{
    for (int table = 0; table < BOOKMARK_TABLE_COUNT; table++) {
        uint32_t count = copy->header.counts[layouts[table].source];
        if (count > bookmark->tables[table]->len)
            g_array_set_size(bookmark->tables[table], count);
    }
}

void *bookmark_record(const struct bookmark *bookmark, enum bookmark_table table, uint32_t index)
{
    return bookmark->tables[table]->data + index * layouts[table].record_size;
}

int64_t bookmark_advance(int64_t *seen, int64_t total)
{
    if (total <= *seen)
        return 0;
    int64_t delta = total - MAX(*seen, 0);
    *seen = total;
    return MAX(delta, 0);
}

int64_t bookmark_advance_real(int64_t *seen, double total)
{
    return total > 0 ? bookmark_advance(seen, llround(total)) : 0;
}

static struct estimate advance_estimate(struct estimate *seen, struct segment_estimate total)
{
    struct estimate delta = {bookmark_advance_real(&seen->value, total.value), 0};
    if (total.variance > seen->variance) {
        delta.variance = total.variance - MAX(seen->variance, 0);
        seen->variance = total.variance;
    }
    return delta;
}

struct row_totals bookmark_advance_row(struct row_totals *seen, const struct segment_row *row)
{
    return (struct row_totals){bookmark_advance(&seen->samples, (int64_t)row->samples),
                               advance_estimate(&seen->count, row->count),
                               advance_estimate(&seen->time_ns, row->time_ns)};
}
