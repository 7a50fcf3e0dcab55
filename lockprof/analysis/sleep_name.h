/* Names a class of sleeps by its code. */
#ifndef LOCKPROF_ANALYSIS_SLEEP_NAME_H
#define LOCKPROF_ANALYSIS_SLEEP_NAME_H

#include "lockprof/profile/profile.h"

/* Which of a class's frames, innermost first, make its name. */
struct sleep_naming {
    size_t first;
    size_t count;
    bool is_well_known; /* the function is name enough, wherever in it the thread sleeps */
};

/* `count` is at least 1. */
struct sleep_naming sleep_naming_of(const struct profile_frame *const *frames, size_t count,
                                    enum lock_kind kind);

#endif
