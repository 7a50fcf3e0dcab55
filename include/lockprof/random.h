/* The random source that the samplers draw from. The caller owns it and passes it in. */
#ifndef LOCKPROF_RANDOM_H
#define LOCKPROF_RANDOM_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One thread at a time may use a source. */
struct lockprof_random {
    /* Returns 64 uniform bits. NULL selects the built-in generator, SplitMix64. */
    uint64_t (*next)(struct lockprof_random *self);
    uint64_t state; /* the seed; a custom generator may use it as it likes */
};

/* Uniform in (0, 1), never either end. */
double lockprof_random_uniform(struct lockprof_random *random);

/* Exponential with mean 1. */
double lockprof_random_exponential(struct lockprof_random *random);

/* The number of trials up to and including the first success, each with this probability. */
uint64_t lockprof_random_gap(struct lockprof_random *random, double probability);

#ifdef __cplusplus
}
#endif

#endif
