/*
 * The bulk of a batch's row: its sums by site and its histograms. Their integers are cut into
 * narrow parts, which gzip packs tighter and the server reads faster than mostly empty 64-bit
 * words. The server sums each part by itself, and a query joins the sums.
 */
#ifndef LOCKPROF_FLEET_BATCH_SUMS_H
#define LOCKPROF_FLEET_BATCH_SUMS_H

#include "lockprof/fleet/names.h"

enum {
    /* The first metrics have columns of their own. The rest share arrays, where a site has any. */
    COMMON_METRICS = METRIC_ACQUISITIONS + 1,
    RARE_METRICS = METRIC_COUNT - COMMON_METRICS,
    HALF_BITS = 32,
};

/* Appends the columns sums, variances, rare and histograms. */
void batch_sums_put(GByteArray *out, struct batch_names *names);

#endif
