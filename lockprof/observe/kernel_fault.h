/*
 * Reading /proc/PID/task/TID/syscall calls wait_task_inactive, as no other file in /proc does. On
 * some kernels that loses a thread of a throttled cgroup for good: not even SIGKILL ends it.
 */
#ifndef LOCKPROF_OBSERVE_KERNEL_FAULT_H
#define LOCKPROF_OBSERVE_KERNEL_FAULT_H

#include "shim/contract/settings.h"

/* For all observers of this process. Call it before the first starts; the default is "auto". */
void kernel_fault_configure(const struct settings *settings);

bool kernel_may_lose_threads(void);

/* `has_slices` gives away the scheduler of 6.12 in a kernel with an older number. */
bool release_may_lose_threads(const char *release, bool has_slices);

#endif
