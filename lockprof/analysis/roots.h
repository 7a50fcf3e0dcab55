/* Causes summed by where they end: the function that held the last lock of the chain. */
#ifndef LOCKPROF_ANALYSIS_ROOTS_H
#define LOCKPROF_ANALYSIS_ROOTS_H

#include "lockprof/analysis/causes.h"

enum {
    ROOT_ACTIVITIES = 2
};

/* Something that a holder did while others waited. */
struct activity {
    enum thread_state state;
    const char *call;
    int64_t wait_ns;
    const char *file; /* of most of it, or "" */
    int64_t file_ns;
};

struct root {
    uint32_t lock;
    const struct profile_frame *holder; /* NULL if no stack of it was seen */
    struct estimate wait_ns;
    struct activity activities[ROOT_ACTIVITIES]; /* the heaviest first */
    unsigned activity_count;                     /* of those that are worth a word */
    struct profile_cause heaviest;
    bool is_known; /* not if the lock was free, or held by a thread that could not be found */
};

/* The roots of one lock's causes, most wait first. Free it with g_array_unref. */
GArray *roots_of(const struct summary *summary, uint32_t lock);

/*
 * The frame of a holder's stack that took the lock, as far as the lock's other stacks show; else
 * the innermost of the program's own. NULL for a marker.
 */
const struct profile_frame *holding_frame(const struct summary *summary, struct cause_link link);

#define root_at(roots, i) (&g_array_index(roots, struct root, i))

#endif
