/* Puts the tunable settings in force, at start-up and when `lockprof tune` changes them. */
#ifndef SHIM_RUNTIME_TUNING_H
#define SHIM_RUNTIME_TUNING_H

#include "shim/runtime/process.h"

/* Offers the current settings in a new segment, and applies them. */
void tuning_open(void);

/* Applies them afresh, as after a change of clock. The caller holds the steering claim. */
void tuning_apply(void);

void tuning_adopt(void);

static inline void tuning_poll(void)
{
    if (unlikely(load_relaxed(shim.segment->header.control.sequence) !=
                 load_relaxed(process->control_sequence)))
        tuning_adopt();
}

static inline bool tuning_is_enabled(void)
{
    return load_relaxed(shim.settings.tunables.enabled);
}

/* Whether a wait can go straight to the real function, as profiling is off and is to stay so. */
always_inline bool tuning_passes_waits_on(void)
{
    const struct process *current = load_published(process);
    return unlikely(current && load_relaxed(current->is_switched_off)) &&
           load_relaxed(shim.segment->header.control.sequence) ==
               load_relaxed(current->control_sequence);
}

/* A length from which waits get more care, raised as far as the budget needs. */
always_inline uint64_t tuning_thrifty_ns(uint64_t length_ns)
{
    const uint64_t most_ns = 5000000;
    uint64_t raised_ns = length_ns << load_relaxed(process->thrift);
    return raised_ns <= most_ns ? raised_ns : length_ns < most_ns ? most_ns : length_ns;
}

static inline bool tuning_counts_exactly(void)
{
    return load_relaxed(shim.settings.tunables.exact_counters);
}

/* If so, every wait must be timed. */
static inline bool tuning_weighs_long_waits(void)
{
    return load_relaxed(shim.long_wait_ns) != 0;
}

#endif
