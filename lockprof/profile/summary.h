/*
 * Totals and rankings of a profile. Stacks with the same function names count as one, whatever
 * their lines, and ties go by name, so the order never depends on how the profile was built.
 */
#ifndef LOCKPROF_PROFILE_SUMMARY_H
#define LOCKPROF_PROFILE_SUMMARY_H

#include "lockprof/profile/describe.h"

#define EVERY_LOCK UINT32_MAX

/* The parts of a row's key that tell groups apart. Combine them with |. */
enum group_by {
    BY_LOCK = 1 << 0,
    BY_STACK = 1 << 1,
    BY_SITE = 1 << 2, /* the stack's site alone, by name: see stack_shown_site */
    BY_THREAD = 1 << 3,
    BY_LABELS = 1 << 4,
    BY_MODE = 1 << 5,
};

struct group {
    /* Of the row that adds most to the metric ranked by; `acquired_at` of the most that has one. */
    struct row_key key;
    struct estimate metrics[METRIC_COUNT];
};

struct summary {
    const struct profile *profile;        /* it must not change while the summary lives */
    struct estimate totals[METRIC_COUNT]; /* what is not a lock adds to the idle metrics alone */
    struct estimate other_wait_ns;        /* the part of the idle time that is in other_waits */

    /* struct group, most waited for first. Each has its wait and blame as a lock would. */
    GArray *locks;
    GArray *idle_locks;  /* every class that is not a lock */
    GArray *other_waits; /* those of them that are not idle either */
    struct summary_index *index;
};

struct summary *summary_new(const struct profile *profile);
void summary_free(struct summary *summary);

/*
 * The rows of one lock, or of EVERY_LOCK, in groups ranked by `metric`; free with g_array_unref.
 * Only rows that bear on the metric count: waiters' rows for contentions, wait, timeouts and failed
 * tries; holders' for blame, hold and acquisitions; idle ones for the idle metrics. So a lock's
 * waiters are (lock, BY_STACK, METRIC_WAIT_NS) and its holders (lock, BY_STACK, METRIC_BLAME_NS).
 * The same two give the sleepers and wakers of one class that is not a lock.
 */
GArray *summary_rank(const struct summary *summary, uint32_t lock, unsigned by, enum metric metric);

/* The same over waiters' and holders' rows, for threads and labels, which both wait and hold. */
GArray *summary_rank_all(const struct summary *summary, uint32_t lock, unsigned by,
                         enum metric metric);

/* The first stack with the same function names, which is what groups BY_STACK share. */
uint32_t summary_first_alike(const struct summary *summary, uint32_t stack);

#define group_at(groups, i) (&g_array_index(groups, struct group, i))

/* The group for `mode` among groups BY_MODE; one of zeros if there is none. */
const struct group *group_of_mode(const GArray *groups, enum lock_mode mode);

/* What a share of `metric` is of: the figure with what a filter left out of it. */
struct estimate whole_of_profile(const struct summary *summary, enum metric metric);
struct estimate whole_of_lock(const struct profile *profile, const struct group *lock,
                              enum metric metric);

/* The percentage of samples spent on the fewest locks that hold 90% of the wait; NAN if none. */
double summary_efficiency_pct(const struct summary *summary);

#endif
