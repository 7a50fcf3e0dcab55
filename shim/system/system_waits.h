/* Waits for the locks that the kernel keeps for processes, and the blame for their release. */
#ifndef SHIM_SYSTEM_SYSTEM_WAITS_H
#define SHIM_SYSTEM_SYSTEM_WAITS_H

#include "shim/waits/wait.h"

struct system_wait {
    struct wait wait;
    struct board_ticket as_any;
};

/* As wait_begin_again. */
bool system_wait_begin(struct system_wait *wait, const struct call *call,
                       const struct shared_place *place, uint64_t earlier_ns);

/* `result` is 0, or the error of the real function. */
void system_wait_end(struct system_wait *wait, int result);

/* Whether any process waits for any such lock. If not, a release need not be looked at. */
bool system_lock_is_wanted(void);

struct release;

/* Call it before the real release, and then release_end. */
void system_release_begin(struct release *release, const struct shared_place *place,
                          enum lock_kind kind);

/* Copies what the host gave a system call. False if the kernel would refuse to read it. */
bool copy_from_host(void *copy, const void *address, size_t size);

#endif
