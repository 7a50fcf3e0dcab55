#include "lockprof/analysis/deadlocks.h"

#include "lockprof/base/known_names.h"
#include "lockprof/base/scratch.h"
#include "lockprof/profile/describe.h"
#include "lockprof/profile/observation.h"
#include "lockprof/profile/order.h"
#include "lockprof/profile/unknown_holders.h"

static int order_live_waits(const void *left, const void *right)
{
    const struct live_wait *a = left, *b = right;
    return ORDER_OF(b->in_deadlock, a->in_deadlock)
               ?: ORDER_OF(b->wait->span.duration_ns, a->wait->span.duration_ns);
}

/*
 * A wait with a deadline ends by itself. A live process is not read in one instant, so only long
 * waits are sure to overlap; one that was killed stands still, and when it died is not known.
 */
static bool is_stuck(const struct profile_wait *wait)
{
    return wait->key.thread && (wait->is_final || wait->span.duration_ns >= STALL_NS) &&
           !(wait->key.traits & TRAIT_TIMED_OUT);
}

static uint32_t signal_depth(const struct profile *profile, uint32_t stack)
{
    uint32_t depth = profile_stack_at(profile, stack)->depth;
    while (depth > 0 && strcmp(stack_frame_at(profile, stack, depth)->function, NAME_SIGNAL) != 0)
        depth--;
    return depth;
}

const struct profile_frame *signal_handler_in(const struct profile *profile, uint32_t stack)
{
    uint32_t depth = signal_depth(profile, stack);
    return depth ? stack_frame_at(profile, stack,
                                  MIN(depth + 1, profile_stack_at(profile, stack)->depth))
                 : NULL;
}

/* Some locks keep no owner. But a handler may wait in the very code that it interrupted. */
static bool reenters(const struct profile *profile, const struct profile_wait *wait)
{
    const char *leaf = stack_leaf_name(profile, wait->key.stack);
    const struct known_name *lock = profile_lock_at(profile, wait->key.lock)->kind == LOCK_GLIBC
                                        ? known_name(KNOWN_GLIBC_LOCK, leaf, "")
                                        : NULL;
    for (uint32_t depth = signal_depth(profile, wait->key.stack); depth > 1; depth--) {
        const char *function = stack_frame_at(profile, wait->key.stack, depth - 1)->function;
        if (lock ? known_name(KNOWN_GLIBC_LOCK, function, "") == lock
                 : wait->is_in_standstill && function == leaf)
            return true;
    }
    return false;
}

/* A process knows the holder of a shared lock in another process only by its id. */
static uint32_t holder_of(const struct profile *profile, const GArray *waits,
                          const struct profile_wait *wait)
{
    int32_t tid = profile_thread_at(profile, wait->owner)->tid;
    bool is_shared = profile_lock_at(profile, wait->key.lock)->is_shared;
    for (guint i = 0; tid && is_shared && i < waits->len; i++) {
        uint32_t thread = live_wait_at(waits, i)->wait->key.thread;
        if (profile_thread_at(profile, thread)->tid == tid)
            return thread;
    }
    return !wait->owner && reenters(profile, wait) ? wait->key.thread : wait->owner;
}

/* Each stuck thread points at one holder, so every walk ends, or runs into a cycle. */
static void mark_deadlocks(const struct profile *profile, GArray *waits)
{
    g_autofree struct live_wait **stall_of = scratch_new(struct live_wait *, profile->threads->len);
    g_autofree uint32_t *holders = scratch_new(uint32_t, profile->threads->len);
    g_autofree guint *visited_by = scratch_new(guint, profile->threads->len);
    for (guint i = 0; i < waits->len; i++) {
        struct live_wait *live = live_wait_at(waits, i);
        if (!is_stuck(live->wait))
            continue;
        stall_of[live->wait->key.thread] = live;
        holders[live->wait->key.thread] = holder_of(profile, waits, live->wait);
    }
    for (guint start = 1; start < profile->threads->len; start++) {
        uint32_t thread = start;
        for (; stall_of[thread] && !visited_by[thread]; thread = holders[thread])
            visited_by[thread] = start;
        if (visited_by[thread] != start)
            continue;
        for (; stall_of[thread] && !stall_of[thread]->in_deadlock; thread = holders[thread])
            stall_of[thread]->in_deadlock = true;
    }
}

static bool is_join(const struct profile *profile, const struct profile_wait *wait)
{
    return strcmp(profile_lock_at(profile, wait->key.lock)->name, NAME_JOIN) == 0;
}

GArray *live_waits_of(const struct profile *profile, bool idle)
{
    GArray *waits = g_array_new(FALSE, FALSE, sizeof(struct live_wait));
    for (guint i = 0; i < profile->live_waits->len; i++) {
        struct live_wait live = {.wait = profile_wait_at(profile->live_waits, i)};
        g_array_append_val(waits, live);
    }
    mark_deadlocks(profile, waits);
    g_array_sort(waits, order_live_waits);
    bool has_deadlock = waits->len && live_wait_at(waits, 0)->in_deadlock;
    guint kept = 0;
    for (guint i = 0; i < waits->len; i++) {
        const struct live_wait *live = live_wait_at(waits, i);
        if (idle || live->in_deadlock || profile_is_lock(profile, live->wait->key.lock) ||
            (live->wait->is_in_standstill && !has_deadlock && !is_join(profile, live->wait)))
            *live_wait_at(waits, kept++) = *live;
    }
    return g_array_set_size(waits, kept);
}

bool profile_has_stall(const struct profile *profile)
{
    g_autoptr(GArray) waits = live_waits_of(profile, false);
    for (guint i = 0; i < waits->len; i++)
        if (live_wait_at(waits, i)->wait->span.duration_ns >= STALL_NS)
            return true;
    return false;
}

int64_t uncounted_wait_ns(const struct profile *profile, const struct profile_wait *wait)
{
    return wait->key.traits & (TRAIT_OBSERVED | TRAIT_RETRY)
               ? 0
               : CLAMP(wait->span.duration_ns, 0, profile_duration_ns(profile));
}

void count_stalls_in_progress(struct profile *profile)
{
    for (guint i = 0; profile->observation->times->len && i < profile->live_waits->len; i++) {
        struct profile_wait *wait = profile_wait_at(profile->live_waits, i);
        struct estimate wait_ns = {.value = uncounted_wait_ns(profile, wait)};
        if (wait_ns.value == 0 || wait->span.duration_ns < STALL_NS ||
            !profile_is_lock(profile, wait->key.lock))
            continue;
        wait->key.traits |= TRAIT_OBSERVED;
        struct row_key waiter = wait->key;
        waiter.traits &= ~TRAIT_TIMED_OUT;
        profile_add_figure(profile, profile_row_for(profile, &waiter), METRIC_WAIT_NS, wait_ns);
        struct row_key holder = {
            .lock = waiter.lock,
            .stack = frame_is_real_work(stack_site(profile, wait->owner_site)) ? wait->owner_site : wait->owner_stack ?: wait->owner_site ?: unknown_holder_stack(profile, HOLDER_STILL_HOLDING),
            .acquired_at = wait->owner_site,
            .thread = wait->owner,
            .traits = TRAIT_OBSERVED};
        profile_add_figure(profile, profile_row_for(profile, &holder), METRIC_BLAME_NS, wait_ns);
        profile_lock_at(profile, waiter.lock)->has_exact = false;
    }
}
