/* Starts the shim, and narrows what it does when the host asks for that. */
#ifndef SHIM_INTERPOSE_STARTUP_H
#define SHIM_INTERPOSE_STARTUP_H

#include "shim/base/kernel_calls.h"

/* The constructor calls this, unless another library's constructor has needed it sooner. */
void shim_start(void);

/* Makes the segment of a child that has none yet, while the runtime directory is in reach. */
void shim_make_segment_now(void);

/* The host is about to filter its system calls, or may be: the shim makes no more. */
void shim_confine(enum kernel_calls state);

/* The host is about to forbid reading the clock: profiling ends. */
void shim_stop(void);

#endif
