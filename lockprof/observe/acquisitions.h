/*
 * Where a thread took a lock that it holds. No lock records that, so it is read from the code: a
 * function on the stack has called a lock function, and no unlock function since.
 */
#ifndef LOCKPROF_OBSERVE_ACQUISITIONS_H
#define LOCKPROF_OBSERVE_ACQUISITIONS_H

#include "lockprof/observe/seen_stack.h"

struct taking {
    const struct call_site *call; /* NULL if the code shows none */
    bool names_the_lock;          /* otherwise it is the innermost that names no other */
};

/* `global` has no file for a lock on the heap. */
struct taking find_acquisition(struct address_space *space, const struct seen_stack *stack,
                               struct location global, enum lock_mode mode);

enum {
    MOST_GLOBALS = 8
};

/*
 * The addresses that the caller of the C library last took in its code; 0 fills the rest. Returns
 * the one that it took just before the call, or 0.
 */
uint64_t globals_before_call(struct address_space *space, const struct seen_stack *stack,
                             uint64_t addresses[MOST_GLOBALS]);

#endif
