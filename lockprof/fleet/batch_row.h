/* A batch as a row of the batches table. */
#ifndef LOCKPROF_FLEET_BATCH_ROW_H
#define LOCKPROF_FLEET_BATCH_ROW_H

#include "lockprof/fleet/names.h"

/* The places in its arrays. Stored rows hold these numbers: add new ones only at the ends. */
enum cost_place {
    COST_CPU_NS,
    COST_BUDGET_NS,
    COST_OVERHEAD_NS,
    COST_FAST_PATH_NS,
    COST_SAMPLES,
    COST_OVERFLOWED_SAMPLES,
    COST_PLACES
};

enum counter_place {
    COUNTER_SAMPLES,
    COUNTER_MEASURED_BLAME_NS,
    COUNTER_INSTANCES,
    COUNTER_INEXACT_BATCHES, /* those in which the lock had figures but no exact counters */
    COUNTER_EXACT_CONTENTIONS,
    COUNTER_EXACT_WAIT_NS,
    COUNTER_PLACES
};

enum peak_place {
    PEAK_WAIT_NS,
    PEAK_HOLD_NS,
    PEAK_PLACES
};

/* Appends the row to `out`, and the names that it needs to `names`. */
void batch_row_put(GByteArray *out, const struct batch *batch, struct names *names);

#endif
