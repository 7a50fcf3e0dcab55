/*
 * Many locks yield the CPU a few times before they sleep. On a busy machine that takes
 * milliseconds, so a sleep is taken to begin with the yields that lead straight to it.
 */
#ifndef SHIM_SLEEPS_YIELDS_H
#define SHIM_SLEEPS_YIELDS_H

#include <stdint.h>

/* Around the real sched_yield. */
void yield_begin(void);
void yield_end(void);

/* For a sleep that begins now: when the yields before it began, or 0 if there were none. */
uint64_t yields_take_start_ns(void);

#endif
