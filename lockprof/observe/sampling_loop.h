/* Takes moments of some processes, as often as the budget allows. One thread at a time may use it.
 */
#ifndef LOCKPROF_OBSERVE_SAMPLING_LOOP_H
#define LOCKPROF_OBSERVE_SAMPLING_LOOP_H

#include "lockprof/observe/sampling.h"

#include <lockprof/interval_controller.h>

struct sampling_loop {
    struct sampling sampling;
    int32_t pid;
    bool expects_exec, follows_children;
    GQueue subjects;
    int64_t ended_at_ns; /* 0 while the first process runs */
    double cpus;
    cpu_set_t cpu_set;
    GArray *machine_times; /* at the start of the ledger */

    struct lockprof_interval_controller controller;
    double target_pct;
    bool spends_idle_cpu;
    GArray *period_times; /* the machine's, at the start of the steering period */
    double debt_ns;       /* spent beyond the target so far */
    int64_t period_start_ns, period_cost_ns;
    unsigned period_moments;
    int64_t last_moment_ns, cpu_ns, next_children_ns, next_cpus_ns;
};

/* Returns 0, or subject_open's errno. Clear the loop in either case. */
int sampling_loop_init(struct sampling_loop *loop, int32_t pid, double target_pct);
void sampling_loop_clear(struct sampling_loop *loop);

/* Takes one moment, and returns the time until the next. */
int64_t sampling_loop_step(struct sampling_loop *loop, bool of_every_thread);

/* Gives away what has been gathered, and starts afresh. */
struct ledger *sampling_loop_take(struct sampling_loop *loop);

#endif
