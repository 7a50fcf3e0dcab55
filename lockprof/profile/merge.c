#include "lockprof/profile/merge.h"

#include "lockprof/base/scratch.h"
#include "lockprof/profile/observation.h"
#include "lockprof/profile/order.h"
#include "lockprof/profile/processes.h"
#include "lockprof/profile/single_waits.h"
#include "lockprof/profile/stalls.h"

/* Each map gives, for an index of `from`, one more than the index in `into`; 0 until needed. */
struct merge {
    struct profile *into;
    const struct profile *from;
    bool (*keep)(const struct row_key *key, const void *context);
    const void *context;
    uint32_t *frames, *stacks, *locks, *threads, *labels;
    GArray *scratch;
    bool changed_a_group, joins_classes;
};

static uint32_t map_frame(struct merge *merge, uint32_t id)
{
    if (!merge->frames[id])
        merge->frames[id] =
            1 + profile_intern_frame(merge->into, profile_frame_at(merge->from, id));
    return merge->frames[id] - 1;
}

static uint32_t map_stack(struct merge *merge, uint32_t id)
{
    if (!merge->stacks[id]) {
        const struct profile_stack *stack = profile_stack_at(merge->from, id);
        uint32_t *frames = (uint32_t *)g_array_set_size(merge->scratch, stack->depth)->data;
        for (uint32_t i = 0; i < stack->depth; i++)
            frames[i] = map_frame(merge, stack->frames[i]);
        merge->stacks[id] = 1 + profile_intern_stack(merge->into, frames, stack->depth);
    }
    return merge->stacks[id] - 1;
}

static void add_left_out(struct left_out *sum, struct left_out part)
{
    add_to(&sum->wait_ns, part.wait_ns);
    add_to(&sum->blame_ns, part.blame_ns);
}

bool profile_lock_voids_exact(const struct profile *profile, uint32_t index)
{
    const struct profile_lock *lock = profile_lock_at(profile, index);
    if (lock->has_exact)
        return false;
    /* A foreign profile has rows but no samples. */
    bool has_figures = lock->samples > 0;
    for (guint i = 0; !has_figures && i < profile->rows->len; i++)
        has_figures = profile_row_at(profile, i)->key.lock == index;
    return has_figures;
}

static void add_lock(struct profile_lock *sum, const struct profile_lock *part, bool has_exact)
{
    /* Each process that shares locks counts the same ones. */
    sum->instances = part->is_shared ? MAX(sum->instances, part->instances)
                                     : add_saturating(sum->instances, part->instances);
    add_to(&sum->measured_blame_ns, part->measured_blame_ns);
    add_to(&sum->samples, part->samples);
    fittings_add(sum->fittings, part->fittings);
    sum->is_shared |= part->is_shared;
    add_left_out(&sum->left_out, part->left_out);
    histogram_merge(&sum->wait, &part->wait);
    histogram_merge(&sum->hold, &part->hold);
    int hotter = ORDER_OF(part->hottest_wait_ns, sum->hottest_wait_ns)
                     ?: ORDER_OF(part->hottest_instance, sum->hottest_instance);
    if (hotter > 0) {
        sum->hottest_instance = part->hottest_instance;
        sum->hottest_wait_ns = part->hottest_wait_ns;
    }
    add_to(&sum->dropped_stalls, part->dropped_stalls);
    sum->stalls_dropped_until_ns = MAX(sum->stalls_dropped_until_ns, part->stalls_dropped_until_ns);
    sum->has_exact = has_exact;
    add_to(&sum->exact_contentions, part->exact_contentions);
    add_to(&sum->exact_wait_ns, part->exact_wait_ns);
    if (!sum->has_exact)
        sum->exact_contentions = sum->exact_wait_ns = 0;
}

/* A class keeps the group that it has in `into`, unless only the newcomer's is fixed. */
static void adopt_group(struct merge *merge, struct profile_lock *sum,
                        const struct profile_lock *part, bool is_new)
{
    if (!is_new && (sum->group_is_fixed || !part->group_is_fixed))
        return;
    merge->changed_a_group |= !is_new && sum->group != part->group;
    sum->group = part->group;
    sum->group_is_doubtful = part->group_is_doubtful;
    sum->group_is_fixed = part->group_is_fixed;
    sum->reason = profile_intern_string(merge->into, part->reason);
}

static uint32_t map_lock(struct merge *merge, uint32_t id)
{
    if (!merge->locks[id]) {
        const struct profile_lock *lock = profile_lock_at(merge->from, id);
        uint32_t known = merge->into->locks->len;
        uint32_t own = merge->joins_classes
                           ? profile_intern_lock(merge->into, lock->joined_name, lock->kind)
                           : profile_intern_sleep(merge->into, lock->name, lock->kind,
                                                  map_stack(merge, lock->callers));
        struct profile_lock *sum = profile_lock_at(merge->into, own);
        bool has_exact = lock->has_exact
                             ? own == known || !profile_lock_voids_exact(merge->into, own)
                             : sum->has_exact && !profile_lock_voids_exact(merge->from, id);
        add_lock(sum, lock, has_exact);
        adopt_group(merge, sum, lock, own == known);
        merge->locks[id] = 1 + own;
    }
    return merge->locks[id] - 1;
}

