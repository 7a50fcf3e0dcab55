/* A made-up process on a made-up clock, which drives the lock sampler the way the shim does. */
#ifndef TESTS_UNIT_SUPPORT_SIMULATION_H
#define TESTS_UNIT_SUPPORT_SIMULATION_H

#include "tests/unit/support/statistics.h"

#include <lockprof/sampler.h>

enum {
    SIMULATED_LOCKS = 48
};

enum wait_shape {
    WAITS_EXPONENTIAL,
    WAITS_PARETO, /* of index 1.3, so that the variance is infinite */
    WAITS_SPIKED, /* one in 500 is 1,000 times as long */
};

struct simulated_lock {
    double contentions_per_s;
    double acquisitions_per_s; /* uncontended */
    double wait_ns;            /* the scale of the shape */
    enum wait_shape shape;
};

struct lock_totals {
    struct sampled_total acquisitions, contentions, wait_ns;
};

/* Between calls, the caller may change the locks and the load, and configure the sampler. */
struct simulation {
    struct simulated_lock locks[SIMULATED_LOCKS];
    int lock_count;
    double load; /* multiplies every rate */
    double busy_cores;
    bool draws_lots; /* long waits are drawn independently, not in turn as in the shim */
    struct lockprof_sampler sampler;
    struct lockprof_lock_state states[SIMULATED_LOCKS];
    struct lock_totals totals[SIMULATED_LOCKS];
    double contended_cost_ns, uncontended_cost_ns; /* of sampling, since the start */

    struct lockprof_random random;
    struct lockprof_stream streams[SIMULATED_LOCKS];
    uint32_t countdowns[SIMULATED_LOCKS];
    double contentions_due[SIMULATED_LOCKS], acquisitions_due[SIMULATED_LOCKS];
    struct lockprof_usage usage; /* since the last steering */
    uint64_t now_ns;
};

/* `locks` ends with one whose wait is 0. */
void simulation_start(struct simulation *simulation, const struct simulated_lock *locks,
                      uint64_t seed);

/* Default options, but for these two. */
void simulation_configure(struct simulation *simulation, enum lockprof_policy policy,
                          double target_pct);

/* Returns the overhead over that time, in percent. */
double simulation_run(struct simulation *simulation, double duration_s);

#endif
