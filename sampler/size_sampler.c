#include "sampler/numbers.h"

#include <lockprof/size_sampler.h>

#include <errno.h>

/* 1 - exp(-x) for x > 0, without libm, and without cancellation when x is small. */
static double chance_of_a_point(double x)
{
    if (x > 40)
        return 1;
    int halvings = 0;
    for (; x > 1.0 / 64; halvings++)
        x /= 2;
    double chance = 0;
    for (int term = 7; term > 0; term--)
        chance = x / term * (1 - chance);
    /* Twice the span has a point unless both of its halves lack one. */
    for (; halvings; halvings--)
        chance *= 2 - chance;
    return chance;
}

int lockprof_size_sampler_start(struct lockprof_size_sampler *sampler, double mean_gap,
                                struct lockprof_random *random)
{
    if (!is_positive_and_finite(mean_gap))
        return -EINVAL;
    sampler->mean_gap = mean_gap;
    sampler->remaining = mean_gap * lockprof_random_exponential(random);
    return 0;
}

double lockprof_size_sampler_weigh(struct lockprof_size_sampler *sampler, double size,
                                   struct lockprof_random *random)
{
    if (!(size > 0))
        return 0;
    sampler->remaining -= size;
    if (sampler->remaining > 0)
        return 0;
    /* Gaps have no memory, so the next one may start where this event ends. */
    sampler->remaining = sampler->mean_gap * lockprof_random_exponential(random);
    return 1 / chance_of_a_point(size / sampler->mean_gap);
}
