/* The records of a segment's tables. segment.h gives the rules for reading and changing them. */
#ifndef SHIM_CONTRACT_SEGMENT_RECORDS_H
#define SHIM_CONTRACT_SEGMENT_RECORDS_H

#include "shim/contract/row_roles.h"

enum {
    SEGMENT_MODULES = 4096,
    SEGMENT_FRAMES = 131072,
    SEGMENT_STACKS = 8192,
    SEGMENT_LOCKS = 4096,
    SEGMENT_THREADS = 4096,
    SEGMENT_LABELS = 256,
    SEGMENT_ROWS = 32768,
    SEGMENT_HISTOGRAMS = 512,
    SEGMENT_SERIES = 256,
    SEGMENT_WAITERS = 2048,
    SEGMENT_TICKS = 64,
    SEGMENT_EXEMPLARS = 577,
    SEGMENT_STALLS = 513,
    SEGMENT_CODES = 4096,
    SEGMENT_MAX_FRAMES = 128,
    SEGMENT_NAME_BYTES = 64,
    SEGMENT_LABEL_BYTES = 188,
};

/* A place in a module: its index, above the address as the module's ELF file counts it. */
typedef uint64_t segment_address;
#define SEGMENT_OFFSET_BITS 48

struct segment_module {
    uint32_t ready;
    uint32_t build_id_size;
    uint8_t build_id[32];
    char path[472]; /* absolute where known, as the host sees it; record 0 is "in no module" */
};

/* Frames are given out in blocks. FRAME_LINK with an index is no frame: the stack goes on there. */
#define FRAME_BLOCK 8
#define FRAME_LINK (UINT64_C(0xffff) << SEGMENT_OFFSET_BITS)

/* A line of Python. Its texts are UTF-8, and may be cut short. */
struct segment_code {
    uint32_t ready;
    uint32_t line;
    char function[120];
    char file[256];
};

/*
 * A stack's Python frames follow all its others, innermost first. Each is FRAME_PYTHON with the
 * index of its code, where 0 says that the rest are missing.
 */
#define FRAME_PYTHON (UINT64_C(0xfffe) << SEGMENT_OFFSET_BITS)
#define FRAME_IS_ENTRY (UINT64_C(1) << 32) /* C code called it */

static inline bool frame_address_is_python(segment_address address)
{
    return address >> SEGMENT_OFFSET_BITS == FRAME_PYTHON >> SEGMENT_OFFSET_BITS;
}

/* Return addresses, leaf first. After a signal frame the address is one past the instruction's. */
struct segment_stack {
    uint32_t ready;
    uint32_t first_frame;
    uint16_t depth;
    uint16_t truncated; /* frames nearer the root are missing */
};

enum lock_origin {
    ORIGIN_OTHER,
    ORIGIN_GLOBAL,      /* `address` is the lock's own */
    ORIGIN_INITIALISED, /* `stack` is where locks of this class were initialised */
    ORIGIN_FIRST_TAKEN, /* `stack` is where they were first seen taken */
    ORIGIN_NAMED,       /* the host gave `name` */
    ORIGIN_SLEPT_AT,    /* `stack` is where threads sleep */
};

/* One global lock, or one class of heap locks. Records 0 to LOCK_KIND_COUNT-1 are each [other]. */
struct segment_lock {
    uint32_t ready;
    uint16_t kind;
    uint16_t origin;
    uint32_t stack;
    uint16_t wait_histogram; /* 0 if it has none */
    uint16_t hold_histogram;
    uint32_t series; /* 0 if it has none */
    float rate;      /* the share of its contended events being captured, lately */
    segment_address address;
    uint64_t instances;
    uint64_t hottest_instance; /* its address in the host */
    double hottest_wait_ns;
    double wait_ns; /* the sum of its rows', kept for the timeline */
    uint64_t longest_wait_ns;
    uint64_t longest_hold_ns;
    uint64_t exact_contentions;
    uint64_t exact_wait_ns;
    char name[SEGMENT_NAME_BYTES]; /* raw bytes; a cut name ends in "..." */
    uint64_t counted_waits;        /* these two are of every wait, captured or not */
    uint64_t counted_wait_ns;
    uint64_t uncounted_samples; /* of waits, taken while not every wait was timed and counted */
    uint32_t is_shared;         /* with other processes, so its wait and its blame differ here */
    uint64_t longest_wait_ended_ns; /* since the segment's start */
    uint32_t generation;
    uint64_t counted_timeouts; /* among counted_waits */
    uint32_t marked_as;        /* the class that one of its locks last went to, once contended */
    uint32_t instances_marked; /* how many have gone so */
    uint64_t unshown_waits;    /* in progress, without a waiter's record: see UNSHOWN_COUNT_BITS */
    uint64_t dropped_stalls;
    uint64_t stalls_dropped_until_ns; /* as a stall's `ended_ns` */
};

/*
 * `unshown_waits` is their number, below the sum of their starts. Those are
 * CLOCK_MONOTONIC_COARSE's, in units of 4 ms, and the sum may wrap.
 */
#define UNSHOWN_COUNT_BITS 22
#define UNSHOWN_TIME_SHIFT 22

static inline uint64_t unshown_wait_term(uint64_t since_ns)
{
    return since_ns >> UNSHOWN_TIME_SHIFT << UNSHOWN_COUNT_BITS | 1;
}

/* When a lock is evicted, these go to the [other] lock of its kind. */
#define LOCK_COUNTERS(X) \
    X(exact_contentions) \
    X(exact_wait_ns) X(counted_waits) X(counted_wait_ns) X(uncounted_samples) X(counted_timeouts)

struct segment_thread {
    uint32_t ready;
    int32_t tid; /* in the host's pid namespace */
    char name[16];
};

