/*
 * Many locks yield the CPU a few times before they sleep. On a busy machine that takes
 * milliseconds, so a sleep is taken to begin with the yields that lead straight to it. A run of
 * them that is long, or has timed sleeps in it, is a *loop*: a wait of its own.
 */
#ifndef SHIM_SLEEPS_YIELDS_H
#define SHIM_SLEEPS_YIELDS_H

#include "shim/base/support.h"

struct yields {
    uint64_t first_ns;
    uint64_t last_ns;
    uint64_t owed_ns; /* of earlier runs, to record if the next is at the same `frame` */
    uint32_t frame;
    uint32_t count;
    bool is_loop; /* the run has become a wait of its own */
    bool is_in_sleep, has_slept, is_counted;
};

extern hidden __thread struct yields yields __attribute__((tls_model("initial-exec")));

/* Around the real sched_yield, or a sleep for a set time. */
void yield_begin(bool is_sleep);
void yield_end(uintptr_t site);

uint64_t yields_end_run(void);

/* For a sleep that begins now: when the yields before it began, or 0 if there were none. */
always_inline uint64_t yields_take_start_ns(void)
{
    return unlikely(yields.count) ? yields_end_run() : 0;
}

#endif
