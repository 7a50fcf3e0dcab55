/* Which code is to blame for the wait on one class. */
#ifndef LOCKPROF_ANALYSIS_CULPRIT_H
#define LOCKPROF_ANALYSIS_CULPRIT_H

#include "lockprof/profile/summary.h"

/* What most of the blame went to. */
enum blamed {
    BLAMED_SEVERAL, /* or nothing */
    BLAMED_CULPRIT,
    BLAMED_WAKE_UP, /* the lock was free, and its next thread not yet running */
    BLAMED_UNKNOWN_HOLDER,
    BLAMED_FILTERED_OUT,
};

struct culprit {
    enum blamed mostly;
    const struct profile_frame *site;   /* the most blamed code; NULL if none is worth a visit */
    const struct profile_frame *caller; /* as from usual_program_caller */
    double share;
};

/* Such a wait is too unsure to be explained. */
bool wait_is_a_guess(const struct group *lock);

struct culprit culprit_of(const struct summary *summary, const struct group *lock);

/* Its function, or else a marker such as NAME_WAKE_UP, or "". */
const char *culprit_name(struct culprit culprit);

/* For a site in a library: the function of the program itself that leads to it most. */
struct program_caller {
    const struct profile_frame *frame; /* NULL if there is none */
    double share;
};

/* `stacks` are groups by stack, ranked by `metric`. */
struct program_caller heaviest_program_caller(const struct profile *profile, const GArray *stacks,
                                              enum metric metric, const char *site);

/* That function if most of a site's `metric` on a lock comes through it; else NULL. */
const struct profile_frame *usual_program_caller(const struct summary *summary, uint32_t lock,
                                                 enum metric metric,
                                                 const struct profile_frame *site);

#endif
