/*
 * Interned stacks with shared prefixes. A branch holds the frames by which a stack first differed
 * from all before it, and a stack is a depth on a branch. Branches never change or split, so they
 * are read without a lock.
 */
#ifndef LOCKPROF_AGGREGATOR_STACKS_H
#define LOCKPROF_AGGREGATOR_STACKS_H

#include "lockprof/aggregator/names.h"

#include <lockprof/aggregator.h>

#include <stdbool.h>

struct lockprof_stack {
    const struct branch *branch; /* NULL for the empty stack */
    size_t depth;
    /* The key ends here. The rest is the ranking's. */
    _Atomic double weight;
    size_t leaf; /* counted from 1; 0 until the stack is ranked */
};

struct stacks {
    struct names names;
    struct interner branches;
    struct interner ends;
};

/* `stacks` must be zeroed. */
void stacks_init(struct stacks *stacks);
void stacks_clear(struct stacks *stacks);

/* Inside a read section. NULL if memory is short. */
struct lockprof_stack *stacks_intern(struct stacks *stacks, const char *const *frames,
                                     size_t depth);

/* Whether `a` ranks first: it is heavier, or as heavy and lexicographically smaller. */
bool stack_outranks(struct lockprof_weighted_stack a, struct lockprof_weighted_stack b);

#endif
