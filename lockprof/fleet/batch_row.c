#include "lockprof/fleet/batch_row.h"

#include "lockprof/base/moment.h"
#include "lockprof/base/scratch.h"
#include "lockprof/fleet/batch_sums.h"
#include "lockprof/fleet/rowbinary.h"
#include "lockprof/fleet/slices.h"
#include "lockprof/fleet/stall_entries.h"
#include "lockprof/profile/merge.h"
#include "lockprof/profile/observation_tables.h"
#include "lockprof/profile/single_waits.h"

enum {
    /* Short programs may each bring their own; a fleet's profile shows only a few anyway. */
    TEXTS_PER_BATCH = 16,
    EXEMPLARS_PER_BATCH = 8,
};

static void put_texts(GByteArray *out, const GPtrArray *texts)
{
    put_strings(out, (const char *const *)texts->pdata, MIN(texts->len, TEXTS_PER_BATCH));
}

static void put_identity(GByteArray *out, const struct batch *batch)
{
    const struct deployment *deployment = &batch->deployment;
    put_date(out, moment_day(batch->end_ns));
    put_string(out, deployment->service);
    put_integer(out, batch->end_ns);
    put_hash(out, batch->id);
    put_integer(out, batch->start_ns);
    put_string(out, deployment->host);
    put_string(out, deployment->version);
    put_strings(out, (const char *const *)deployment->tags, g_strv_length(deployment->tags));
    put_integer(out, batch->lost_batches);
}

static void put_profiler(GByteArray *out, const struct batch *batch)
{
    const struct profile *profile = batch->profile;
    const int64_t cost[COST_PLACES] = {
        [COST_CPU_NS] = profile->cost.cpu_ns,
        [COST_BUDGET_NS] = profile->cost.budget_ns,
        [COST_OVERHEAD_NS] = profile->cost.overhead_ns,
        [COST_FAST_PATH_NS] = profile->cost.fast_path_ns,
        [COST_SAMPLES] = profile->cost.samples,
        [COST_OVERFLOWED_SAMPLES] = profile->cost.overflowed_samples,
        [COST_LOST_PROCESSES] = batch->lost_processes,
        [COST_KINDS_SEEN] = profile->coverage.kinds,
        [COST_METRICS_SEEN] = profile->coverage.metrics,
        [COST_TRAITS_SEEN] = profile->coverage.traits,
        [COST_OBSERVED_NS] = profile->observation->totals.observed_ns,
        [COST_CAPACITY_NS] = profile->observation->totals.capacity_ns,
        [COST_MOMENTS] = profile->observation->totals.moments,
        [COST_OBSERVING_NS] = profile->observation->totals.cost_ns,
    };
    put_string(out, profile->sampler);
    put_double(out, profile->target_overhead_pct);
    put_byte(out, profile->used_locks);
    put_integers(out, cost, COST_PLACES);
    put_texts(out, profile->commands);
    put_texts(out, profile->notes);
}

static void put_times(GByteArray *out, const struct profile *profile, const struct slices *slices)
{
    struct nested spans = nested_begin(2);
    for (; spans.length < profile->spans->len; spans.length++) {
        struct span span = g_array_index(profile->spans, struct span, spans.length);
        put_integer(spans.columns[0], span.start_ns);
        put_integer(spans.columns[1], span_end_ns(span));
    }
    nested_end(&spans, out);
    put_double(out, slices->multiplier);
    put_integers(out, slices->budget_ns, slices->count);
    put_integers(out, slices->overhead_ns, slices->count);
}

static void put_locks(GByteArray *out, struct batch_names *names, const struct slices *slices)
{
    const struct profile *profile = names->batch->profile;
    struct nested locks = nested_begin(11);
    for (uint32_t i = 0; i < profile->locks->len; i++, locks.length++) {
        const struct profile_lock *lock = profile_lock_at(profile, i);
        const struct lock_slices *timeline = &slices->locks[i];
        GByteArray **column = locks.columns;
        put_hash(*column++, batch_names_key(names, &(struct row_key){.lock = i}));
        put_byte(*column++, profile_lock_voids_exact(profile, i));
        put_integer(*column++, lock->exact_contentions);
        put_integer(*column++, lock->exact_wait_ns);
        put_integer(*column++, lock->samples);
        put_integer(*column++, lock->measured_blame_ns);
        put_integer(*column++, lock->instances);
        put_integer(*column++, lock->wait.longest_ns);
        put_integer(*column++, lock->hold.longest_ns);
        put_double(*column++, timeline->rate_pct);
        put_integers(*column, timeline->wait_ns, timeline->ticks ? slices->count : 0);
    }
    nested_end(&locks, out);
}

/* A profile has them longest first. Each lock's longest is chosen before any lock's second. */
static void put_exemplars(GByteArray *out, struct batch_names *names)
{
    const struct profile *profile = names->batch->profile;
    struct nested exemplars = nested_begin(4);
    for (unsigned rank = 0; rank < EXEMPLARS_PER_LOCK; rank++) {
        g_autofree unsigned *passed = scratch_new(unsigned, profile->locks->len);
        for (guint i = 0; i < profile->exemplars->len; i++) {
            const struct profile_wait *wait = profile_wait_at(profile->exemplars, i);
            if (passed[wait->key.lock]++ != rank || exemplars.length == EXEMPLARS_PER_BATCH)
                continue;
            put_hash(exemplars.columns[0], batch_names_key(names, &wait->key));
            put_integer(exemplars.columns[1], wait->span.start_ns);
            put_integer(exemplars.columns[2], wait->span.duration_ns);
            put_string(exemplars.columns[3], wait->trace_id);
            exemplars.length++;
        }
    }
    stall_entries_put(&exemplars, names);
    nested_end(&exemplars, out);
}

void batch_row_put(GByteArray *out, const struct batch *batch, struct names *names)
{
    struct batch_names batch_names = batch_names_begin(names, batch);
    g_autofree struct slices *slices = slices_new(batch);
    put_identity(out, batch);
    put_profiler(out, batch);
    put_times(out, batch->profile, slices);
    size_t entries = batch_sums_put(out, &batch_names);
    put_locks(out, &batch_names, slices);
    put_exemplars(out, &batch_names);
    /* What a query adds up: those entries, one for each lock, and the row itself. */
    put_unsigned(out, entries + batch->profile->locks->len + 1, sizeof(uint32_t));
    batch_names_end(&batch_names);
}
