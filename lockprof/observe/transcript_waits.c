#include "lockprof/observe/transcript_waits.h"

#include "lockprof/analysis/thresholds.h"
#include "lockprof/observe/lock_classes.h"
#include "lockprof/profile/stalls.h"

static int64_t unix_ns(const struct ledger *ledger, int64_t monotonic_ns)
{
    return ledger->start_unix_ns + (monotonic_ns - ledger->start_ns);
}

/* The shim's record of the wait of each thread, by id. */
static GHashTable *index_live_waits(const struct profile *profile)
{
    GHashTable *by_tid = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < profile->live_waits->len; i++) {
        uint32_t thread = profile_wait_at(profile->live_waits, i)->key.thread;
        g_hash_table_insert(by_tid, GINT_TO_POINTER(profile_thread_at(profile, thread)->tid),
                            GUINT_TO_POINTER(i + 1));
    }
    return by_tid;
}

static void describe_owner(struct naming *naming, struct profile_wait *wait,
                           const struct holder *holder)
{
    struct profile *profile = naming->profile;
    const struct profile_thread *known = profile_thread_at(profile, wait->owner);
    if (holder->tid && (!wait->owner || (known->tid == holder->tid && !known->name[0])))
        wait->owner = profile_intern_thread(profile, holder->name, holder->tid);
    if (!holder->stack || !holder->tid ||
        profile_thread_at(profile, wait->owner)->tid != holder->tid)
        return;
    wait->owner_site = wait->owner_site ?: name_site(naming, holder->taken_at);
    wait->owner_stack = name_stack(naming, holder->stack, true);
    wait->owner_state = holder->state;
    wait->owner_call = name_call(naming, holder->call);
}

static uint32_t join_class(struct profile *profile)
{
    uint32_t id = profile_intern_lock(profile, NAME_JOIN, LOCK_FUTEX);
    struct profile_lock *class = profile_lock_at(profile, id);
    class->group = GROUP_IDLE;
    class->group_is_fixed = true;
    class->reason = profile_intern_string(profile, "it is a wait for a thread to end");
    return id;
}

static struct profile_wait *add_live_wait(struct naming *naming, int64_t end_unix_ns,
                                          const struct wait_in_progress *seen)
{
    struct profile *profile = naming->profile;
    struct profile_wait wait = {
        .key = {.lock = seen->joining ? join_class(profile) : class_of(naming, &seen->lock),
                .stack = seen->joining ? name_stack(naming, seen->joining, false)
                                       : waiter_stack(naming, &seen->lock),
                .thread = profile_intern_thread(profile, seen->name, seen->tid),
                .mode = seen->lock.mode,
                .traits = seen->lock.traits | TRAIT_OBSERVED |
                          (seen->has_deadline ? TRAIT_TIMED_OUT : 0)},
        .span = {end_unix_ns - seen->duration_ns, seen->duration_ns},
        .trace_id = profile_intern_string(profile, "")};
    g_array_append_val(profile->live_waits, wait);
    return profile_wait_at(profile->live_waits, profile->live_waits->len - 1);
}

/* The two sources looked at different instants, so they agree only on a wait that has lasted. */
static void join_wait(struct naming *naming, GHashTable *of_shim,
                      const struct wait_in_progress *seen, int64_t end_unix_ns)
{
    struct profile *profile = naming->profile;
    guint known = GPOINTER_TO_UINT(g_hash_table_lookup(of_shim, GINT_TO_POINTER(seen->tid)));
    struct profile_wait *wait = NULL;
    if (!known && !is_counted_by_shim(naming, &seen->lock)) {
        if (end_unix_ns)
            wait = add_live_wait(naming, end_unix_ns, seen);
    } else if (known && seen->duration_ns >= STALL_NS && !seen->joining) {
        wait = profile_wait_at(profile->live_waits, known - 1);
        /* A wait that the shim did not sample has only its call site. */
        uint32_t stack = waiter_stack(naming, &seen->lock);
        if (profile_stack_at(profile, stack)->depth >
            profile_stack_at(profile, wait->key.stack)->depth)
            wait->key.stack = stack;
    }
    if (!wait)
        return;
    wait->is_in_standstill = seen->is_in_standstill;
    describe_owner(naming, wait, &seen->holder);
}

#define seen_at(waits, i) (&g_array_index(waits, struct wait_in_progress, i))

/* Whether its holder waits for a holder in turn, or is gone. Other waits may have ended unseen. */
static bool is_for_good(const GArray *waits, const struct wait_in_progress *seen)
{
    const struct seen_stack *stack = seen->holder.stack;
    bool is_stuck =
        seen->is_in_standstill || stack == &ended_owner_stack || stack == &forked_owner_stack;
    for (guint i = 0; !is_stuck && seen->holder.tid && i < waits->len; i++)
        is_stuck = seen_at(waits, i)->tid == seen->holder.tid && seen_at(waits, i)->holder.tid;
    return is_stuck && seen->duration_ns >= STALL_NS;
}

