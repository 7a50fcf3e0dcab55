/* What the steps of one comparison share. diff.c runs them in the order given here. */
#ifndef LOCKPROF_DIFF_COMPARISON_H
#define LOCKPROF_DIFF_COMPARISON_H

#include "lockprof/diff/match.h"

struct comparison {
    struct diff *diff; /* its locks are in the order of `pairs` until the last step */
    struct side sides[SIDE_COUNT];
    GArray *pairs;
    enum diff_per per;
    bool timed; /* every run says how long it took */
    double min_change_pct;
    double noise_pct;
};

/* Fills in the total and the locks, but for their stacks. */
void judge_locks(struct comparison *comparison);

void match_stacks(struct comparison *comparison);

/* Ranks the locks, and gives the verdict on the whole and its headline. */
void judge_whole(struct comparison *comparison);

/* A string that lives as long as `diff`. */
const char *diff_string(struct diff *diff, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