static uint32_t map_thread(struct merge *merge, uint32_t id)
{
    const struct profile_thread *thread = profile_thread_at(merge->from, id);
    if (!merge->threads[id])
        merge->threads[id] =
            1 + profile_intern_thread_of(merge->into, thread->name, thread->tid, thread->pid);
    return merge->threads[id] - 1;
}

static uint32_t map_labels(struct merge *merge, uint32_t id)
{
    const struct profile_labels *labels = profile_labels_at(merge->from, id);
    if (!merge->labels[id])
        merge->labels[id] = 1 + profile_intern_labels(merge->into, labels->pairs, labels->count);
    return merge->labels[id] - 1;
}

/* Turns a key of `from` into one of `into`, unless it is not wanted. */
static bool map_key(struct merge *merge, struct row_key *key)
{
    if (merge->keep && !merge->keep(key, merge->context))
        return false;
    key->lock = map_lock(merge, key->lock);
    key->stack = map_stack(merge, key->stack);
    key->acquired_at = map_stack(merge, key->acquired_at);
    key->thread = map_thread(merge, key->thread);
    key->labels = map_labels(merge, key->labels);
    return true;
}

static void merge_rows(struct merge *merge)
{
    for (guint i = 0; i < merge->from->rows->len; i++) {
        const struct profile_row *part = profile_row_at(merge->from, i);
        struct row_key key = part->key;
        if (!map_key(merge, &key))
            continue;
        struct profile_row *sum = profile_row_for(merge->into, &key);
        metrics_add_all(sum->metrics, part->metrics);
        enum wait_group group = profile_lock_at(merge->into, key.lock)->group;
        if (group != profile_lock_at(merge->from, part->key.lock)->group)
            metrics_move_to_group(sum->metrics, group);
    }
}

static void merge_waits(struct merge *merge, GArray *into, const GArray *from)
{
    for (guint i = 0; i < from->len; i++) {
        struct profile_wait wait = g_array_index(from, struct profile_wait, i);
        if (!map_key(merge, &wait.key))
            continue;
        wait.owner = map_thread(merge, wait.owner);
        wait.owner_site = map_stack(merge, wait.owner_site);
        wait.owner_stack = map_stack(merge, wait.owner_stack);
        wait.owner_call = profile_intern_string(merge->into, wait.owner_call);
        wait.trace_id = profile_intern_string(merge->into, wait.trace_id);
        g_array_append_val(into, wait);
    }
}

static bool keeps_party(const struct merge *merge, uint32_t lock, const struct stall_party *party)
{
    return !merge->keep ||
           merge->keep(&(struct row_key){lock, party->stack, .thread = party->thread,
                                         .labels = party->labels},
                       merge->context);
}

static void map_party(struct merge *merge, struct stall_party *party)
{
    *party = (struct stall_party){map_thread(merge, party->thread), map_stack(merge, party->stack),
                                  map_labels(merge, party->labels), party->pid,
                                  profile_intern_string(merge->into, party->trace_id)};
}

static void merge_stalls(struct merge *merge)
{
    profile_add_stall_threshold(merge->into, merge->from->stall_threshold_ns);
    for (guint i = 0; i < merge->from->stalls->len; i++) {
        struct profile_stall stall = *profile_stall_at(merge->from, i);
        if (!keeps_party(merge, stall.lock, &stall.victim) &&
            !keeps_party(merge, stall.lock, &stall.holder))
            continue;
        stall.lock = map_lock(merge, stall.lock);
        map_party(merge, &stall.victim);
        map_party(merge, &stall.holder);
        for (int lane = 0; lane < STALL_LANES_KEPT; lane++)
            stall.lanes[lane].thread = map_thread(merge, stall.lanes[lane].thread);
        stall.inner_stack = map_stack(merge, stall.inner_stack);
        stall.call = profile_intern_string(merge->into, stall.call);
        stall.file = profile_intern_string(merge->into, stall.file);
        g_array_append_val(merge->into->stalls, stall);
    }
}

static void merge_timeline(struct merge *merge)
{
    const struct profile *from = merge->from;
    for (guint i = 0; i < from->spans->len; i++)
        profile_add_span(merge->into, g_array_index(from->spans, struct span, i));
    g_array_append_vals(merge->into->ticks, from->ticks->data, from->ticks->len);
    for (guint i = 0; i < from->lock_ticks->len; i++) {
        struct profile_lock_tick tick =
            g_array_index(from->lock_ticks, struct profile_lock_tick, i);
        if (!merge->locks[tick.lock])
            continue;
        tick.lock = merge->locks[tick.lock] - 1;
        g_array_append_val(merge->into->lock_ticks, tick);
    }
}

