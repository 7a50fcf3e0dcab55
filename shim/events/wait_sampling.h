/*
 * Decides how much of a wait is recorded. docs/sampling.md defines the stages: a wait may be
 * thinned out at once, or be planned; a planned one may be tracked, and any timed one captured.
 */
#ifndef SHIM_EVENTS_WAIT_SAMPLING_H
#define SHIM_EVENTS_WAIT_SAMPLING_H

#include "shim/events/wait_state.h"
#include "shim/recording/live_waits.h"
#include "shim/runtime/tuning.h"
#include "shim/upkeep/own_work.h"

#define SHARE_CERTAIN UINT32_MAX

/* A busy lock's waits are thinned before any own work, by a share that holds for a while. */
always_inline uint32_t wait_tracked_share(const struct instance *instance, const void *lock,
                                          enum lock_kind kind, uint64_t coarse_ns)
{
    bool applies = instance && coarse_ns < load_relaxed(instance->thinned_until_ns) &&
                   load_relaxed(instance->tuning) == (uint8_t)load_relaxed(process->tuning) &&
                   thread_is_set_up() && live_wait_has_record() &&
                   instance_is_current(instance, lock, kind);
    return applies ? load_relaxed(instance->tracked_of_2_32) : SHARE_CERTAIN;
}

/* What is_thinned_out will say next, with no draw used up. */
always_inline bool is_next_thinned_out(uint32_t share)
{
    return share != SHARE_CERTAIN && self.thinning_bits >= share;
}

always_inline void thinning_draw(void)
{
    uint32_t bits = self.thinning_bits;
    bits ^= bits << 13;
    bits ^= bits >> 17;
    bits ^= bits << 5;
    self.thinning_bits = bits;
}

/* Draws whether an event of which `share` in 2^32 go on is left out. It needs no own work. */
static inline bool is_thinned_out(uint32_t share)
{
    bool is_left_out = is_next_thinned_out(share);
    if (share != SHARE_CERTAIN)
        thinning_draw();
    return is_left_out;
}

static inline bool wait_is_to_be_timed(const struct wait *wait)
{
    return wait->is_tracked || wait->is_exact || tuning_weighs_long_waits();
}

static inline bool wait_is_long(uint64_t wait_ns)
{
    return tuning_weighs_long_waits() && wait_ns >= load_relaxed(shim.long_wait_ns);
}

/* In own work: plans a wait that got through thinning by `share`, and starts its clock. */
void wait_plan(struct wait *wait, uint32_t share, uint64_t now_ns);

/* In own work: lets this share of the lock's next waits through the thinning. */
void wait_thin_for_a_while(const struct wait *wait, double probability);

/* Sets the weight, in own work or behind its shield. Returns whether the wait is captured. */
bool wait_weigh(struct wait *wait, uint64_t wait_ns);

/* The same for a wait that was not tracked, outside own work. */
bool wait_is_captured_for_its_length(struct wait *wait, uint64_t wait_ns);

#endif
