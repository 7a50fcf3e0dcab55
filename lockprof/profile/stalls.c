#include "lockprof/profile/stalls.h"

#include "lockprof/profile/order.h"

/* Of locks, and as many again of sleeps. */
enum {
    NEWEST_KEPT = 1024,
    LONGEST_KEPT = 256,
};

struct profile_stall profile_blank_stall(struct profile *profile)
{
    const char *empty = profile_intern_string(profile, "");
    return (struct profile_stall){
        .victim.trace_id = empty, .holder.trace_id = empty, .call = empty, .file = empty};
}

void profile_add_stall_threshold(struct profile *profile, int64_t threshold_ns)
{
    if (profile->stall_threshold_ns != 0 && threshold_ns != STALL_LOG_UNSET)
        profile->stall_threshold_ns =
            threshold_ns ? MAX(profile->stall_threshold_ns, threshold_ns) : 0;
}

static int newest_first(const void *left, const void *right, void *profile)
{
    const struct profile_stall *a = left, *b = right;
    return ORDER_OF(b->span.start_ns, a->span.start_ns) ?: ORDER_OF(b->span.duration_ns, a->span.duration_ns) ?: order_locks(profile, a->lock, b->lock);
}

static void add_lanes(struct profile_stall *event, const struct profile_stall *part)
{
    struct stall_lane *lane = event->lanes, *end = event->lanes + STALL_LANES_KEPT;
    while (lane < end && lane->thread)
        lane++;
    for (const struct stall_lane *other = part->lanes;
         lane < end && other < part->lanes + STALL_LANES_KEPT && other->thread; other++) {
        int64_t began_ns = add_saturating(span_end_ns(part->span), -other->wait_ns);
        *lane++ = (struct stall_lane){
            other->thread, other->pid,
            CLAMP(add_saturating(span_end_ns(event->span), -began_ns), 0, event->span.duration_ns)};
    }
}

/* A holder has counted the victims in every process, but only they know their stacks. */
static void absorb(struct profile_stall *event, struct profile_stall *part)
{
    if (!event->victim.thread)
        event->victim = part->victim;
    if (!event->holder.thread) {
        event->waiters += part->waiters;
        add_to(&event->wait_ns, part->wait_ns);
    }
    add_lanes(event, part);
    part->waiters = 0;
}

static bool is_part_of(const struct profile_stall *part, const struct profile_stall *event)
{
    return part->waiters && !part->holder.thread && part->lock == event->lock &&
           part->victim.pid != (event->holder.thread ? event->holder : event->victim).pid &&
           spans_overlap(part->span, event->span);
}

static void join_processes(struct profile *profile)
{
    for (int with_holder = 1; with_holder >= 0; with_holder--)
        for (guint i = 0; i < profile->stalls->len; i++) {
            struct profile_stall *event = profile_stall_at(profile, i);
            if (!event->waiters || (event->holder.thread != 0) != with_holder ||
                !profile_lock_at(profile, event->lock)->is_shared)
                continue;
            for (guint j = 0; j < profile->stalls->len; j++)
                if (is_part_of(profile_stall_at(profile, j), event))
                    absorb(event, profile_stall_at(profile, j));
        }
}

static int longest_first(const void *left, const void *right)
{
    const struct profile_stall *a = *(void *const *)left, *b = *(void *const *)right;
    return ORDER_OF(b->span.duration_ns, a->span.duration_ns);
}

static void drop_excess(struct profile *profile, bool of_sleeps)
{
    g_autoptr(GPtrArray) older = g_ptr_array_new();
    for (guint i = 0, seen = 0; i < profile->stalls->len; i++) {
        struct profile_stall *stall = profile_stall_at(profile, i);
        if (stall->waiters &&
            lock_kind_may_be_idle(profile_lock_at(profile, stall->lock)->kind) == of_sleeps &&
            seen++ >= NEWEST_KEPT)
            g_ptr_array_add(older, stall);
    }
    g_ptr_array_sort(older, longest_first);
    for (guint i = LONGEST_KEPT; i < older->len; i++) {
        struct profile_stall *stall = older->pdata[i];
        struct profile_lock *lock = profile_lock_at(profile, stall->lock);
        add_to(&lock->dropped_stalls, 1);
        lock->stalls_dropped_until_ns =
            MAX(lock->stalls_dropped_until_ns, span_end_ns(stall->span));
        stall->waiters = 0;
    }
}

void profile_narrow_stalls(struct profile *profile, struct span period)
{
    guint kept = 0;
    for (guint i = 0; i < profile->stalls->len; i++)
        if (profile_stall_at(profile, i)->waiters &&
            spans_overlap(profile_stall_at(profile, i)->span, period))
            *profile_stall_at(profile, kept++) = *profile_stall_at(profile, i);
    g_array_set_size(profile->stalls, kept);
}

void profile_sort_stalls(struct profile *profile)
{
    g_array_sort_with_data(profile->stalls, newest_first, profile);
    drop_excess(profile, false);
    drop_excess(profile, true);
    profile_narrow_stalls(profile, ALL_TIME);
    join_processes(profile);
    profile_narrow_stalls(profile, ALL_TIME);
}
