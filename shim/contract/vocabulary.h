/* Kinds of lock, ways of taking one, and histogram buckets. Stored files hold these numbers. */
#ifndef SHIM_CONTRACT_VOCABULARY_H
#define SHIM_CONTRACT_VOCABULARY_H

#include <stdbool.h>
#include <stdint.h>

enum lock_kind {
    LOCK_UNKNOWN, /* [other], and locks of foreign profiles */
    LOCK_MUTEX,
    LOCK_RWLOCK,
    LOCK_SPINLOCK,
    LOCK_CONDITION,
    LOCK_SEMAPHORE,
    LOCK_BARRIER,
    LOCK_KIND_COUNT
};

/* Sleeping on these is usually idleness, so it is kept apart from contention. */
static inline bool lock_kind_is_idle(uint32_t kind)
{
    return kind >= LOCK_CONDITION;
}

enum lock_mode {
    MODE_EXCLUSIVE,
    MODE_READ,
    MODE_WRITE,
    LOCK_MODE_COUNT
};

/* Bucket 0 is below 16 ns. Four buckets share each doubling after it; the last has no end. */
#define HISTOGRAM_BUCKETS 144

static inline unsigned histogram_bucket(uint64_t ns)
{
    if (ns < 16)
        return 0;
    unsigned power = 63 - (unsigned)__builtin_clzll(ns);
    unsigned bucket = 1 + (power - 4) * 4 + (unsigned)((ns >> (power - 2)) & 3);
    return bucket < HISTOGRAM_BUCKETS ? bucket : HISTOGRAM_BUCKETS - 1;
}

/* The least value that falls in `bucket`. */
static inline uint64_t histogram_bucket_start_ns(unsigned bucket)
{
    return bucket == 0 ? 0 : (uint64_t)(4 + (bucket - 1) % 4) << (2 + (bucket - 1) / 4);
}

#endif
