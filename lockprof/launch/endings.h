/*
 * Hears when each host of a run lets go of its segment, by an exit or an exec. Looking now and then
 * would add the time until the next look to every wait that was in progress.
 */
#ifndef LOCKPROF_LAUNCH_ENDINGS_H
#define LOCKPROF_LAUNCH_ENDINGS_H

#include <stdint.h>

struct endings;

/* NULL if the kernel has no watch to spare. The functions below take that too. */
struct endings *endings_start(const char *runtime_dir, uint64_t run_token);
void endings_stop(struct endings *endings);

/* For a host that has ended: when, by CLOCK_MONOTONIC, or 0 if that was not heard. */
int64_t endings_take_ns(struct endings *endings, uint64_t segment_id);

#endif
