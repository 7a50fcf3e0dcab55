#include "lockprof/fleet/assembly.h"

#include "lockprof/fleet/batch_row.h"
#include "lockprof/fleet/batch_sums.h"
#include "lockprof/fleet/extras.h"
#include "lockprof/fleet/slices.h"
#include "lockprof/fleet/stall_entries.h"
#include "lockprof/profile/observation.h"

#include <math.h>

static int64_t integer_at(const GArray *numbers, guint place)
{
    return place < numbers->len ? g_array_index(numbers, int64_t, place) : 0;
}

static void add_place(int64_t *sum, const GArray *numbers, guint place)
{
    add_to(sum, integer_at(numbers, place));
}

/* Anyone who may insert can store a NaN, which no profile file may hold. */
static double sound(double number)
{
    return isfinite(number) && number > 0 ? number : 0;
}

static struct row_key take_key(struct reader *reader, const struct assembly *assembly)
{
    return name_lookup_key(assembly->lookup, take_hash(reader));
}

static struct span take_span(struct reader *reader)
{
    int64_t start_ns = take_integer(reader);
    int64_t end_ns = take_integer(reader);
    start_ns = MAX(start_ns, 0);
    return (struct span){start_ns, MAX(end_ns, start_ns) - start_ns};
}

/* What the sum of one part of some integers is worth. */
static int64_t shift_saturating(uint64_t part, uint64_t shift)
{
    return shift < 63 && part <= (uint64_t)INT64_MAX >> shift ? (int64_t)(part << shift)
                                                              : INT64_MAX;
}

static int64_t take_part(struct reader *reader, unsigned shift)
{
    return shift_saturating((uint64_t)take_integer(reader), shift);
}

static void add_next(int64_t *sum, struct reader *reader)
{
    add_to(sum, take_part(reader, 0));
}

static struct estimate *take_metrics(struct reader *reader, const struct assembly *assembly)
{
    struct row_key key = take_key(reader, assembly);
    return profile_row_for(assembly->profile, &key)->metrics;
}

static void read_values(struct reader *reader, const struct assembly *assembly,
                        struct metric_range range)
{
    struct estimate *metrics = take_metrics(reader, assembly);
    for (enum metric i = range.first; i <= range.last; i++)
        estimate_add(&metrics[i], (struct estimate){.value = take_part(reader, 0)});
}

static void read_variances(struct reader *reader, const struct assembly *assembly,
                           struct metric_range range)
{
    struct estimate *metrics = take_metrics(reader, assembly);
    for (enum metric i = range.first; i <= range.last; i++)
        metrics[i].variance += sound(take_double(reader));
}

void assemble_waits(struct reader *reader, void *assembly)
{
    read_values(reader, assembly, WAIT_METRICS);
}

void assemble_holds(struct reader *reader, void *assembly)
{
    read_values(reader, assembly, HOLD_METRICS);
}

void assemble_wait_variances(struct reader *reader, void *assembly)
{
    read_variances(reader, assembly, WAIT_METRICS);
}

void assemble_hold_variances(struct reader *reader, void *assembly)
{
    read_variances(reader, assembly, HOLD_METRICS);
}

/* A newer agent may send metrics that this version does not know. */
void assemble_rare(struct reader *reader, void *context)
{
    const struct assembly *assembly = context;
    uint64_t hash = take_hash(reader);
    uint64_t metric = (uint64_t)take_integer(reader);
    int64_t low = take_part(reader, 0);
    int64_t high = take_part(reader, HALF_BITS);
    struct estimate figure = {add_saturating(low, high), sound(take_double(reader))};
    if (metric >= METRIC_COUNT) {
        extras_add(assembly->profile, assembly->lookup, &(struct extra){hash, metric, figure});
        return;
    }
    struct row_key key = name_lookup_key(assembly->lookup, hash);
    estimate_add(&profile_row_for(assembly->profile, &key)->metrics[metric], figure);
}

void assemble_histogram(struct reader *reader, void *context)
{
    const struct assembly *assembly = context;
    uint32_t index = take_key(reader, assembly).lock;
    struct profile_lock *lock = profile_lock_at(assembly->profile, index);
    struct histogram *histogram = take_integer(reader) ? &lock->hold : &lock->wait;
    uint8_t shift = (uint8_t)take_integer(reader);
    uint8_t first = (uint8_t)take_integer(reader);
    g_autoptr(GArray) weights = take_numbers(reader);
    for (guint i = 0; i < weights->len; i++)
        histogram_add(histogram, first + i,
                      shift_saturating((uint64_t)integer_at(weights, i), shift));
}

/*
 * Batches that start in one slot and end in one slot are summed slice by slice. Unless they are
 * much longer than a slot, their slices do not line up, and only their total means anything.
 */
static GArray *take_slices(struct reader *reader, const struct assembly *assembly, struct span span)
{
    GArray *slices = take_numbers(reader);
    if (slices->len > 1 && span.duration_ns / 4 < assembly->slot_ns) {
        for (guint i = 1; i < slices->len; i++)
            add_place(&g_array_index(slices, int64_t, 0), slices, i);
        g_array_set_size(slices, 1);
    }
    return slices;
}

