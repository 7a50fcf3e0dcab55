#include "shim/locks/acquire.h"

#include "shim/identity/classes.h"
#include "shim/locks/call_cost.h"
#include "shim/locks/mutex.h"
#include "shim/locks/try_loop.h"
#include "shim/runtime/tuning.h"
#include "shim/upkeep/own_work.h"
#include "shim/waits/record.h"
#include "shim/waits/wait.h"

/* Returns whether this is the first acquisition of its countdown, and was not picked. */
static bool prepare_capture(struct hold *hold, enum lock_kind kind, uint32_t cost_ns)
{
    struct own_work work;
    if (!own_work_enter(&work, 0)) {
        if (process_phase() == PHASE_OFF) {
            countdown_park(lock_of_key(hold->key));
            thread_go_unprofiled();
        }
        return false;
    }
    process_flag(SEGMENT_USED_LOCKS);
    float weight = countdown_capture(lock_of_key(hold->key), work.began_ns);
    bool is_first = weight == 0 && tuning_is_enabled();
    if (weight > 0 && tuning_is_enabled()) {
        hold->weight = weight;
        hold->epoch = index_epoch();
        hold->class = class_of(hold->key, kind, USE_SAMPLED).class;
        if (cost_ns)
            call_cost_record(hold, cost_ns);
        own_work_leave_quickly(&work, budget_account_for(weight));
    } else {
        own_work_leave(&work, ACCOUNT_UNCONTENDED);
    }
    try_loop_expire(work.began_ns);
    return is_first;
}

void acquire_prepare_capture(struct hold *hold, enum lock_kind kind)
{
    prepare_capture(hold, kind, 0);
}

/* An attempt that has no hold to time: it failed, or the thread held the lock already. */
static void record_at_once(const struct hold *hold, bool has_failed)
{
    struct own_work work;
    if (!own_work_enter(&work, 0))
        return;
    if (has_failed)
        record_failed_try(hold);
    else
        record_hold(hold, record_lesser_stack(), NOT_TIMED);
    own_work_leave(&work, budget_account_for(hold->weight));
}

int acquire_by_waiting(const struct call *call, struct hold *hold, bool *is_left)
{
    struct wait wait;
    if (!wait_begin(&wait, call, hold->key))
        return call->primitive->block(call);
    int result = mutex_wait_is_possible(call) ? mutex_wait(&wait) : call->primitive->block(call);
    if (unlikely(hold->since_ns) && wait.began_ns)
        wait.began_ns = wait.blocked_ns = hold->since_ns;
    wait_end(&wait, result, hold, is_left);
    return result;
}

static int finish(const struct call *call, struct hold *hold, int result)
{
    const struct primitive *primitive = call->primitive;
    bool has_wait_to_record = false;
    if (result != primitive->busy) {
        uint64_t since_ns = call_succeeded(call, result) ? try_loop_end(call, true) : 0;
        if (since_ns)
            wait_record_past(call, since_ns, TRAIT_TRY_LOOP, hold, &has_wait_to_record);
    } else if (primitive->block) {
        hold->since_ns = try_loop_end(call, false);
        result = acquire_by_waiting(call, hold, &has_wait_to_record);
    } else {
        try_loop_note_failure(call);
    }

    if (!call_succeeded(call, result)) {
        if (hold_is_timed(hold) && result == primitive->busy)
            record_at_once(hold, true);
    } else if (primitive->kind == LOCK_MUTEX && mutex_is_nested(call->lock)) {
        if (hold_is_timed(hold))
            record_at_once(hold, false);
    } else {
        if (primitive->mode != MODE_READ)
            hold_drop_if_stale(call->lock);
        if (hold_is_timed(hold) || has_wait_to_record)
            hold_begin(hold);
    }
    return result;
}

static struct hold hold_of(const struct call *call)
{
    return (struct hold){
        .key = key_of_lock(call->lock), .site = call->site, .mode = call->primitive->mode};
}

/* Any entry keeps a thread off the fast path, so one that only has a site must not stay for ever.
 */
static void drop_bare_entries(void)
{
    for (uint32_t i = self.hold_count; i-- > 0;) {
        struct hold *entry = &self.holds[i];
        if (i < self.hold_count && entry->site && !entry->class && !entry->wait.wait_ns &&
            !hold_is_timed(entry))
            hold_take_out(entry, &(struct hold){0});
    }
}

int acquire_captured(const struct call *call)
{
    /* No countdown is ever drawn in such a process, so every call comes here. */
    if (unlikely(shim.only_passes_on))
        return call->primitive->block ? call->primitive->block(call)
                                      : call->primitive->attempt(call);
    struct hold hold = hold_of(call);
    bool is_first = prepare_capture(&hold, call->primitive->kind, call_cost_measure_ns(call->lock));
    int result = finish(call, &hold, call->primitive->attempt(call));
    /* It has paid for the slow path, and an entry lets a deadlock say where the lock was taken. */
    if (is_first && result == 0 && !hold_find(call->lock) &&
        !(call->primitive->kind == LOCK_MUTEX && mutex_is_nested(call->lock)))
        hold_begin(&hold);
    else if (!is_first)
        drop_bare_entries();
    return result;
}

int acquire_after_attempt(const struct call *call, int result)
{
    if (result == 0 && !hold_find(call->lock))
        return 0;
    struct hold hold = hold_of(call);
    return finish(call, &hold, result);
}

int acquire_plainly(void *lock, const struct primitive *primitive, uintptr_t site)
{
    return acquire(&(struct call){primitive, lock, .site = site});
}

int acquire_plainly_captured(void *lock, const struct primitive *primitive, uintptr_t site)
{
    return acquire_captured(&(struct call){primitive, lock, .site = site});
}

int acquire_plainly_counted(void *lock, const struct primitive *primitive, uintptr_t site)
{
    struct call call = {primitive, lock, .site = site};
    return acquire_after_attempt(&call, primitive->attempt(&call));
}
