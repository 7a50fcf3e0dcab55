/*
 * The waiting that has accrued on one lock, summed over its tracked waiters by their weights.
 *
 * At time t that sum is n*t + s, where n is the weight of those waiting now, and s gains -w*t when
 * a waiter of weight w comes and w*t when it goes. Both live in one word, so that coming and going
 * are one atomic addition each. Only differences of the sum matter, so s may wrap.
 */
#ifndef SHIM_BLAME_BLAME_H
#define SHIM_BLAME_BLAME_H

#include "shim/blame/waiter_scan.h"

#define BLAME_WEIGHT_BITS 22
#define BLAME_WEIGHT_MASK ((UINT64_C(1) << BLAME_WEIGHT_BITS) - 1)
#define BLAME_MAX_WEIGHT 65536

/* With 42 bits of this unit, one charge may be up to nine hours of waiting. */
#define BLAME_UNIT_NS 16

/* The time of the last charge is kept no finer than this, to spare a line that all waiters read. */
#define BLAME_STEP_NS 10000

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

/* For a thread that waited outside the lock's calls: adds that to what the next charge takes. */
static inline void blame_add_past(struct instance *instance, uint64_t wait_ns, uint64_t now_ns)
{
    blame_waiter_comes(instance, 1, now_ns - wait_ns);
    blame_waiter_goes(instance, 1, now_ns);
}

static inline bool blame_has_waiters(const struct instance *instance)
{
    return load_relaxed(instance->waiting) & BLAME_WEIGHT_MASK;
}

/* Whether tracked waiters have accrued anything. */
static inline bool blame_has_accrued(const struct instance *instance)
{
    return load_relaxed(instance->waiting) != load_relaxed(instance->charged);
}

/* Whether a charge could come to anything. It needs no clock. */
static inline bool blame_is_due(const struct instance *instance)
{
    return blame_has_accrued(instance) || waiter_scan_is_on(instance) ||
           load_relaxed(instance->is_shared);
}

static inline uint64_t blame_take_accrued_ns(struct instance *instance, uint64_t now_ns)
{
    uint64_t charged = load_relaxed(instance->charged);
    uint64_t waiting = load_relaxed(instance->waiting);
    if (waiting == charged)
        return 0;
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

struct charge {
    uint64_t wait_ns;
    uint64_t held_since_ns; /* when a waiter first saw the releaser hold the lock; 0 if not known */
    uint64_t from_ns;       /* about when the stretch began */
    bool is_counted;        /* from all the waiters, and not estimated from the tracked ones */
};

/*
 * Takes the waiting since the previous charge. Which way is chosen by the stretch's length alone,
 * so the sum of all charges is unbiased. `holder` is the releasing thread's id, or 0.
 */
static inline struct charge blame_charge(struct instance *instance, uint64_t now_ns, int32_t holder)
{
    /* Whoever sees a new time here finds what had accrued before it taken already. */
    uint64_t from_ns = load_published(instance->charged_ns);
    struct charge charge = {blame_take_accrued_ns(instance, now_ns), .from_ns = from_ns};
    if (elapsed_ns(from_ns, now_ns) < BLAME_STEP_NS)
        return charge;
    if (!waiter_scan_is_due(instance, from_ns, now_ns)) {
        publish(instance->charged_ns, now_ns);
        return charge;
    }
    struct waiter_scan scan = {0};
    if (__atomic_compare_exchange_n(&instance->charged_ns, &from_ns, now_ns, false,
                                    __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        scan = waiter_scan(instance, from_ns, now_ns, holder);
    return (struct charge){scan.wait_ns, scan.held_since_ns, charge.from_ns, true};
}

/* In place of a charge that would come to nothing. False, with nothing done, if it might not. */
always_inline bool blame_pass(struct instance *instance, uint64_t now_ns)
{
    uint64_t stretch_ns = elapsed_ns(load_relaxed(instance->charged_ns), now_ns);
    if (unlikely(blame_has_accrued(instance)))
        return false;
    if (stretch_ns < BLAME_STEP_NS)
        return true;
    if (stretch_ns >= waiter_scan_least_ns() || now_ns > load_relaxed(instance->scan_until_ns))
        return false;
    publish(instance->charged_ns, now_ns);
    return true;
}

/* The time of the last release is kept in steps of 8 us, and wraps. */
static inline uint32_t blame_step_of(uint64_t ns)
{
    return (uint32_t)(ns >> 13);
}

static inline void blame_note_release(struct instance *instance, uint64_t now_ns)
{
    if (load_relaxed(instance->released_step) != blame_step_of(now_ns))
        store_relaxed(instance->released_step, blame_step_of(now_ns));
}

/* Whether a release was seen between these times. Only then is a wait known to be a wake-up. */
static inline bool blame_saw_release(const struct instance *instance, uint64_t from_ns,
                                     uint64_t now_ns)
{
    uint32_t first = blame_step_of(from_ns) - 1;
    return load_relaxed(instance->released_step) - first <= blame_step_of(now_ns) + 1 - first;
}

#endif
