/* What it would be worth to be rid of a wait. */
#ifndef LOCKPROF_ANALYSIS_GAIN_H
#define LOCKPROF_ANALYSIS_GAIN_H

#include "lockprof/analysis/thresholds.h"
#include "lockprof/profile/summary.h"

struct gain {
    double factor; /* how many times as fast the waiting threads could be; NAN if it is not known */
    bool is_little;
    bool is_limited_by_cpus;
    double cpus; /* that the process may use */
};

/* One for each lock of the profile. Free the array with g_free. */
struct gain *gains_of(const struct summary *summary);

#endif
