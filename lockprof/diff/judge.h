/* The verdict on each lock. */
#ifndef LOCKPROF_DIFF_JUDGE_H
#define LOCKPROF_DIFF_JUDGE_H

#include "lockprof/diff/comparison.h"

/* Fills in the results, but for their stacks; for the group of locks, the diff's total too. */
void judge_locks(struct comparison *comparison);

#endif
