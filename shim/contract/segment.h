/*
 * The segment: one file on tmpfs for each profiled process, written by the shim, read by the
 * command. A record's totals only rise. When a table fills, records are evicted and used again:
 * their `generation` then changes, and their totals go to an heir. The file is sparse: read only
 * the first counts[table] records of a table.
 *
 * A record is complete once its `ready` is set (a release store). A host may die before that, and
 * two records may have the same content. Index 0 of a table is its [other] or "none" record.
 *
 * A segment describes itself in its `layout`, so it can grow within one version: add a table to
 * SEGMENT_TABLES, a field at the end of a record or of the header, a value at the end of an enum.
 * What an older segment lacks reads as zero. Never move a field or change what its bytes mean.
 *
 *   field                | writer                  | reader
 *   ---------------------|-------------------------|----------------------------------------
 *   control              | the command, by seqlock | the shim, which copies it and checks it
 *   fields with sequence | the shim, by seqlock    | the command: odd, or changed, means torn
 *   everything else      | the shim, atomically    | the command, which trusts none of it
 */
#ifndef SHIM_CONTRACT_SEGMENT_H
#define SHIM_CONTRACT_SEGMENT_H

#include "shim/contract/segment_records.h"
#include "shim/contract/settings.h"

#define SEGMENT_MAGIC UINT64_C(0x666f72706b636f6c) /* "lockprof" */
#define SEGMENT_VERSION 2

/* Each table's stored number, name, member and record, in the order of the file. */
#define SEGMENT_TABLES(X)                                  \
    X(10, TICKS, ticks, struct segment_tick)               \
    X(0, MODULES, modules, struct segment_module)          \
    X(1, FRAMES, frames, segment_address)                  \
    X(2, STACKS, stacks, struct segment_stack)             \
    X(3, LOCKS, locks, struct segment_lock)                \
    X(4, THREADS, threads, struct segment_thread)          \
    X(5, LABELS, labels, struct segment_labels)            \
    X(6, ROWS, rows, struct segment_row)                   \
    X(7, HISTOGRAMS, histograms, struct segment_histogram) \
    X(8, SERIES, series, struct segment_series)            \
    X(9, WAITERS, waiters, struct segment_waiter)          \
    X(11, EXEMPLARS, exemplars, struct segment_exemplar)   \
    X(12, STALLS, stalls, struct segment_stall)            \
    X(13, CODES, codes, struct segment_code)

#define TABLE_NUMBER(number, name, member, type) TABLE_##name = (number),
#define TABLE_MEMBER(number, name, member, type) _Alignas(64) type member[SEGMENT_##name];

/* The last entry above has the highest number. */
enum segment_table {
    SEGMENT_TABLES(TABLE_NUMBER) TABLE_COUNT
};

#define SEGMENT_MAX_TABLES 31

/* What the profile should say about how it was made. */
enum segment_flag {
    SEGMENT_USED_LOCKS = 1 << 0,    /* the host called a pthread lock function */
    SEGMENT_TRYLOCK_FIRST = 1 << 1, /* the tuned fast path is off */
    SEGMENT_UNFIT_CLOCK = 1 << 2,   /* steered policies fell back to `fixed` */
    SEGMENT_NO_LOCK_STATE = 1 << 3, /* some events fell back to `fixed` for want of state */
    SEGMENT_NO_SPACE = 1 << 4,      /* a table was denied room in the file system */
    SEGMENT_CONFINED = 1 << 5,      /* seccomp: no more system calls, so children go unprofiled */
    SEGMENT_STOPPED = 1 << 6,       /* the host forbade reading the clock; profiling ended there */
    SEGMENT_UNTIMED_HOLDS = 1 << 7, /* too many held at once, or released by another thread */
    SEGMENT_WAS_DISABLED = 1 << 8,  /* switched off for part of the time */
    SEGMENT_EXACT_THROUGHOUT = 1 << 9, /* exact_counters has been on from the start */
    SEGMENT_CHANGED_ROOT = 1 << 10,    /* away from the runtime directory: children go unprofiled */
    SEGMENT_HELD_BACK = 1 << 11,      /* no new privileges: no more system calls, but in children */
    SEGMENT_NO_MODULE_ROOM = 1 << 12, /* some code is in modules that have no record */
    SEGMENT_MISSED_STALLS = 1 << 13,  /* not every wait was timed */
    SEGMENT_UNREAD_PYTHON = 1 << 14,  /* its version is unknown, or it may not be read */
    SEGMENT_SEES_SLEEPS = 1 << 20,    /* futex waits, retakes, try loops and wakers are recorded */
};

struct segment_control {
    uint32_t sequence; /* odd while the command writes, which it does holding a record lock */
    uint32_t adopted;  /* the last sequence that the shim has read */
    struct tunables tunables;
};

struct segment_header {
    uint64_t magic; /* stored last */
    uint32_t version;
    uint32_t flags; /* enum segment_flag */
    int32_t pid;    /* in the host's pid namespace */
    int32_t parent_pid;
    uint64_t id; /* random */
    uint64_t start_unix_ns;
    uint64_t start_monotonic_ns;
    uint64_t last_active_ns;    /* since the start; moved by samples and by a normal exit */
    uint32_t policy;            /* in force, after any fallback */
    uint32_t timeline_sequence; /* guards tick_count, ticks and series */
    uint32_t tick_count;
    uint32_t counts[SEGMENT_MAX_TABLES]; /* records that may be read; never above the capacity */
    double multiplier;
    struct segment_cost cost;
    uint64_t overflowed_samples; /* those that lost their lock, stack, thread or labels */
    char command[256];           /* the arguments, joined by spaces */
    union {
        struct segment_control control;
        char control_room[512];
    };
    uint32_t eviction_sequence; /* a copy is sound if this stood still; odd while `move` is made */
    struct segment_move move;
    uint64_t stall_threshold_ns;
};

struct segment_table_layout {
    uint32_t offset;
    uint32_t record_size; /* 0 if the segment has no such table */
    uint32_t capacity;
};

/* How the shim that made a segment laid it out. Written once, before the magic. */
struct segment_layout {
    uint32_t size;          /* of the whole file */
    uint32_t tunables_size; /* they begin with four switches and the sampler's options */
    uint32_t sampler_options_size;
    struct segment_table_layout tables[SEGMENT_MAX_TABLES];
};

struct segment {
    union {
        struct segment_header header;
        char header_room[1536];
    };
    union {
        struct segment_layout layout;
        char layout_room[512];
    };
    SEGMENT_TABLES(TABLE_MEMBER)
};

/* This build's. */
extern const struct segment_layout segment_layout;

_Static_assert(offsetof(struct segment, layout) == 1536, "the header must fit its room");
_Static_assert(sizeof(struct segment_control) <= 512, "the tunables must fit their room");
_Static_assert(offsetof(struct tunables, sampler) == 16, "new tunables go at the end");

#endif
