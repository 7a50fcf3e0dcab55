#include "lockprof/fleet/batch_row.h"

#include "lockprof/fleet/batch_sums.h"
#include "lockprof/fleet/moment.h"
#include "lockprof/fleet/rowbinary.h"
#include "lockprof/fleet/slices.h"
#include "lockprof/profile/merge.h"

enum {
    /* Short programs may each bring their own; a fleet's profile shows only a few anyway. */
    TEXTS_PER_BATCH = 16,
    EXEMPLARS_PER_BATCH = 8, /* the longest: a merge leaves them first */
};

/* The server takes what is missing from the end of an array for zeros. */
static void put_trimmed(GByteArray *out, const int64_t *values, size_t count)
{
    while (count > 0 && values[count - 1] == 0)
        count--;
    put_integers(out, values, count);
}

static void put_texts(GByteArray *out, const GPtrArray *texts)
{
    put_strings(out, (const char *const *)texts->pdata, MIN(texts->len, TEXTS_PER_BATCH));
}

static void put_identity(GByteArray *out, const struct batch *batch)
{
    const struct origin *origin = &batch->origin;
    put_date(out, moment_day(batch->end_ns));
    put_string(out, origin->service);
    put_integer(out, batch->end_ns);
    put_hash(out, batch->id);
    put_integer(out, batch->start_ns);
    put_string(out, origin->host);
    put_string(out, origin->version);
    put_strings(out, (const char *const *)origin->tags, g_strv_length(origin->tags));
    put_integer(out, batch->lost_batches);
}

static void put_profiler(GByteArray *out, const struct profile *profile)
{
    const int64_t cost[COST_PLACES] = {
        [COST_CPU_NS] = profile->cost.cpu_ns,
        [COST_BUDGET_NS] = profile->cost.budget_ns,
        [COST_OVERHEAD_NS] = profile->cost.overhead_ns,
        [COST_FAST_PATH_NS] = profile->cost.fast_path_ns,
        [COST_SAMPLES] = profile->cost.samples,
        [COST_OVERFLOWED_SAMPLES] = profile->cost.overflowed_samples,
    };
    put_string(out, profile->sampler);
    put_double(out, profile->target_overhead_pct);
    put_byte(out, profile->used_locks);
    put_trimmed(out, cost, COST_PLACES);
    put_texts(out, profile->commands);
    put_texts(out, profile->notes);
}

static void put_times(GByteArray *out, const struct profile *profile, const struct slices *slices)
{
    struct nested spans = nested_begin(2);
    for (; spans.length < profile->spans->len; spans.length++) {
        struct span span = g_array_index(profile->spans, struct span, spans.length);
        put_integer(spans.columns[0], span.start_ns);
        put_integer(spans.columns[1], add_saturating(span.start_ns, span.duration_ns));
    }
    nested_end(&spans, out);
    put_double(out, slices->multiplier);
    put_integers(out, slices->budget_ns, slices->count);
    put_integers(out, slices->overhead_ns, slices->count);
}

static void put_counters(GByteArray *out, const struct profile *profile, uint32_t index)
{
    const struct profile_lock *lock = profile_lock_at(profile, index);
    const int64_t counters[COUNTER_PLACES] = {
        [COUNTER_SAMPLES] = lock->samples,
        [COUNTER_MEASURED_BLAME_NS] = lock->measured_blame_ns,
        [COUNTER_INSTANCES] = lock->instances,
        [COUNTER_INEXACT_BATCHES] = profile_lock_voids_exact(profile, index),
        [COUNTER_EXACT_CONTENTIONS] = lock->exact_contentions,
        [COUNTER_EXACT_WAIT_NS] = lock->exact_wait_ns,
    };
    put_trimmed(out, counters, COUNTER_PLACES);
}

static void put_locks(GByteArray *out, struct batch_names *names, const struct slices *slices)
{
    const struct profile *profile = names->batch->profile;
    struct nested locks = nested_begin(5);
    for (uint32_t i = 0; i < profile->locks->len; i++, locks.length++) {
        const struct profile_lock *lock = profile_lock_at(profile, i);
        const struct lock_slices *timeline = &slices->locks[i];
        const int64_t peaks[PEAK_PLACES] = {
            [PEAK_WAIT_NS] = lock->wait.longest_ns, [PEAK_HOLD_NS] = lock->hold.longest_ns};
        put_hash(locks.columns[0], batch_names_site(names, &(struct row_key){.lock = i}));
        put_counters(locks.columns[1], profile, i);
        put_trimmed(locks.columns[2], peaks, PEAK_PLACES);
        put_double(locks.columns[3], timeline->rate_pct);
        put_integers(locks.columns[4], timeline->wait_ns, timeline->ticks ? slices->count : 0);
    }
    nested_end(&locks, out);
}

static void put_exemplars(GByteArray *out, struct batch_names *names)
{
    const GArray *waits = names->batch->profile->exemplars;
    struct nested exemplars = nested_begin(4);
    for (; exemplars.length < MIN(waits->len, EXEMPLARS_PER_BATCH); exemplars.length++) {
        const struct profile_wait *wait =
            &g_array_index(waits, struct profile_wait, exemplars.length);
        put_hash(exemplars.columns[0], batch_names_site(names, &wait->key));
        put_integer(exemplars.columns[1], wait->span.start_ns);
        put_integer(exemplars.columns[2], wait->span.duration_ns);
        put_string(exemplars.columns[3], wait->trace_id);
    }
    nested_end(&exemplars, out);
}

void batch_row_put(GByteArray *out, const struct batch *batch, struct names *names)
{
    struct batch_names batch_names = batch_names_begin(names, batch);
    g_autofree struct slices *slices = slices_new(batch);
    put_identity(out, batch);
    put_profiler(out, batch->profile);
    put_times(out, batch->profile, slices);
    batch_sums_put(out, &batch_names);
    put_locks(out, &batch_names, slices);
    put_exemplars(out, &batch_names);
    batch_names_end(&batch_names);
}
