/* Kinds of lock, ways of taking one, and histogram buckets. Stored files hold these numbers. */
#ifndef SHIM_CONTRACT_VOCABULARY_H
#define SHIM_CONTRACT_VOCABULARY_H

#include <stdbool.h>
#include <stdint.h>

/* What the waiting on one class of lock amounts to. */
enum wait_group {
    GROUP_LOCK,  /* contention */
    GROUP_OTHER, /* one thread waits for another, which may or may not be a cost */
    GROUP_IDLE,  /* waiting for work */
    GROUP_COUNT
};

/*
 * Each kind: its name, and its group. GROUP_LOCK is final; any other holds only until the command
 * has judged the class by its frames and behaviour. Add a kind only at the end.
 */
// clang-format off
#define LOCK_KINDS(KIND) \
    KIND(UNKNOWN,   "unknown",   GROUP_LOCK) /* [other], and locks of foreign profiles */ \
    KIND(MUTEX,     "mutex",     GROUP_LOCK) \
    KIND(RWLOCK,    "rwlock",    GROUP_LOCK) \
    KIND(SPINLOCK,  "spinlock",  GROUP_LOCK) \
    KIND(CONDITION, "condition", GROUP_IDLE) \
    KIND(SEMAPHORE, "semaphore", GROUP_IDLE) \
    KIND(BARRIER,   "barrier",   GROUP_IDLE) \
    KIND(FUTEX,     "futex",     GROUP_OTHER) \
    KIND(GLIBC,     "glibc",     GROUP_LOCK) /* its own: malloc's arenas, stdio, the loader */ \
    KIND(FILE,      "file",      GROUP_LOCK) /* flock, fcntl, and so SQLite */ \
    KIND(SYSV,      "sysv",      GROUP_LOCK) /* a System V semaphore that is used as a lock */ \
    KIND(KERNEL,    "kernel",    GROUP_LOCK) \
    KIND(LOOP,      "loop",      GROUP_OTHER) /* of yields or sleeps */

enum lock_kind {
#define KIND(id, ...) LOCK_##id,
    LOCK_KINDS(KIND)
#undef KIND
    LOCK_KIND_COUNT
};
// clang-format on

struct kind_meaning {
    const char *name;
    enum wait_group group;
};

static inline const struct kind_meaning *kind_meaning(enum lock_kind kind)
{
#define KIND(id, name, group) {name, group},
    static const struct kind_meaning kinds[] = {LOCK_KINDS(KIND)};
#undef KIND
    return &kinds[kind];
}

/* Whether the kind alone leaves open if sleeping on it is contention. */
static inline bool lock_kind_may_be_idle(uint32_t kind)
{
#define KIND(id, name, group) | ((group) != GROUP_LOCK) << LOCK_##id
    return (0 LOCK_KINDS(KIND)) >> kind & 1;
#undef KIND
}

/* What sets some waits, or some wakes, apart from the rest at the same stack. */
enum trait {
    TRAIT_TIMED_OUT = 1 << 0, /* the wait gave up */
    TRAIT_RETAKE = 1 << 1,    /* it took a mutex back after a condition wait */
    TRAIT_TRY_LOOP = 1 << 2,  /* it was a loop of failed trylocks */
    TRAIT_FUTILE = 1 << 3,    /* its thread had just been woken there, and went back to sleep */
    TRAIT_PEER = 1 << 4,      /* the waker sleeps there too, and woke after work of its own */
    TRAIT_CROWD = 1 << 5,     /* the wake released several sleepers at once */
    TRAIT_FEEDING =
        TRAIT_CROWD,         /* on a futile sleep: its thread had just signalled something else */
    TRAIT_OBSERVED = 1 << 6, /* seen from outside the process, so it has no count */
    TRAIT_RETRY = 1 << 7,    /* it went on with a sleep that had timed out, so it has no count */
    /* The observer sees no wakers, and gives these instead. No segment holds them. */
    TRAIT_QUIET = 1 << 8,      /* few looks found that its thread had run since the last */
    TRAIT_MUTEX_LIKE = 1 << 9, /* several threads were seen to sleep on it as on a mutex */
    EVERY_TRAIT = (1 << 10) - 1
};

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