/* A lock that is kept keeps all its causes, and a thread that is kept all its time. */
static void merge_observation(struct merge *merge)
{
    const struct profile *from = merge->from;
    g_autofree uint32_t *kept = g_memdup2(merge->locks, from->locks->len * sizeof *kept);
    for (guint i = 0; i < from->observation->causes->len; i++) {
        struct profile_cause cause = *profile_cause_at(from, i);
        if (!kept[cause.key.links[0].lock])
            continue;
        for (struct cause_link *link = cause.key.links; link < cause.key.links + cause.key.length;
             link++)
            *link = (struct cause_link){map_lock(merge, link->lock), map_stack(merge, link->stack)};
        profile_add_cause(merge->into, &cause.key, cause.wait_ns);
    }
    for (guint i = 0; i < from->observation->times->len; i++) {
        struct state_time time = *state_time_at(from, i);
        if (merge->keep &&
            !merge->keep(&(struct row_key){NO_LOCK, .thread = time.key.thread}, merge->context))
            continue;
        time.key.thread = map_thread(merge, time.key.thread);
        time.key.stack = map_stack(merge, time.key.stack);
        if (time.key.lock != NO_LOCK)
            time.key.lock = map_lock(merge, time.key.lock);
        profile_add_state_time(merge->into, time.key, time.time_ns);
    }
    profile_add_observer_totals(merge->into, from->observation->totals);
}

static void merge_description(struct profile *into, const struct profile *from)
{
    profile_add_sampler(into, from->sampler);
    into->target_overhead_pct = MAX(into->target_overhead_pct, from->target_overhead_pct);
    into->has_intervals &= from->has_intervals;
    into->used_locks |= from->used_locks;
    into->gaps |= from->gaps;
    into->coverage = coverage_of_both(into->coverage, from->coverage);
    if (!into->filter[0])
        into->filter = profile_intern_string(into, from->filter);
    add_left_out(&into->left_out, from->left_out);
    add_to(&into->cost.cpu_ns, from->cost.cpu_ns);
    add_to(&into->cost.budget_ns, from->cost.budget_ns);
    add_to(&into->cost.overhead_ns, from->cost.overhead_ns);
    add_to(&into->cost.fast_path_ns, from->cost.fast_path_ns);
    add_to(&into->cost.samples, from->cost.samples);
    add_to(&into->cost.overflowed_samples, from->cost.overflowed_samples);
    for (guint i = 0; i < from->commands->len; i++)
        profile_add_command(into, from->commands->pdata[i]);
    for (guint i = 0; i < from->processes->len; i++)
        profile_add_process(into, *profile_process_at(from, i));
    for (guint i = 0; i < from->builds->len; i++)
        profile_add_build(into, from->builds->pdata[i]);
    for (guint i = 0; i < from->notes->len; i++)
        profile_add_note(into, "%s", (const char *)from->notes->pdata[i]);
}

static void merge_all(struct merge merge)
{
    struct profile *into = merge.into;
    const struct profile *from = merge.from;
    g_autofree uint32_t *frames = scratch_new(uint32_t, from->frames->len);
    g_autofree uint32_t *stacks = scratch_new(uint32_t, from->stacks->len);
    g_autofree uint32_t *locks = scratch_new(uint32_t, from->locks->len);
    g_autofree uint32_t *threads = scratch_new(uint32_t, from->threads->len);
    g_autofree uint32_t *labels = scratch_new(uint32_t, from->labels->len);
    g_autoptr(GArray) scratch = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    merge.frames = frames;
    merge.stacks = stacks;
    merge.locks = locks;
    merge.threads = threads;
    merge.labels = labels;
    merge.scratch = scratch;

    for (guint i = 0; !merge.keep && i < from->locks->len; i++)
        map_lock(&merge, i);
    merge_rows(&merge);
    merge_waits(&merge, into->exemplars, from->exemplars);
    merge_waits(&merge, into->live_waits, from->live_waits);
    merge_stalls(&merge);
    merge_timeline(&merge);
    merge_observation(&merge);
    merge_description(into, from);
    profile_sort_waits(into);
    if (merge.changed_a_group)
        profile_move_figures_to_groups(into);
}

void profile_merge_some(struct profile *into, const struct profile *from,
                        bool (*keep)(const struct row_key *key, const void *context),
                        const void *context)
{
    merge_all((struct merge){into, from, keep, .context = context});
}

void profile_merge(struct profile *into, const struct profile *from)
{
    merge_all((struct merge){into, .from = from});
}

void profile_join_classes(struct profile *profile)
{
    bool any = false;
    for (guint i = 0; i < profile->locks->len; i++) {
        const struct profile_lock *lock = profile_lock_at(profile, i);
        any |= lock->callers || lock->joined_name != lock->name;
    }
    if (!any)
        return;
    struct profile *joined = profile_new(), apart = *profile;
    merge_all((struct merge){joined, profile, .joins_classes = true});
    *profile = *joined;
    *joined = apart;
    profile_free(joined);
}
