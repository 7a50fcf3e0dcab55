/* What the source of a profile could see. Outside it, a figure of 0 means "not known". */
#ifndef LOCKPROF_PROFILE_COVERAGE_H
#define LOCKPROF_PROFILE_COVERAGE_H

#include "shim/contract/measures.h"

struct coverage {
    uint32_t kinds;   /* 1 << enum lock_kind */
    uint32_t metrics; /* 1 << enum metric */
    uint32_t traits;  /* enum trait */
};

/* Why waits of a kind that is covered may still be missing. Stored files hold these bits. */
enum gap {
    GAP_RUNTIME_LOCKS = 1 << 0, /* the program has locks that put no thread to sleep */
    GAP_QUOTA = 1 << 1,         /* the observer held back, as the process has a CPU quota */
    GAP_HIDDEN_QUOTA = 1 << 2,  /* or may have one */
    GAP_BITS = 3
};

#define BITS_BELOW(count) ((UINT32_C(1) << (count)) - 1)

#define COVERAGE_ALL \
    ((struct coverage){BITS_BELOW(LOCK_KIND_COUNT), BITS_BELOW(METRIC_COUNT), EVERY_TRAIT})

/* The shim misses the locks that glibc takes inline, and the kernel's. */
#define COVERAGE_SHIM                                                                         \
    ((struct coverage){BITS_BELOW(LOCK_KIND_COUNT) & ~(1U << LOCK_GLIBC | 1U << LOCK_KERNEL), \
                       BITS_BELOW(METRIC_COUNT), EVERY_TRAIT & ~TRAIT_OBSERVED})

/* Calls on mutexes, rwlocks and spinlocks: any source that does not say what it could see. */
#define COVERAGE_LOCK_CALLS                                                          \
    ((struct coverage){BITS_BELOW(LOCK_CONDITION), BITS_BELOW(METRIC_IDLE_BLAME_NS), \
                       TRAIT_TIMED_OUT})

/* For different processes or times: a sum is whole only in what both could see. */
static inline struct coverage coverage_of_both(struct coverage a, struct coverage b)
{
    return (struct coverage){a.kinds & b.kinds, a.metrics & b.metrics, a.traits & b.traits};
}

/* For two sources that watched the same process at the same time. */
static inline struct coverage coverage_of_either(struct coverage a, struct coverage b)
{
    return (struct coverage){a.kinds | b.kinds, a.metrics | b.metrics, a.traits | b.traits};
}

static inline bool covers_kind(struct coverage coverage, enum lock_kind kind)
{
    return coverage.kinds >> kind & 1;
}

static inline bool covers_metric(struct coverage coverage, enum metric metric)
{
    return coverage.metrics >> metric & 1;
}

#endif
