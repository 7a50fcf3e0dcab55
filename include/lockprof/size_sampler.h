/*
 * Samples events by their size, such as allocations by their bytes. Points fall on the running
 * total at exponential gaps, and an event that covers a point is captured, so no pattern of sizes
 * can hide from it. One thread at a time may use a sampler.
 */
#ifndef LOCKPROF_SIZE_SAMPLER_H
#define LOCKPROF_SIZE_SAMPLER_H

#include <lockprof/random.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lockprof_size_sampler {
    double mean_gap;  /* in the unit of the sizes */
    double remaining; /* until the next point */
};

/*
 * Starts a sampler, or changes its mean gap at any time without bias. Returns 0, or -EINVAL and
 * changes nothing if the gap is not positive and finite.
 */
int lockprof_size_sampler_start(struct lockprof_size_sampler *sampler, double mean_gap,
                                struct lockprof_random *random);

/*
 * The event's weight if it is to be captured, 1 / (1 - exp(-size / mean_gap)), else 0. It stands
 * for that many events of its size. An event whose size is not positive is never captured.
 */
double lockprof_size_sampler_weigh(struct lockprof_size_sampler *sampler, double size,
                                   struct lockprof_random *random);

#ifdef __cplusplus
}
#endif

#endif
