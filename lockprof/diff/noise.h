/*
 * How far two identical runs would differ, where there are too few to show it. The scatter within a
 * run's timeline, or between runs if that is more, gives Fieller's interval for the ratio. The
 * assumed noise then widens it, for the drift between whole runs that no timeline shows.
 */
#ifndef LOCKPROF_DIFF_NOISE_H
#define LOCKPROF_DIFF_NOISE_H

#include "lockprof/diff/result.h"

/* The variance of a total over its square, and the degrees of freedom behind that figure. */
struct scatter {
    double relative_variance;
    double freedom;
};

static inline double relative_variance(struct estimate estimate)
{
    return estimate.value > 0 ? estimate.variance / (double)estimate.value / (double)estimate.value
                              : 0;
}

/* From the parts of a total over equal stretches of time. False if they are too few to tell. */
bool scatter_of_series(const double *series, unsigned count, struct scatter *scatter);

/* From the waits themselves, taken as independent. `histogram` may be empty or NULL. */
struct scatter scatter_of_waits(const struct histogram *histogram, double contentions);

/* One run's total, and what it is divided by. */
struct run_figure {
    double total;
    double divisor;
    struct scatter scatter; /* of their ratio */
};

struct rate {
    double value;
    struct scatter scatter; /* what the runs show */
    double drift_variance;  /* of the logarithm: what whole runs are assumed to differ by besides */
};

struct rate rate_of_runs(const struct run_figure *runs, unsigned count, double noise_pct);

/* The change between two rates, with an interval that misses with probability `alpha`. */
struct diff_change change_between(const struct rate rates[SIDE_COUNT], enum diff_per per,
                                  double alpha);

/* The t for which Student's distribution has `alpha` in its two tails together. */
double student_quantile(double alpha, double freedom);

#endif
