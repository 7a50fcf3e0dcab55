/*
 * A lock that nobody waits for can still be costly: each call must fetch its cache line from the
 * core that had it last. A sampled acquisition times that.
 */
#ifndef SHIM_LOCKS_CALL_COST_H
#define SHIM_LOCKS_CALL_COST_H

#include "shim/runtime/thread.h"

/* Call it first of all, before the shim's own work gives other cores time to take the line. */
uint32_t call_cost_measure_ns(void *lock);

/* In own work, for an acquisition that has its weight and class. */
void call_cost_record(const struct hold *hold, uint32_t cost_ns);

#endif
