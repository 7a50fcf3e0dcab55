/*
 * Names the sleeps that were judged apart. Those of one name keep it while they agree. A function
 * that sleeps for callers of different groups, or for many, is a wrapper: each caller has the name.
 */
#ifndef LOCKPROF_ANALYSIS_JOINING_H
#define LOCKPROF_ANALYSIS_JOINING_H

#include "lockprof/analysis/behaviour.h"
#include "lockprof/analysis/places.h"

/* Sets each `joined_name`. A class that is too slight to be judged takes its namesakes' group. */
void joining_name_classes(struct profile *profile, const struct behaviour *behaviours,
                          const struct place *places);

#endif
