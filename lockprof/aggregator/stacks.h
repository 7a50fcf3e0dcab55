/*
 * Interned stacks with shared prefixes. A stack holds only the frames by which it differed from all
 * before it, and points to the one that it branched from. Stacks never split and their frames never
 * change, so they are read without a lock.
 */
#ifndef LOCKPROF_AGGREGATOR_STACKS_H
#define LOCKPROF_AGGREGATOR_STACKS_H

#include "lockprof/aggregator/names.h"

#include <lockprof/aggregator.h>

/* One stack's weight in one thread. */
struct tally {
    const struct thread *thread;
    const struct lockprof_stack *stack;
    /* The key ends here. */
    _Atomic double weight;
};

struct lockprof_stack {
    const struct lockprof_stack *parent; /* NULL at the root */
    uint32_t start;                      /* how many frames it shares with the parent */
    arena_ref first_frame;               /* frames[0], or 0 if it ends where it branches */
    /* The key ends here. */
    const struct interner *names;
    uint32_t depth;
    uint32_t leaf; /* in the ranking, counted from 1; 0 until the stack is ranked */
    _Atomic double weight;
    struct tally first_tally; /* many stacks have no other, and need no table for it */
    arena_ref frames[];       /* those from `start` on */
};

struct stacks {
    struct interner names;
    struct interner branches;
};

void stacks_init(struct stacks *stacks);
void stacks_clear(struct stacks *stacks);

/* Inside a read section. NULL if memory is short. */
struct lockprof_stack *stacks_intern(struct stacks *stacks, const char *const *frames,
                                     uint32_t depth);

/* Whether `a` ranks first: it is heavier, or as heavy and lexicographically smaller. */
bool stack_outranks(struct lockprof_weighted_stack a, struct lockprof_weighted_stack b);

#endif
