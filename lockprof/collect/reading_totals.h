/* Fits the deltas of a lock's rows in one read to what is known of the lock as a whole. */
#ifndef LOCKPROF_COLLECT_READING_TOTALS_H
#define LOCKPROF_COLLECT_READING_TOTALS_H

#include "lockprof/collect/reading.h"

/* For every lock: its waits to their counted totals, and its holds to what is possible. */
void reading_fit_rows(struct reading *reading);

/* After that, for a lock whose rows are now its charges: their sum to its wait. */
void reading_fit_blame(struct lock_delta *delta);

#endif
