/* One side of a comparison: its locks, and what each of its runs measured of them. */
#ifndef LOCKPROF_DIFF_SIDE_H
#define LOCKPROF_DIFF_SIDE_H

#include "lockprof/diff/noise.h"
#include "lockprof/diff/place.h"
#include "lockprof/diff/scope.h"
#include "lockprof/diff/users.h"
#include "lockprof/profile/observation.h"
#include "lockprof/profile/timeline.h"

/* One lock, or all of them, in one run. */
struct measure {
    struct estimate wait_ns; /* waits in progress included */
    struct estimate acquisitions;
    double contentions;
    struct scatter scatter;         /* of the wait */
    struct run_figure typical_hold; /* zeroed if too few holds were timed */
    int64_t longest_ended_ns;
    int64_t stalled_ns; /* the longest wait in progress, if it is long enough to suggest a hang */
};

/* A lock, or another class of wait. */
struct side_lock {
    const char *name;
    enum lock_kind kind;
    struct place place;
    struct users sites; /* the functions that take or release it */
    struct users paths; /* their whole stacks */
    /* Runs may put it in different groups. Each votes with its wait, and gives its reason. */
    double votes[GROUP_COUNT];
    const char *reasons[GROUP_COUNT];
    struct measure *runs;
};

struct side_run {
    const struct profile *profile;
    double seconds; /* 0 if unknown */
    double work, latency;
    uint32_t *lock_of;   /* by the profile's lock: the side's, or NO_LOCK */
    double *blame_scale; /* by the profile's lock: fits its blame to the wait that is in scope */
    struct timeline *timeline;
    struct place *stacks; /* by the profile's stack */
};

struct side {
    struct scope scope;
    unsigned run_count;
    struct side_run *runs;
    GArray *locks;          /* struct side_lock, of every group */
    struct side_lock whole; /* the sum of one group */
    GHashTable *sites;      /* the loose hash of each function that takes or releases a lock */
};

void side_init(struct side *side, const struct diff_run *runs, unsigned run_count,
               struct scope scope);
void side_clear(struct side *side);

/* Makes `whole` the sum of the locks for which `members`, by index, is true. */
void side_sum_whole(struct side *side, const bool *members);

#define side_lock_at(side, i) (&g_array_index((side)->locks, struct side_lock, i))

#endif
