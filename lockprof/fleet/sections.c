#include "lockprof/fleet/sections.h"

#include "lockprof/fleet/batch_row.h"
#include "lockprof/fleet/batch_sums.h"
#include "lockprof/fleet/slices.h"

#include <math.h>

static int64_t integer_at(const GArray *numbers, guint place)
{
    return place < numbers->len ? g_array_index(numbers, int64_t, place) : 0;
}

static void add_place(int64_t *sum, const GArray *numbers, guint place)
{
    *sum = add_saturating(*sum, integer_at(numbers, place));
}

/* Anyone who may insert can store a NaN, which no profile file may hold. */
static double sound(double number)
{
    return isfinite(number) && number > 0 ? number : 0;
}

static struct row_key take_site(struct reader *reader, const struct assembly *assembly)
{
    return glossary_site(assembly->glossary, take_hash(reader));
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

static struct estimate *take_metrics(struct reader *reader, const struct assembly *assembly)
{
    struct row_key key = take_site(reader, assembly);
    return profile_row_for(assembly->profile, &key)->metrics;
}

static void read_sums(struct reader *reader, void *assembly)
{
    struct estimate *metrics = take_metrics(reader, assembly);
    for (int i = 0; i < COMMON_METRICS; i++) {
        for (unsigned shift = 0; shift <= HALF_BITS; shift += HALF_BITS) {
            int64_t part = shift_saturating((uint64_t)take_integer(reader), shift);
            estimate_add(&metrics[i], (struct estimate){.value = part});
        }
    }
}

static void read_variances(struct reader *reader, void *assembly)
{
    struct estimate *metrics = take_metrics(reader, assembly);
    for (int i = 0; i < COMMON_METRICS; i++)
        estimate_add(&metrics[i], (struct estimate){.variance = sound(take_double(reader))});
}

static void read_rare(struct reader *reader, void *assembly)
{
    struct estimate *metrics = take_metrics(reader, assembly) + COMMON_METRICS;
    g_autoptr(GArray) values = take_numbers(reader);
    g_autoptr(GArray) variances = take_numbers(reader);
    for (guint i = 0; i < RARE_METRICS; i++) {
        double variance = i < variances->len ? sound(g_array_index(variances, double, i)) : 0;
        estimate_add(&metrics[i], (struct estimate){integer_at(values, i), variance});
    }
}

static struct profile_lock *take_lock(struct reader *reader, const struct assembly *assembly)
{
    uint32_t index = take_site(reader, assembly).lock;
    return profile_lock_at(assembly->profile, index);
}

static void read_histogram(struct reader *reader, void *assembly)
{
    struct profile_lock *lock = take_lock(reader, assembly);
    struct histogram *histogram = take_integer(reader) ? &lock->hold : &lock->wait;
    uint8_t shift = (uint8_t)take_integer(reader);
    uint8_t first = (uint8_t)take_integer(reader);
    g_autoptr(GArray) weights = take_numbers(reader);
    for (guint i = 0; i < weights->len; i++)
        histogram_add(histogram, first + i,
                      shift_saturating((uint64_t)integer_at(weights, i), shift));
}

/* Sites whose names are missing are one lock, so those with inexact batches come last. */
static void read_lock(struct reader *reader, void *assembly)
{
    struct profile_lock *lock = take_lock(reader, assembly);
    g_autoptr(GArray) counters = take_numbers(reader);
    g_autoptr(GArray) peaks = take_numbers(reader);
    lock->wait.longest_ns = MAX(lock->wait.longest_ns, integer_at(peaks, PEAK_WAIT_NS));
    lock->hold.longest_ns = MAX(lock->hold.longest_ns, integer_at(peaks, PEAK_HOLD_NS));
    add_place(&lock->samples, counters, COUNTER_SAMPLES);
    add_place(&lock->measured_blame_ns, counters, COUNTER_MEASURED_BLAME_NS);
    add_place(&lock->instances, counters, COUNTER_INSTANCES);
    add_place(&lock->exact_contentions, counters, COUNTER_EXACT_CONTENTIONS);
    add_place(&lock->exact_wait_ns, counters, COUNTER_EXACT_WAIT_NS);
    lock->has_exact = integer_at(counters, COUNTER_INEXACT_BATCHES) == 0;
    if (!lock->has_exact)
        lock->exact_contentions = lock->exact_wait_ns = 0;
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

static void read_ticks(struct reader *reader, void *context)
{
    const struct assembly *assembly = context;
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

static void read_lock_ticks(struct reader *reader, void *context)
{
    const struct assembly *assembly = context;
    uint32_t lock = take_site(reader, assembly).lock;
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

static void read_span(struct reader *reader, void *context)
{
    profile_add_span(((struct assembly *)context)->profile, take_span(reader));
}

static void read_exemplar(struct reader *reader, void *context)
{
    const struct assembly *assembly = context;
    struct profile_wait wait = {.key = take_site(reader, assembly)};
    wait.span.start_ns = take_integer(reader);
    wait.span.duration_ns = take_integer(reader);
    g_autofree char *trace_id = take_string(reader);
    wait.trace_id = profile_intern_string(assembly->profile, trace_id);
    if (wait.span.start_ns >= 0 && wait.span.duration_ns > 0)
        g_array_append_val(assembly->profile->exemplars, wait);
}

static void read_profiler(struct reader *reader, void *context)
{
    struct profile *profile = ((struct assembly *)context)->profile;
    g_autoptr(GPtrArray) samplers = take_strings(reader);
    profile->target_overhead_pct = sound(take_double(reader));
    profile->used_locks = take_integer(reader) != 0;
    g_autoptr(GArray) cost = take_numbers(reader);
    if (samplers->len > 0)
        profile->sampler =
            profile_intern_string(profile, samplers->len > 1 ? "mixed" : samplers->pdata[0]);
    profile->cost = (struct profile_cost){
        .cpu_ns = integer_at(cost, COST_CPU_NS),
        .budget_ns = integer_at(cost, COST_BUDGET_NS),
        .overhead_ns = integer_at(cost, COST_OVERHEAD_NS),
        .fast_path_ns = integer_at(cost, COST_FAST_PATH_NS),
        .samples = integer_at(cost, COST_SAMPLES),
        .overflowed_samples = integer_at(cost, COST_OVERFLOWED_SAMPLES),
    };
}

static void read_command(struct reader *reader, void *context)
{
    g_autofree char *command = take_string(reader);
    profile_add_command(((struct assembly *)context)->profile, command);
}

static void read_note(struct reader *reader, void *context)
{
    g_autofree char *note = take_string(reader);
    profile_add_note(((struct assembly *)context)->profile, "%s", note);
}

#define BY_SLOTS "intDiv(start_ns, {slot}), intDiv(end_ns, {slot})"
#define COMMONEST "GROUP BY line ORDER BY count() DESC, line LIMIT 32"

const struct section sections[SECTION_COUNT] = {
    {"sums.site, sum(sums.contentions_low), sum(sums.contentions_high), "
     "sum(sums.wait_ns_low), sum(sums.wait_ns_high), sum(sums.blame_ns_low), "
     "sum(sums.blame_ns_high), sum(sums.hold_ns_low), sum(sums.hold_ns_high), "
     "sum(sums.acquisitions_low), sum(sums.acquisitions_high)",
     "sums", "GROUP BY sums.site", read_sums},
    {"histograms.site, toInt64(histograms.is_hold), toInt64(histograms.shift), "
     "toInt64(histograms.first_bucket), sumForEach(histograms.weights)",
     "histograms",
     "GROUP BY histograms.site, histograms.is_hold, histograms.shift, histograms.first_bucket",
     read_histogram},
    {"variances.site, sum(variances.contentions), sum(variances.wait_ns), "
     "sum(variances.blame_ns), sum(variances.hold_ns), sum(variances.acquisitions)",
     "variances", "GROUP BY variances.site", read_variances},
    {"rare.site, sumForEach(rare.metrics), sumForEach(rare.variances)", "rare",
     "GROUP BY rare.site", read_rare},
    {"locks.site, sumForEach(locks.counters), maxForEach(locks.peaks)", "locks",
     "GROUP BY locks.site ORDER BY sumForEach(locks.counters)[4]", read_lock},
    {"locks.site, min(start_ns), max(end_ns), avg(locks.rate_pct), sumForEach(locks.slice_wait_ns)",
     "locks", "GROUP BY locks.site, length(locks.slice_wait_ns), " BY_SLOTS, read_lock_ticks},
    {"min(start_ns), max(end_ns), avg(multiplier), sumForEach(slices.budget_ns), "
     "sumForEach(slices.overhead_ns)",
     NULL, "GROUP BY length(slices.budget_ns), " BY_SLOTS, read_ticks},
    /* Spans that cross the same boundary overlap. Only gaps within a hundredth of a slot close. */
    {"min(spans.start_ns), max(spans.end_ns)", "spans",
     "GROUP BY intDiv(spans.start_ns, intDiv({slot}, 100)), "
     "intDiv(spans.end_ns, intDiv({slot}, 100)) ORDER BY min(spans.start_ns)",
     read_span},
    {"exemplars.site, argMax(exemplars.start_ns, exemplars.wait_ns), max(exemplars.wait_ns), "
     "argMax(exemplars.trace_id, exemplars.wait_ns)",
     "exemplars",
     "GROUP BY exemplars.site, intDiv(exemplars.start_ns, {slot}) "
     "ORDER BY max(exemplars.wait_ns) DESC LIMIT 4096",
     read_exemplar},
    {"groupUniqArrayIf(sampler, sampler != ''), max(target_overhead_pct), "
     "toInt64(max(used_locks)), sumForEach(cost)",
     NULL, "", read_profiler},
    {"line", "commands AS line", COMMONEST, read_command},
    {"line", "notes AS line", COMMONEST, read_note},
};

G_STATIC_ASSERT(COUNTER_INEXACT_BATCHES + 1 == 4); /* SQL's arrays count from 1 */
