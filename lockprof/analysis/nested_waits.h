/*
 * What the shim alone shows of causes: a function that waits for a second lock on a line between
 * those on which it takes and releases the first.
 */
#ifndef LOCKPROF_ANALYSIS_NESTED_WAITS_H
#define LOCKPROF_ANALYSIS_NESTED_WAITS_H

#include "lockprof/profile/observation.h"
#include "lockprof/profile/summary.h"

struct nested_wait {
    const struct profile_frame *holder; /* of the outer lock */
    uint32_t lock;                      /* the inner one */
    uint32_t stack;                     /* at which the holder waits for it */
    struct estimate wait_ns;            /* the part of the outer lock's wait that it explains */
};

/* Returns false if no holder of `lock` spends much of its hold on another. */
bool find_nested_wait(const struct summary *summary, uint32_t lock, struct nested_wait *found);

/* Such waits followed from one lock on, for as long as there are any. */
struct nested_chain {
    struct nested_wait links[CAUSE_MAX_LINKS - 1];
    uint32_t length;                  /* 0 if there is none, or it runs in a circle */
    const struct profile_frame *root; /* the function that holds the last lock most */
};

struct nested_chain nested_chain_of(const struct summary *summary, uint32_t lock);

#endif