/* If the shim saw one of a process's last waits end, as after a signal, it did not die of them. */
static bool was_left_hanging(const struct naming *naming, GHashTable *of_shim, const GArray *waits,
                             int32_t pid)
{
    for (guint i = 0; i < waits->len; i++) {
        const struct wait_in_progress *seen = seen_at(waits, i);
        if (seen->pid == pid && seen->duration_ns >= STALL_NS && !seen->has_deadline &&
            is_counted_by_shim(naming, &seen->lock) &&
            !g_hash_table_contains(of_shim, GINT_TO_POINTER(seen->tid)))
            return false;
    }
    return true;
}

void transcribe_live_waits(struct naming *naming, const struct ledger *ledger)
{
    g_autoptr(GHashTable) of_shim = index_live_waits(naming->profile);
    for (guint i = 0; i < ledger->waits->len; i++)
        join_wait(naming, of_shim, seen_at(ledger->waits, i), unix_ns(ledger, ledger->end_ns));
    const GArray *last = ledger->last_waits;
    bool was_hanging = false;
    for (guint i = 0; i < last->len; i++) {
        const struct wait_in_progress *seen = seen_at(last, i);
        if (i == 0 || seen->pid != seen[-1].pid)
            was_hanging = was_left_hanging(naming, of_shim, last, seen->pid);
        if (was_hanging)
            join_wait(naming, of_shim, seen,
                      is_for_good(last, seen) ? unix_ns(ledger, seen->seen_ns) : 0);
    }
}

static void explain_stall(struct naming *naming, struct profile_stall *stall,
                          const struct holder *holder)
{
    if (!holder->stack || holder->state == STATE_UNEXPLAINED)
        return;
    stall->state = holder->state;
    stall->call = name_call(naming, holder->call);
    stall->file = profile_intern_string(naming->profile, holder->file);
    stall->inner_stack = holder->stack->marker ? 0 : name_stack(naming, holder->stack, true);
}

static void explain_shim_stalls(struct naming *naming, const struct long_hold *hold,
                                struct span seen)
{
    struct profile *profile = naming->profile;
    for (guint i = 0; hold->holder.tid && i < profile->stalls->len; i++) {
        struct profile_stall *stall = profile_stall_at(profile, i);
        int64_t middle_ns = seen.start_ns + seen.duration_ns / 2;
        if (profile_thread_at(profile, stall->holder.thread)->tid == hold->holder.tid &&
            spans_overlap(stall->span, (struct span){middle_ns, 0}))
            explain_stall(naming, stall, &hold->holder);
    }
}

static void add_observed_stall(struct naming *naming, const struct long_hold *hold,
                               struct span span)
{
    struct profile *profile = naming->profile;
    struct profile_stall stall = profile_blank_stall(profile);
    stall.span = span;
    stall.lock = class_of(naming, &hold->lock);
    stall.waiters = MAX(hold->waiters, 1);
    stall.wait_ns = span.duration_ns * stall.waiters;
    stall.is_observed = true;
    stall.victim.thread = profile_intern_thread(profile, hold->victim_name, hold->victim_tid);
    stall.victim.stack = waiter_stack(naming, &hold->lock);
    stall.victim.pid = hold->pid;
    stall.lanes[0] = (struct stall_lane){stall.victim.thread, hold->pid, span.duration_ns};
    if (hold->holder.tid) {
        stall.holder.thread = profile_intern_thread(profile, hold->holder.name, hold->holder.tid);
        stall.holder.stack = name_stack(naming, hold->holder.stack, false);
        stall.holder.pid = hold->holder.pid ?: hold->pid;
        explain_stall(naming, &stall, &hold->holder);
    }
    g_array_append_val(profile->stalls, stall);
}

void transcribe_long_holds(struct naming *naming, const struct ledger *ledger)
{
    int64_t threshold_ns =
        MAX(naming->profile->stall_threshold_ns, 0) ?: naming->stall_threshold_ns;
    int64_t gap_ns = (ledger->end_ns - ledger->start_ns) / MAX(ledger->moments, 1);
    for (guint i = 0; i < ledger->long_holds->len; i++) {
        const struct long_hold *hold = &g_array_index(ledger->long_holds, struct long_hold, i);
        struct span seen = {unix_ns(ledger, hold->first_ns), hold->last_ns - hold->first_ns};
        if (is_counted_by_shim(naming, &hold->lock))
            explain_shim_stalls(naming, hold, seen);
        else if (threshold_ns && seen.duration_ns >= threshold_ns && !hold->goes_on)
            add_observed_stall(
                naming, hold, (struct span){seen.start_ns - gap_ns / 2, seen.duration_ns + gap_ns});
    }
}
