#include "shim/waits/record.h"

#include "shim/blame/instances.h"
#include "shim/identity/classes.h"
#include "shim/identity/labels.h"
#include "shim/identity/stacks.h"
#include "shim/recording/exemplars.h"
#include "shim/recording/rows.h"
#include "shim/recording/tally.h"
#include "shim/recording/timeline.h"
#include "shim/runtime/tuning.h"
#include "shim/upkeep/budget.h"

uint16_t record_stack(uint64_t time_ns)
{
    return stack_capture_with_python(load_relaxed(shim.settings.tunables.max_frames),
                                     time_ns >= HEAVY_SAMPLE_NS ? FILL_ALL : FILL_NEARLY_ALL);
}

uint16_t record_lesser_stack(void)
{
    return stack_capture(load_relaxed(shim.settings.tunables.max_frames), FILL_HALF);
}

static struct sample sample_of(const struct hold *hold, enum row_role role, double weight)
{
    return (struct sample){.class = hold->class,
                           .role = role,
                           .mode = hold->mode,
                           .weight = weight,
                           .doubt = 1 - 1 / weight,
                           .count = 1};
}

/* `own` and `shown` are the private and the published index. */
static void add_to_histogram(uint16_t *own, uint16_t *shown, enum fill fill, uint64_t ns,
                             double weight)
{
    uint16_t index = load_relaxed(*own);
    uint16_t made = index ? 0 : (uint16_t)table_append(TABLE_HISTOGRAMS, 1, fill);
    if (made &&
        __atomic_compare_exchange_n(own, &index, made, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        store_relaxed(*shown, index = made);
    else if (made)
        table_release(TABLE_HISTOGRAMS, made);
    if (!index)
        return;
    struct segment_histogram *histogram = &shim.segment->histograms[index];
    unsigned bucket = histogram_bucket(ns);
    add_double(&histogram->weights[bucket], weight);
    uint64_t start_ns = histogram_bucket_start_ns(bucket),
             width_ns = histogram_bucket_start_ns(bucket + 1) - start_ns;
    float place = ns - start_ns < width_ns ? (float)(ns - start_ns) / (float)width_ns : 0.5F;
    histogram->lean += (place - 0.5F - histogram->lean) / 16;
}

static void add_to_instance(struct instance *instance, const struct hold *hold, double wait_ns)
{
    struct segment_lock *lock = &shim.segment->locks[hold->class];
    add_double(&instance->wait_ns, wait_ns);
    if (instance->wait_ns > lock->hottest_wait_ns &&
        !lock_kind_may_be_idle(class_at(hold->class)->kind)) {
        lock->hottest_wait_ns = instance->wait_ns;
        lock->hottest_instance = hold->key;
    }
    if (hold->wait.track_probability > 0)
        instance->track_probability = hold->wait.track_probability;
    lock->rate = (float)lockprof_sampler_rate(&shim.sampler, &instance->sampling);
    instance_record_wake_up(instance);
}

static void add_captured_wait(const struct hold *hold, struct instance *instance, uint64_t now_ns,
                              uint64_t earlier_ns)
{
    const struct ended_wait *wait = &hold->wait;
    struct sample sample = sample_of(hold, wait->role, wait->weight);
    sample.stack = wait->stack;
    sample.labels = wait->labels;
    sample.time_ns = wait->wait_ns;
    sample.traits = wait->traits;
    rows_add(&sample);

    struct segment_lock *lock = &shim.segment->locks[hold->class];
    if (!tuning_weighs_long_waits())
        add_relaxed(lock->uncounted_samples, 1);
    else if (wait->role == ROLE_TIMEOUT)
        tally_add_timeout(hold->class, wait->wait_ns);
    else
        tally_add(hold->class, 1, wait->wait_ns);
    struct class *class = class_at(hold->class);
    double weighted_ns = (double)wait->wait_ns * wait->weight;
    add_double(&lock->wait_ns, weighted_ns);
    if (instance)
        add_to_instance(instance, hold, weighted_ns);
    if (!load_relaxed(class->series) && !lock_kind_may_be_idle(class->kind))
        timeline_add_lock(hold->class);
    if (!wait_is_whole(class->kind, wait->role == ROLE_WAIT))
        return;
    add_to_histogram(&class->wait_histogram, &lock->wait_histogram, FILL_ALL,
                     earlier_ns + wait->wait_ns, wait->weight);
    exemplar_offer(hold->class, wait->stack, earlier_ns + wait->wait_ns, now_ns);
}

void record_exactly(uint16_t class, uint64_t waits, uint64_t wait_ns)
{
    const uint32_t cost_reads = 2;
    add_relaxed(shim.segment->locks[class].exact_contentions, waits);
    add_relaxed(shim.segment->locks[class].exact_wait_ns, wait_ns);
    budget_count_unsampled(cost_reads);
}

void record_wait(const struct hold *hold, uint64_t now_ns, uint64_t earlier_ns)
{
    const struct ended_wait *wait = &hold->wait;
    struct instance *instance = instance_find(hold->key);
    if (instance && wait->track_probability > 0) {
        struct lockprof_plan plan = {.track_probability = wait->track_probability};
        lockprof_sampler_observe(&shim.sampler, &instance->sampling, &plan, (double)wait->wait_ns,
                                 now_ns);
    }
    if (wait->weight > 0)
        add_captured_wait(hold, instance, now_ns, earlier_ns);
}

static void add_to_hold_histogram(uint16_t class, enum fill fill, uint64_t hold_ns, double weight)
{
    struct segment_lock *lock = &shim.segment->locks[class];
    raise_to(&lock->longest_hold_ns, hold_ns);
    add_to_histogram(&class_at(class)->hold_histogram, &lock->hold_histogram, fill, hold_ns,
                     weight);
}

void record_unwatched_hold(const struct hold *hold, uint16_t stack, uint64_t hold_ns,
                           uint64_t watched_ns)
{
    struct sample sample = sample_of(hold, ROLE_HOLD, hold->weight);
    sample.stack = stack;
    sample.labels = labels_record();
    sample.site = hold->site;
    sample.count = !hold->is_retake;
    sample.time_ns = hold_ns == NOT_TIMED ? 0 : elapsed_ns(watched_ns, hold_ns);
    rows_add(&sample);
    budget_count_acquisitions((uint64_t)hold->weight);

    struct instance *instance = instance_find(hold->key);
    if (instance)
        lockprof_sampler_count_operations(&shim.sampler, &instance->sampling, hold->weight);
    if (hold_ns != NOT_TIMED && !watched_ns)
        add_to_hold_histogram(hold->class, instance ? FILL_MOST : FILL_EIGHTH, hold_ns,
                              hold->weight);
}

void record_hold(const struct hold *hold, uint16_t stack, uint64_t hold_ns)
{
    record_unwatched_hold(hold, stack, hold_ns, 0);
}

void record_watched_hold(const struct instance *instance, const struct hold *hold, uint16_t stack,
                         uint64_t watched_ns, double probability)
{
    struct sample sample = sample_of(hold, ROLE_HOLD, 1 / probability);
    sample.class = load_relaxed(instance->class);
    sample.stack = stack;
    sample.labels = labels_record();
    sample.site = hold->site;
    sample.count = 0;
    sample.time_ns = watched_ns;
    /* Even one that is certain to be captured lacks its beginning, before the first waiter came. */
    const double unwatched_doubt = 0.03;
    sample.doubt += unwatched_doubt;
    rows_add(&sample);
    add_to_hold_histogram(sample.class, FILL_MOST, watched_ns, sample.weight);
}

void record_failed_try(const struct hold *hold)
{
    struct sample sample = sample_of(hold, ROLE_FAILED_TRY, hold->weight);
    sample.stack = record_lesser_stack();
    sample.labels = labels_record();
    rows_add(&sample);
}

void record_blame(struct instance *instance, const struct hold *hold, uint16_t stack,
                  struct charge charge, double probability)
{
    struct sample sample = sample_of(hold, ROLE_BLAME, 1 / probability);
    sample.class = load_relaxed(instance->class);
    /* A scan sees every waiter, but not how much of a long stretch was a slow wake-up. */
    const double scanned_share = 0.99;
    double tracked_share = instance->is_shared ? 1
                           : charge.is_counted ? scanned_share
                                               : instance->track_probability;
    sample.doubt = 1 - probability * tracked_share;
    sample.stack = stack;
    sample.labels = labels_record();
    sample.site = hold->site;
    sample.count = 0;
    sample.time_ns = charge.wait_ns;
    sample.traits = hold->wait.traits & (TRAIT_PEER | TRAIT_CROWD); /* those of a wake */
    rows_add(&sample);
}
