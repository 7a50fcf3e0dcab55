/*
 * The Python frames of the calling thread. The interpreter is read through the kernel, since
 * another thread may free it at any time, as when it ends.
 */
#ifndef SHIM_IDENTITY_PYTHON_STACKS_H
#define SHIM_IDENTITY_PYTHON_STACKS_H

#include "shim/base/wait_key.h"
#include "shim/runtime/process.h"

extern hidden bool python_is_here; /* in a version that is known */

/* At start-up, while system calls are safe. */
void python_setup(void);

/* In own work: gives them as the segment has them, and returns their number. */
size_t python_stack(segment_address *frames, size_t most);

/*
 * The queue of a sleep that the interpreter is about to begin on this semaphore, or 0 for any
 * other. It needs no own work.
 */
wait_key python_queue(const void *semaphore, uintptr_t site);

#endif
