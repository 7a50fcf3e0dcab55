/* The stacks that have waited most, overall and in each thread. It is read while it is written. */
#ifndef LOCKPROF_OBSERVE_LEADING_STACKS_H
#define LOCKPROF_OBSERVE_LEADING_STACKS_H

#include "lockprof/observe/ledger.h"

enum {
    LEADING_MOST_WEIGHTS = 4096 /* pairs of a thread and a stack; the lightest make room */
};

struct leading_stacks;

struct leading_stacks *leading_stacks_new(void);
void leading_stacks_free(struct leading_stacks *leading);

/* One thread records. Sleeps that may be idleness are left out. */
void leading_stacks_record(struct leading_stacks *leading, const char *thread_name, int32_t tid,
                           const struct lock_ref *lock, double wait_ns);

struct leader {
    const char *thread_name; /* NULL for all threads together */
    int32_t tid;
    double wait_ns;
    const struct call_site *frames[WALK_MAX_FRAMES]; /* as in struct stack_walk */
    unsigned depth;
};

/* The `count` heaviest stacks overall, then the heaviest of each of the `count` worst threads. */
GArray *leading_stacks_list(struct leading_stacks *leading, unsigned count);

#endif
