/* What the shim keeps for the whole process, and the life of its segment. */
#ifndef SHIM_RUNTIME_PROCESS_H
#define SHIM_RUNTIME_PROCESS_H

#include "shim/base/support.h"
#include "shim/contract/runtime_dir.h"
#include "shim/contract/segment.h"

/* What a child inherits. Set at start-up, but for the settings, the sampler and the flags. */
struct shim {
    struct segment *segment;        /* a child maps its own at the same address */
    bool speaks_lock_protocol;      /* the self-check passed */
    bool lone_thread_skips_atomics; /* as glibc does from 2.34, in a plain lock and an unlock */
    bool may_try_rwlocks; /* before glibc 2.30 a try can stall other threads: its bug 23844 */
    bool only_passes_on;  /* it will never start, and does not even look into a lock */
    bool is_stopped;      /* the host has forbidden reading the clock */
    uint32_t unloads;     /* counts dlclose calls; addresses cached before one are void */
    uint64_t run_token;
    uint64_t random_seed;
    struct lockprof_sampler sampler;
    uint64_t long_wait_ns;    /* the sampler's, for use outside own work; 0 if not in use */
    struct settings settings; /* its tunables change under process->steering_claim */
    char command[sizeof(((struct segment_header *)0)->command)];
};

enum phase {
    PHASE_NO_SEGMENT, /* a child that has not needed a segment yet */
    PHASE_MAKING_SEGMENT,
    PHASE_ACTIVE,
    PHASE_OFF,
};

/* What the kernel zeroes in a child, however it was forked. Only touched pages take memory. */
struct process {
    uint32_t phase;  /* published after everything that making the segment sets */
    uint32_t flags;  /* a private copy of the segment's */
    uint32_t tuning; /* counts adopted changes of the tunables */
    uint32_t control_sequence;
    uint32_t renames; /* counts thread renames */
    uint32_t epoch;   /* moves on whenever records are put out of reach, or are about to be freed */
    uint32_t age_s;   /* at about the last own work */
    struct segment_name name;
    uint64_t segment_id;
    uint64_t started_ns;
    _Alignas(64) uint32_t steering_claim;
    uint32_t threads_seen;
    uint32_t waiter_records;
    _Alignas(64) unsigned char room[]; /* see process_room */
};

/* Each part of the shim has a fixed share of the zeroed memory, for a struct of its own. */
enum room {
    ROOM_BUDGET = 0,
    ROOM_ROWS = ROOM_BUDGET + 256,
    ROOM_TIMELINE = ROOM_ROWS + 128,
    ROOM_EXEMPLARS = ROOM_TIMELINE + 1024,
    ROOM_PAGES = ROOM_EXEMPLARS + 1280,
    ROOM_TABLES = ROOM_PAGES + 320,
    ROOM_INDEX = ROOM_TABLES + 56 * 1024,
    ROOM_EVICTION = ROOM_INDEX + 1324 * 1024,
    ROOM_WAITERS = ROOM_EVICTION + 336 * 1024,
    ROOM_INSTANCES = ROOM_WAITERS + 9 * 1024,
    ROOM_CLASS_MAP = ROOM_INSTANCES + 192 * 1024,
    ROOM_CLASSES = ROOM_CLASS_MAP + 680 * 1024,
    ROOM_SLEEP_WORDS = ROOM_CLASSES + 128 * 1024,
    ROOM_SLEEP_SITES = ROOM_SLEEP_WORDS + 260 * 1024,
    ROOM_RETAKES = ROOM_SLEEP_SITES + 32 * 1024,
    ROOM_END = ROOM_RETAKES + 36 * 1024,
};

#define process_room(type, start, end)                                              \
    ({                                                                              \
        _Static_assert(sizeof(type) <= (end) - (start), "it must fit its room");    \
        (type *)(process->room + (start)); /* NOLINT(bugprone-macro-parentheses) */ \
    })

extern hidden struct shim shim;
extern hidden struct process *process; /* NULL before start-up */

static inline enum phase process_phase(void)
{
    struct process *current = load_published(process);
    return current ? load_published(current->phase) : PHASE_NO_SEGMENT;
}

/* Adds to what the profile will say about how it was made. */
static inline void process_flag(enum segment_flag flag)
{
    if (unlikely(!(load_relaxed(process->flags) & flag))) {
        __atomic_fetch_or(&process->flags, flag, __ATOMIC_RELAXED);
        __atomic_fetch_or(&shim.segment->header.flags, flag, __ATOMIC_RELAXED);
    }
}

#endif
