/* What to compare, and how. */
#ifndef LOCKPROF_DIFF_REQUEST_H
#define LOCKPROF_DIFF_REQUEST_H

#include "lockprof/diff/result.h"

enum {
    DEFAULT_MIN_CHANGE_PCT = 10,
    DEFAULT_NOISE_PCT = 15,
};

struct diff_run {
    const char *name;
    const struct profile *profile;
    double work;    /* units of work done, for PER_WORK */
    double latency; /* in any one unit; 0 if unknown */
};

static inline bool diff_work_is_valid(double work)
{
    return work >= 1e-9 && work <= 1e30;
}

/* What is taken for a change. */
struct diff_method {
    double min_change_pct; /* smaller changes of a lock are `unchanged` */
    double noise_pct;      /* the standard deviation assumed between identical runs */
    bool noise_is_least;   /* runs that agree better do not overrule it */
    bool paired;           /* the nth runs of the two sides were made one right after the other */
    double false_alarm_rate;
};

#define DIFF_DEFAULT_METHOD                                         \
    ((struct diff_method){.min_change_pct = DEFAULT_MIN_CHANGE_PCT, \
                          .noise_pct = DEFAULT_NOISE_PCT,           \
                          .false_alarm_rate = 0.05})

struct diff_request {
    const struct diff_run *runs[SIDE_COUNT];
    unsigned run_count[SIDE_COUNT];
    enum diff_per per;
    struct diff_method method;
    bool is_filtered;
    bool is_under_load; /* so throughput is what is asked for */
};

#endif