static void read_coverage(struct reader *reader, struct profile *profile)
{
    struct coverage seen;
    seen.kinds = (uint32_t)take_integer(reader);
    seen.metrics = (uint32_t)take_integer(reader);
    seen.traits = (uint32_t)take_integer(reader);
    profile->coverage =
        coverage_of_both(profile->coverage, seen.kinds ? seen : COVERAGE_LOCK_CALLS);
}

static void read_cost(struct reader *reader, struct assembly *assembly)
{
    struct profile_cost *cost = &assembly->profile->cost;
    g_autoptr(GArray) sums = take_numbers(reader);
    add_place(&cost->cpu_ns, sums, COST_CPU_NS);
    add_place(&cost->budget_ns, sums, COST_BUDGET_NS);
    add_place(&cost->overhead_ns, sums, COST_OVERHEAD_NS);
    add_place(&cost->fast_path_ns, sums, COST_FAST_PATH_NS);
    add_place(&cost->samples, sums, COST_SAMPLES);
    add_place(&cost->overflowed_samples, sums, COST_OVERFLOWED_SAMPLES);
    add_place(&assembly->lost_processes, sums, COST_LOST_PROCESSES);
    struct observer_totals observed = {
        integer_at(sums, COST_OBSERVED_NS), integer_at(sums, COST_CAPACITY_NS),
        integer_at(sums, COST_MOMENTS), .cost_ns = integer_at(sums, COST_OBSERVING_NS)};
    profile_add_observer_totals(assembly->profile, observed);
}

static void read_ticks(struct reader *reader, const struct assembly *assembly)
{
    struct span span = take_span(reader);
    double multiplier = sound(take_double(reader));
    g_autoptr(GArray) budget_ns = take_slices(reader, assembly, span);
    g_autoptr(GArray) overhead_ns = take_slices(reader, assembly, span);
    for (guint i = 0; i < budget_ns->len; i++) {
        struct profile_tick tick = {slice_span(span, i, budget_ns->len), integer_at(budget_ns, i),
                                    integer_at(overhead_ns, i), multiplier};
        g_array_append_val(assembly->profile->ticks, tick);
    }
}

void assemble_profiler(struct reader *reader, void *assembly)
{
    struct profile *profile = ((struct assembly *)assembly)->profile;
    g_autofree char *sampler = take_string(reader);
    double target_pct = sound(take_double(reader));
    profile_add_sampler(profile, sampler);
    profile->target_overhead_pct = MAX(profile->target_overhead_pct, target_pct);
    profile->used_locks |= take_integer(reader) != 0;
    read_coverage(reader, profile);
    read_cost(reader, assembly);
    read_ticks(reader, assembly);
}

static void read_lock_ticks(struct reader *reader, const struct assembly *assembly, uint32_t lock)
{
    struct span span = take_span(reader);
    double rate_pct = sound(take_double(reader));
    g_autoptr(GArray) wait_ns = take_slices(reader, assembly, span);
    for (guint i = 0; i < wait_ns->len; i++) {
        struct profile_lock_tick tick = {slice_span(span, i, wait_ns->len), lock,
                                         integer_at(wait_ns, i), rate_pct};
        if (tick.wait_ns > 0)
            g_array_append_val(assembly->profile->lock_ticks, tick);
    }
}

/* A lock has many rows. Those with inexact batches come last, and so void its exact counters. */
void assemble_lock(struct reader *reader, void *context)
{
    const struct assembly *assembly = context;
    uint32_t index = take_key(reader, assembly).lock;
    struct profile_lock *lock = profile_lock_at(assembly->profile, index);
    lock->has_exact = take_integer(reader) == 0;
    add_next(&lock->exact_contentions, reader);
    add_next(&lock->exact_wait_ns, reader);
    if (!lock->has_exact)
        lock->exact_contentions = lock->exact_wait_ns = 0;
    add_next(&lock->samples, reader);
    add_next(&lock->measured_blame_ns, reader);
    add_next(&lock->instances, reader);
    int64_t longest_wait_ns = take_integer(reader);
    int64_t longest_hold_ns = take_integer(reader);
    lock->wait.longest_ns = MAX(lock->wait.longest_ns, longest_wait_ns);
    lock->hold.longest_ns = MAX(lock->hold.longest_ns, longest_hold_ns);
    read_lock_ticks(reader, assembly, index);
}

void assemble_span(struct reader *reader, void *context)
{
    profile_add_span(((struct assembly *)context)->profile, take_span(reader));
}

void assemble_exemplar(struct reader *reader, void *context)
{
    const struct assembly *assembly = context;
    struct profile_wait wait = {.key = take_key(reader, assembly)};
    wait.span.start_ns = take_integer(reader);
    wait.span.duration_ns = take_integer(reader);
    g_autofree char *trace_id = take_string(reader);
    wait.trace_id = profile_intern_string(assembly->profile, trace_id);
    if (wait.span.start_ns >= 0 && wait.span.duration_ns > 0)
        g_array_append_val(assembly->profile->exemplars, wait);
}

void assemble_stall(struct reader *reader, void *context)
{
    const struct assembly *assembly = context;
    stall_entries_add(assembly->profile, assembly->lookup, reader);
}

void assemble_command(struct reader *reader, void *context)
{
    g_autofree char *command = take_string(reader);
    profile_add_command(((struct assembly *)context)->profile, command);
}

void assemble_note(struct reader *reader, void *context)
{
    g_autofree char *note = take_string(reader);
    profile_add_stored_note(((struct assembly *)context)->profile, note);
}
