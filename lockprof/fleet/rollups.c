#include "lockprof/fleet/rollups.h"

#include "lockprof/profile/merge.h"

enum {
    MOST_OPEN = 1024,
    MOST_ROWS = 100000 /* of all that are open */
};

struct rollups {
    GPtrArray *open; /* struct batch * */
    int64_t latest_period;
};

struct rollups *rollups_new(void)
{
    struct rollups *rollups = g_new0(struct rollups, 1);
    rollups->open = g_ptr_array_new_with_free_func(batch_free);
    return rollups;
}

void rollups_free(struct rollups *rollups)
{
    g_ptr_array_unref(rollups->open);
    g_free(rollups);
}

static int64_t period_of(const struct batch *batch)
{
    return batch->end_ns / ROLLUP_PERIOD_NS;
}

void rollups_add(struct rollups *rollups, const struct batch *batch)
{
    struct batch *sum = NULL;
    size_t rows = batch->profile->rows->len;
    for (guint i = 0; i < rollups->open->len; i++) {
        struct batch *open = rollups->open->pdata[i];
        rows += open->profile->rows->len;
        if (period_of(open) == period_of(batch) &&
            deployment_equal(&open->deployment, &batch->deployment))
            sum = open;
    }
    rollups->latest_period = period_of(batch);
    /* A batch that is nearly as long as a period would only be sent twice. */
    bool is_long = batch->end_ns - batch->start_ns > ROLLUP_PERIOD_NS / 2;
    if (batch->lost_batches || is_long || rows > MOST_ROWS ||
        (!sum && rollups->open->len == MOST_OPEN))
        return;
    if (!sum) {
        sum = batch_new(&batch->deployment, profile_new(), batch->end_ns);
        sum->id = 0;
        g_ptr_array_add(rollups->open, sum);
    }
    sum->id += batch->id;
    sum->start_ns = MIN(sum->start_ns, batch->start_ns);
    sum->end_ns = MAX(sum->end_ns, batch->end_ns);
    profile_merge(sum->profile, batch->profile);
    /* A query takes these from the batches themselves. */
    GArray *unused[] = {sum->profile->spans, sum->profile->ticks, sum->profile->lock_ticks,
                        sum->profile->exemplars, sum->profile->stalls};
    for (size_t i = 0; i < G_N_ELEMENTS(unused); i++)
        g_array_set_size(unused[i], 0);
    g_ptr_array_set_size(sum->profile->commands, 0);
}

GPtrArray *rollups_take(struct rollups *rollups, bool all)
{
    GPtrArray *taken = g_ptr_array_new_with_free_func(batch_free);
    for (guint i = rollups->open->len; i-- > 0;)
        if (all || period_of(rollups->open->pdata[i]) < rollups->latest_period)
            g_ptr_array_add(taken, g_ptr_array_steal_index_fast(rollups->open, i));
    return taken;
}
