/*
 * The waiting that has accrued on one lock, summed over its tracked waiters by their weights.
 *
 * At time t that sum is n*t + s, where n is the weight of those waiting now, and s gains -w*t when
 * a waiter of weight w comes and w*t when it goes. Both live in one word, so that coming and going
 * are one atomic addition each. Only differences of the sum matter, so s may wrap.
 */
#ifndef SHIM_BLAME_H
#define SHIM_BLAME_H

#include "shim/instances.h"

#define BLAME_WEIGHT_BITS 22
#define BLAME_WEIGHT_MASK ((UINT64_C(1) << BLAME_WEIGHT_BITS) - 1)
#define BLAME_MAX_WEIGHT 65536

/* With 42 bits of this unit, one charge may be up to nine hours of waiting. */
#define BLAME_UNIT_NS 16

static inline uint64_t blame_term(uint64_t weight, uint64_t now_ns)
{
    return weight * (now_ns / BLAME_UNIT_NS) << BLAME_WEIGHT_BITS;
}

static inline void blame_waiter_comes(struct instance *instance, uint32_t weight, uint64_t now_ns)
{
    add_relaxed(instance->waiting, weight - blame_term(weight, now_ns));
}

static inline void blame_waiter_goes(struct instance *instance, uint32_t weight, uint64_t now_ns)
{
    add_relaxed(instance->waiting, blame_term(weight, now_ns) - weight);
}

static inline bool blame_has_waiters(const struct instance *instance)
{
    return load_relaxed(instance->waiting) & BLAME_WEIGHT_MASK;
}

/* Whether a charge could come to anything. It needs no clock. */
static inline bool blame_is_due(const struct instance *instance)
{
    return load_relaxed(instance->waiting) != load_relaxed(instance->charged);
}

/* Takes the waiting that has accrued since the previous charge, in nanoseconds. */
static inline uint64_t blame_charge(struct instance *instance, uint64_t now_ns)
{
    uint64_t charged = load_relaxed(instance->charged);
    uint64_t waiting = load_relaxed(instance->waiting);
    uint64_t weight = waiting & BLAME_WEIGHT_MASK;
    uint64_t accrued = waiting - weight + blame_term(weight, now_ns);
    int64_t charge = (int64_t)(accrued - charged);
    /* A charge made as a waiter was going runs a little ahead. With nobody left, that is let go. */
    if ((charge <= 0 && weight) ||
        !__atomic_compare_exchange_n(&instance->charged, &charged, accrued, false, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED))
        return 0;
    return charge > 0 ? ((uint64_t)charge >> BLAME_WEIGHT_BITS) * BLAME_UNIT_NS : 0;
}

/* A waiter has got the lock: what accrued since the last release is nobody's hold. */
static inline void blame_wake_up(struct instance *instance, uint64_t now_ns)
{
    uint64_t charge_ns = blame_charge(instance, now_ns);
    if (charge_ns)
        add_relaxed(instance->wake_up_ns, charge_ns);
}

#endif
