/* Figures with their variance, and sums that cannot overflow. */
#ifndef LOCKPROF_PROFILE_ESTIMATE_H
#define LOCKPROF_PROFILE_ESTIMATE_H

#include <math.h>
#include <stdint.h>

#define DEVIATIONS_FOR_95_PCT 1.959964

/* A weighted sum. Independent estimates add field by field. */
struct estimate {
    int64_t value;
    double variance;
};

/* Sums saturate rather than wrap. */
static inline int64_t add_saturating(int64_t left, int64_t right)
{
    int64_t sum;
    if (__builtin_add_overflow(left, right, &sum))
        return right > 0 ? INT64_MAX : INT64_MIN;
    return sum;
}

static inline void add_to(int64_t *sum, int64_t part)
{
    *sum = add_saturating(*sum, part);
}

/* Converts an amount that is not negative, and that may be too large for a plain cast. */
static inline int64_t saturated(double amount)
{
    return (int64_t)(amount < 0x1p62 ? amount : 0x1p62);
}

static inline void estimate_add(struct estimate *sum, struct estimate part)
{
    add_to(&sum->value, part.value);
    sum->variance += part.variance;
}

/* Half the 95% interval. */
static inline double estimate_error(struct estimate estimate)
{
    return DEVIATIONS_FOR_95_PCT * sqrt(estimate.variance);
}

#endif
