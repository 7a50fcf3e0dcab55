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
    bool may_try_rwlocks;  /* before glibc 2.30 a try can stall other threads: its bug 23844 */
    bool makes_bare_calls; /* nothing else stands between it and glibc's syscall() */
    bool only_passes_on;   /* it will never start, and does not even look into a lock */
    uint32_t unloads;      /* counts dlclose calls; addresses cached before one are void */
    uint64_t run_token;
    uint64_t random_seed;
    struct lockprof_sampler sampler;
    uint64_t long_wait_ns;    /* the sampler's, for use outside own work; 0 if not in use */
    uint64_t stall_ns;        /* the setting, as an integer */
    struct settings settings; /* its tunables change under process->steering_claim */
    char command[sizeof(((struct segment_header *)0)->command)];
};

enum phase {
    PHASE_NO_SEGMENT, /* a child that has not needed a segment yet */
    PHASE_MAKING_SEGMENT,
    PHASE_ACTIVE,
    PHASE_OFF, /* for good; the host may even have forbidden reading the clock */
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
    uint64_t to_coarse_ns; /* added to the precise clock, it gives about the coarse one */
    uint32_t thrift; /* times that what counts as a long wait has been doubled; see budget.c */
    bool is_switched_off;
    bool is_overspent; /* sampling has lately cost twice the target */
    _Alignas(64) uint32_t steering_claim;
    uint32_t threads_seen;
    uint32_t waiter_records;
};

/*
 * A part's share of that zeroed memory. The linker lists them, and start-up lays them out. They are
 * not the shim's own variables, in which a garbage collector or leak checker would find the host's
 * addresses.
 */
struct room {
    void *start; /* NULL before start-up */
    size_t size;
};

#define ROOM_FOR(name, type)                                                                   \
    __attribute__((section("rooms"), used, aligned(sizeof(struct room)))) struct room name = { \
        NULL, sizeof(type)}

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
