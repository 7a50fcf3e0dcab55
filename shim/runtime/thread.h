/* What the shim keeps for each thread. It comes out of the thread's stack, so it stays small. */
#ifndef SHIM_RUNTIME_THREAD_H
#define SHIM_RUNTIME_THREAD_H

#include "shim/base/support.h"
#include "shim/base/wait_key.h"
#include "shim/contract/segment.h"
#include "shim/runtime/process.h"
#include "shim/unwind/unwind.h"

#define SLOT_BITS 4
#define THREAD_SLOTS (1 << SLOT_BITS)
#define THREAD_HOLDS 6
#define THREAD_SIGHTINGS 3
#define THREAD_TALLIES 4
#define TRACE_ID_BYTES 56

/*
 * Locks are spread over slots by address. A slot has one countdown for its busiest lock and one
 * for the rest, so that a rarely taken lock does not vanish behind a busy one.
 */
struct slot {
    uint32_t busiest; /* the low half of that lock's address */
    int32_t countdowns[2];
    uint32_t rival; /* the lock last captured among the rest */
};

/* A wait that has ended, and what is still to be done about it. */
struct ended_wait {
    uint64_t wait_ns;
    float weight;            /* 0 if it was not captured */
    float track_probability; /* 0 if it was not tracked */
    uint16_t stack;
    uint16_t labels;
    uint8_t role;
    uint8_t traits;
};

/* A lock that this thread holds, and that needs attention when it is released. */
struct hold {
    wait_key key; /* the record of a sleep or a wake passes through one too, with its queue */
    uintptr_t site;
    uint64_t since_ns;
    uint64_t until_ns; /* 0 unless a wrapper has stopped its clock */
    uint32_t epoch;    /* of the indexes below */
    float weight;      /* 0 if the hold is not being timed */
    uint16_t class;
    uint8_t mode;
    bool is_retake; /* after a condition wait: hold, but no acquisition */
    struct ended_wait wait;
};

/* Waits for one class of lock that are not yet in its totals. */
struct tally {
    uint16_t class;
    uint16_t waits;
    uint32_t wait_ns;
    uint32_t handed_in; /* waits, counted up to where it no longer matters */
    uint32_t tick;      /* when they last were */
};

/* The last module that this thread found an address in. */
struct known_module {
    uintptr_t start;
    uintptr_t size;
    uint64_t bias; /* added to an address, it gives the segment_address */
    uint32_t unloads;
};

struct thread_labels {
    uint16_t size; /* of `text`, in bytes */
    uint16_t record;
    bool is_recorded;
    char text[SEGMENT_LABEL_BYTES];
    char trace_id[TRACE_ID_BYTES];
};

/* Only its own thread touches it, and that thread's signal handlers. Zero means not set up. */
struct thread {
    uint32_t gate; /* 1 while this thread may take the fast path */
    int32_t tid;
    uint32_t hold_count;
    uint32_t is_busy;      /* in the shim's own work: a nested call passes straight through */
    const void *late_read; /* a rwlock last taken for reading while a writer already waited */
    struct slot slots[THREAD_SLOTS];

    uint64_t segment_id;  /* of the segment that the fields below belong to */
    uint32_t tuning;      /* the tuning under which the countdowns were drawn */
    uint32_t epoch;       /* in which `record` and the labels' record were found */
    uint32_t renames;     /* how many thread renames `record` has seen */
    uint16_t record;      /* in the segment's thread table */
    uint16_t waiter;      /* in its table of waits in progress */
    uint8_t next_refresh; /* the stream to check for staleness next */
    uint32_t thinning_bits;
    uint32_t unsampled_reads; /* these two are not yet in the process's accounts */
    uint32_t spent_ns[4];
    uint64_t settled_ns;
    struct lockprof_random random;
    struct lockprof_stream streams[THREAD_SLOTS * 2];
    struct hold holds[THREAD_HOLDS];
    struct tally tallies[THREAD_TALLIES];
    struct segment_sighting sightings[THREAD_SIGHTINGS];
    struct known_module module;
    struct unwind_thread unwind;

    struct thread_labels labels; /* last, as it alone survives a fork */
};

extern hidden __thread struct thread self __attribute__((tls_model("initial-exec")));

/* Whether this thread's state belongs to the present segment. Own work makes it so. */
static inline bool thread_is_set_up(void)
{
    return self.segment_id == process->segment_id;
}

/* Keeps this thread's signal handlers out of the shim's state. False if it is claimed already. */
always_inline bool thread_claim(void)
{
    if (unlikely(self.is_busy))
        return false;
    self.is_busy = 1;
    signal_fence();
    return true;
}

always_inline void thread_end_claim(void)
{
    signal_fence();
    self.is_busy = 0;
}

/* Sets this thread up for the current segment. */
void thread_prepare(void);

/* Sets up only what the fast path needs, in a process that has no segment. */
void thread_go_unprofiled(void);

/* Opens the gate if the thread is set up, has no hold to attend to, and must use atomics. */
void thread_set_gate(void);

/* Forgets all but the labels, as in the child of a fork. */
void thread_reset(void);

/* The kernel's id of a thread, without a system call. */
int32_t thread_id_of(unsigned long thread);

#endif