/* "key\0value\0key\0value\0", raw bytes. Record 0 is no labels; record 1 is [other]. */
struct segment_labels {
    uint32_t ready;
    char text[SEGMENT_LABEL_BYTES];
};

struct segment_estimate {
    double value;
    double variance;
};

/*
 * In `ready`: the row holds what evicted rows had. It has their role, mode and traits, and, as far
 * as there was room, their lock, then stack, then labels. Its thread is one shared by name.
 */
#define ROW_IS_HEIR 2

/* Stack 0 and thread 0 are [other]. */
struct segment_row {
    uint8_t ready;
    uint8_t role;
    uint8_t mode;
    uint8_t traits; /* enum trait */
    uint16_t lock;
    uint16_t thread;
    uint16_t labels;
    uint16_t stack;
    uint32_t generation;
    segment_address acquired_at; /* a holder's return address from the lock call, or 0 */
    uint64_t samples;
    struct segment_estimate count;
    struct segment_estimate time_ns;
};

/* One row's eviction: what the two rows are to hold afterwards. If they are one, it is the heir. */
struct segment_move {
    uint32_t from;
    uint32_t to;
    struct segment_row left;
    struct segment_row heir;
};

struct segment_histogram {
    double weights[HISTOGRAM_BUCKETS];
    uint32_t generation;
    float lean; /* how far above the middle of their buckets its latest samples lay, in buckets */
};

/* What a thread last did with a lock that had waiters. */
enum sighting_kind {
    SIGHTING_TAKEN,
    SIGHTING_RELEASED,
    SIGHTING_READING, /* it holds it for reading, throughout its present wait */
    SIGHTING_KINDS = 4
};

struct segment_sighting {
    uint64_t instance; /* 0 if there is none */
    uint64_t at_ns;    /* by the shim's own clock; its kind is the remainder by SIGHTING_KINDS */
};

#define WAITER_SIGHTINGS 4

/* A lock that a waiting thread holds. It is known only if the hold is sampled, or was waited for.
 */
struct segment_held {
    uint64_t instance;
    segment_address site; /* the return address of the call that took it */
};

#define WAITER_HOLDS 3

/* One thread's wait in progress. It is void if `since_ns` is 0, or has changed after the read. */
struct segment_waiter {
    uint64_t since_ns;    /* CLOCK_MONOTONIC_COARSE in the host */
    uint64_t instance;    /* the lock's address in the host */
    segment_address site; /* the return address of the lock call, or 0 */
    int32_t tid;
    int32_t owner_tid; /* when it last looked; 0 if unknown */
    uint16_t lock;
    uint16_t thread;
    uint16_t labels;
    uint16_t stack; /* 0 if none was captured: use `site` */
    uint32_t mode;
    uint16_t has_deadline;
    uint16_t is_retry; /* `since_ns` is of its first try, and those that ended have been counted */
    uint64_t owner_seen_ns;                              /* these two are by the shim's own clock */
    uint64_t began_ns;                                   /* 0 if the wait is not timed */
    struct segment_sighting sightings[WAITER_SIGHTINGS]; /* by `tid`; they outlast the wait */
    uint64_t held_ns; /* as `since_ns`; if it is earlier, `held` is left from another wait */
    uint64_t held_count;
    struct segment_held held[WAITER_HOLDS];
};

struct segment_exemplar {
    uint32_t sequence;
    uint16_t lock;
    uint16_t thread;
    uint16_t stack;
    uint16_t unused[3];
    uint64_t wait_ns;  /* 0 in an empty slot */
    uint64_t ended_ns; /* since the segment's start */
    char labels[SEGMENT_LABEL_BYTES + 4];
    char trace_id[SEGMENT_NAME_BYTES];
};

/* A thread's part in a stall. */
struct segment_party {
    int32_t tid; /* 0 if it is not known */
    uint16_t thread;
    uint16_t stack;
    char labels[SEGMENT_LABEL_BYTES + 4];
    char trace_id[SEGMENT_NAME_BYTES];
};

#define STALL_LANES 8

/* One event in which a lock kept threads waiting for longer than the threshold. */
struct segment_stall {
    uint32_t sequence;
    uint32_t serial; /* counts the process's stalls */
    uint16_t lock;
    uint16_t is_whole; /* a victim has added what only it knows */
    uint32_t waiters;  /* 0 if it is empty, or no victim has confirmed it */
    uint64_t ended_ns; /* by CLOCK_MONOTONIC, since the segment's start */
    uint64_t length_ns;
    uint64_t wait_ns; /* of all its victims */
    segment_address acquired_at;
    struct segment_party holder;
    struct segment_party victim;
    struct segment_lane {
        int32_t tid;
        uint32_t wait_us; /* up to the end */
    } lanes[STALL_LANES];
};

/* Running totals of what profiling cost. */
struct segment_cost {
    double cpu_ns;       /* of the process, up to the last steering */
    double budget_ns;    /* the same with the floor applied: the divisor of overhead */
    double overhead_ns;  /* what sampling cost */
    double fast_path_ns; /* what no sampling can lower */
};

/* Running totals at one moment. When the table is full every other tick is dropped. */
struct segment_tick {
    uint64_t at_ns; /* since the segment's start */
    struct segment_cost cost;
    double multiplier;
};

/* One lock's running wait, and its rate, at each tick. Zero at ticks before it was contended. */
struct segment_series {
    double wait_ns[SEGMENT_TICKS];
    float rate[SEGMENT_TICKS];
};

_Static_assert(sizeof(struct segment_row) == 64, "a row is one cache line");
_Static_assert(sizeof(struct segment_waiter) % 64 == 0, "each waiter has cache lines to itself");

#endif
