/* What it means for a thread to be blocked in a system call. */
#ifndef LOCKPROF_OBSERVE_BLOCKING_CALLS_H
#define LOCKPROF_OBSERVE_BLOCKING_CALLS_H

#include "lockprof/observe/seen_stack.h"
#include "lockprof/observe/task_files.h"
#include "lockprof/profile/observation.h"

struct blocking_call {
    const char *name; /* "" if it is not known */
    enum thread_state state;
    enum thread_state state_of_holder; /* who polls while holding a lock is not idle, but in I/O */
    bool takes_descriptor;             /* as its first argument */
};

const struct blocking_call *blocking_call_of(const struct system_call *call);

/* Whether its stack is needed to tell. glibc may also pause for a lock. */
bool may_be_lock_wait(const struct system_call *call);

/* A timed call that was stopped goes on as restart_syscall. Any other is returned as it is. */
struct system_call call_before_restart(const struct system_call *call,
                                       const struct seen_stack *stack,
                                       const struct address_space *space);

/* A sleep on a word, in the terms of futex(2) whichever call made it. */
struct futex_wait {
    uint64_t word;
    uint32_t command, expected;
    bool is_private, has_deadline;
    uint64_t timeout; /* the address of its timespec, if futex(2) itself made it */
    bool is_by_wall_clock;
};

bool is_futex_wait(const struct system_call *call);

/* For a call that is one. `word` is 0 if it could not be read. */
struct futex_wait futex_wait_of(const struct system_call *call, const struct address_space *space);

/* By the monotonic clock, for a sleep that began after `since_ns`; 0 if it is not known. */
int64_t earliest_deadline_ns(const struct futex_wait *wait, const struct address_space *space,
                             int64_t since_ns);

#endif
