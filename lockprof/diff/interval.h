/* The change between the runs of two sides, and its interval. */
#ifndef LOCKPROF_DIFF_INTERVAL_H
#define LOCKPROF_DIFF_INTERVAL_H

#include "lockprof/diff/noise.h"
#include "lockprof/diff/request.h"

enum {
    LEAST_RUNS_FOR_SPREAD = 3 /* of each side, for their spread to stand by itself */
};

/*
 * Each side is an array of struct run_figure, one for each run. The interval misses with
 * probability `alpha`.
 */
struct diff_change change_of_runs(GArray *const sides[SIDE_COUNT], enum diff_per per,
                                  const struct diff_method *method, double alpha);

/* How many runs a side, in all, would probably show a change of this size to be real. */
unsigned runs_to_tell(const struct diff_change *change, unsigned runs, double alpha);

#endif
