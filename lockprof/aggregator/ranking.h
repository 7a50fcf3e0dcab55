/*
 * A tournament over all stacks: each node names the best stack beneath it. Weights only grow, so
 * an update climbs from a leaf until it loses, and a reader that races with it still finds a stack
 * at least as heavy as any that was there before. One thread at a time may write; readers need only
 * a read section (reclaim.h).
 */
#ifndef LOCKPROF_AGGREGATOR_RANKING_H
#define LOCKPROF_AGGREGATOR_RANKING_H

#include "lockprof/aggregator/stacks.h"

/* Zeroed when empty. */
struct ranking {
    struct tournament *_Atomic tournament; /* replaced when it grows */
    size_t count;
};

void ranking_clear(struct ranking *ranking);

/* Returns 0, or -ERANGE or -ENOMEM and changes nothing. */
int ranking_add(struct ranking *ranking, struct lockprof_stack *stack, double weight);

/* Returns how many it found, or -ENOMEM, which cannot happen when `k` is 1. */
int ranking_top(const struct ranking *ranking, struct lockprof_weighted_stack *top, size_t k);

#endif
