#include "lockprof/collect/mark.h"

#include <math.h>

#define MARK_MAGIC 0x6b72616d /* "mark" */
#define MARK_VERSION 1

/* A stored mark is this, then each table's records. It stays on one machine, in its byte order. */
struct stored_mark {
    uint32_t magic;
    uint32_t version;
    uint64_t segment_id;
    uint64_t counts[MARK_TABLE_COUNT];
    struct process_totals totals;
};

static const struct {
    enum segment_table source;
    size_t record_size;
} layouts[MARK_TABLE_COUNT] = {
    [MARK_ROWS] = {TABLE_ROWS, sizeof(struct row_totals)},
    [MARK_LOCKS] = {TABLE_LOCKS, sizeof(struct lock_totals)},
    [MARK_HISTOGRAMS] = {TABLE_HISTOGRAMS, HISTOGRAM_BUCKETS * sizeof(int64_t)},
};

void mark_init(struct mark *mark)
{
    mark->totals = (struct process_totals){0};
    for (int table = 0; table < MARK_TABLE_COUNT; table++)
        mark->tables[table] = g_array_new(FALSE, TRUE, (guint)layouts[table].record_size);
}

void mark_clear(struct mark *mark)
{
    for (int table = 0; table < MARK_TABLE_COUNT; table++)
        g_array_unref(mark->tables[table]);
}

void mark_fit(struct mark *mark, const struct segment_copy *copy)
{
    for (int table = 0; table < MARK_TABLE_COUNT; table++) {
        uint32_t count = copy->header.counts[layouts[table].source];
        if (count > mark->tables[table]->len)
            g_array_set_size(mark->tables[table], count);
    }
}

void *mark_record(const struct mark *mark, enum mark_table table, uint32_t index)
{
    return mark->tables[table]->data + index * layouts[table].record_size;
}

int64_t mark_advance(int64_t *seen, int64_t total)
{
    if (total <= *seen)
        return 0;
    int64_t gain = total - MAX(*seen, 0);
    *seen = total;
    return MAX(gain, 0);
}

int64_t mark_advance_real(int64_t *seen, double total)
{
    return total > 0 ? mark_advance(seen, llround(total)) : 0;
}

static struct estimate advance_estimate(struct estimate *seen, struct segment_estimate total)
{
    struct estimate gain = {mark_advance_real(&seen->value, total.value), 0};
    if (total.variance > seen->variance) {
        gain.variance = total.variance - MAX(seen->variance, 0);
        seen->variance = total.variance;
    }
    return gain;
}

struct row_totals mark_advance_row(struct row_totals *seen, const struct segment_row *row)
{
    return (struct row_totals){mark_advance(&seen->samples, (int64_t)row->samples),
                               advance_estimate(&seen->count, row->count),
                               advance_estimate(&seen->time_ns, row->time_ns)};
}

GBytes *mark_encode(const struct mark *mark, uint64_t segment_id)
{
    struct stored_mark head = {MARK_MAGIC, MARK_VERSION, segment_id, {0}, mark->totals};
    for (int table = 0; table < MARK_TABLE_COUNT; table++)
        head.counts[table] = mark->tables[table]->len;
    GByteArray *bytes = g_byte_array_append(g_byte_array_new(), (void *)&head, sizeof head);
    for (int table = 0; table < MARK_TABLE_COUNT; table++)
        g_byte_array_append(bytes, (void *)mark->tables[table]->data,
                            (guint)(head.counts[table] * layouts[table].record_size));
    return g_byte_array_free_to_bytes(bytes);
}

static bool is_whole(const struct stored_mark *head, size_t size)
{
    size_t expected = sizeof *head;
    for (int table = 0; table < MARK_TABLE_COUNT; table++) {
        if (head->counts[table] > segment_tables[layouts[table].source].capacity)
            return false;
        expected += head->counts[table] * layouts[table].record_size;
    }
    return size == expected && head->totals.elapsed_ns >= 0 &&
           head->totals.elapsed_ns <= COPY_VALUE_MAX;
}

bool mark_decode(struct mark *mark, uint64_t segment_id, GBytes *bytes, GError **error)
{
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);
    struct stored_mark head = {0};
    if (size >= sizeof head)
        memcpy(&head, data, sizeof head);
    if (head.magic == MARK_MAGIC && head.version != MARK_VERSION)
        return fail(error, "the saved mark is of version %u, which this lockprof cannot read",
                    head.version);
    if (head.magic != MARK_MAGIC || !is_whole(&head, size))
        return fail(error, "the saved mark is damaged");
    if (head.segment_id != segment_id)
        return fail(error, "the saved mark is of another segment");

    mark->totals = head.totals;
    data += sizeof head;
    for (int table = 0; table < MARK_TABLE_COUNT; table++) {
        g_array_set_size(mark->tables[table], 0);
        g_array_append_vals(mark->tables[table], data, (guint)head.counts[table]);
        data += head.counts[table] * layouts[table].record_size;
    }
    return true;
}
