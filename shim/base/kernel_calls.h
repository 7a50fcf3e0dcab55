/*
 * A seccomp filter may kill for any system call that the host does not make itself, and one thread
 * can install it for all. So each of the shim's own calls but futex lies between a begin and an
 * end, and a filter is installed only once those that are under way have ended.
 *
 * Any thread or signal handler may call these at any time. They nest, and leave errno alone.
 */
#ifndef SHIM_BASE_KERNEL_CALLS_H
#define SHIM_BASE_KERNEL_CALLS_H

#include "shim/base/support.h"

enum kernel_calls {
    KERNEL_CALLS_ALLOWED,
    KERNEL_CALLS_HELD_BACK, /* a filter may follow unseen; a forked child is free again */
    KERNEL_CALLS_FORBIDDEN,
};

/* False if the caller must do without. There is then no end. */
bool kernel_calls_begin(void);
void kernel_calls_end(void);

/* Only a hint, unless it is not KERNEL_CALLS_ALLOWED: that stays so in this process. */
enum kernel_calls kernel_calls_state(void);

/* Returns when no other thread is making a call, or will begin one. */
void kernel_calls_restrict(enum kernel_calls state);

/* For a child, which need not hold back because its parent did. */
void kernel_calls_resume(void);

/* The same, and forgets the calls of the parent's other threads. */
void kernel_calls_after_fork(void);

#endif
