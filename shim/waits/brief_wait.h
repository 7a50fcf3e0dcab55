/*
 * The short way for a wait that is thinned out: it is timed, counted and shown, and no more. It is
 * the floor of what a wait costs. Timing only a share would save two readings of the precise clock
 * for two of the coarse one, some 13 ns, and would turn exact totals into estimates.
 */
#ifndef SHIM_WAITS_BRIEF_WAIT_H
#define SHIM_WAITS_BRIEF_WAIT_H

#include "shim/blame/blame.h"
#include "shim/identity/modules.h"
#include "shim/recording/live_waits.h"
#include "shim/recording/tally.h"
#include "shim/upkeep/own_work.h"
#include "shim/waits/thinning.h"
#include "shim/waits/wait.h"

/* What its two ends cost, in readings of the clock. */
#define BRIEF_WAIT_READS 4

/* Whether the lock's releases may go by blame_pass. */
always_inline bool instance_is_brief(const struct instance *instance)
{
    return instance && load_relaxed(instance->is_brief) && own_work_is_at_hand();
}

/* False, with nothing done, if the wait must begin in full. `kind` is that of the call. */
always_inline bool brief_wait_begin(struct wait *wait, const struct call *call, wait_key key,
                                    enum lock_kind kind)
{
    struct instance *instance = instance_find(key);
    if (!instance_is_brief(instance) ||
        !will_be_thinned_out(load_relaxed(instance->tracked_of_2_32)) ||
        load_relaxed(instance->tuning) != (uint8_t)load_relaxed(process->tuning) ||
        !instance_is_current(instance, key, kind))
        return false;
    uint64_t now_ns = clock_now_ns(), coarse_ns = now_ns + load_relaxed(process->to_coarse_ns);
    uint16_t class = load_relaxed(instance->class);
    if (unlikely(coarse_ns >= load_relaxed(instance->thinned_until_ns)))
        return false;
    wait->waiter = live_wait_begin(call, kind,
                                   &(struct live_wait){key, coarse_ns, now_ns,
                                                       .site = module_address_if_known(call->site),
                                                       .class = class});
    if (unlikely(!wait->waiter))
        return false;
    is_thinned_out(0);
    budget_count_unsampled(BRIEF_WAIT_READS);
    wait->call = call;
    wait->key = key;
    wait->instance = instance;
    wait->segment_id = self.segment_id;
    wait->coarse_ns = coarse_ns;
    wait->began_ns = wait->blocked_ns = now_ns;
    wait->class = class;
    wait->is_planned = false;
    wait->is_brief = true;
    return true;
}

/* For one that has succeeded at `now_ns`. False, with nothing done, if it is long. */
always_inline bool brief_wait_end(struct wait *wait, uint64_t now_ns)
{
    uint64_t wait_ns = elapsed_ns(wait->began_ns, now_ns);
    if (wait_ns >= tuning_thrifty_ns(load_relaxed(shim.long_wait_ns)) || wait_ns >= shim.stall_ns)
        return false;
    tally_save(wait->class, wait_ns, wait->coarse_ns);
    live_wait_end(wait->waiter);
    return true;
}

#endif
