/*
 * Walks the calling thread's stack by .eh_frame. It takes no lock, allocates nothing, leaves errno
 * alone and never faults. Any number of threads and signal handlers may call it at once.
 *
 * System calls: unwind_init makes prlimit64 and rt_sigprocmask. A walk on the thread's own stack
 * makes none. Elsewhere (a coroutine, an alternate signal stack) it tests each page with an
 * rt_sigprocmask that is invalid on purpose and changes nothing.
 */
#ifndef SHIM_UNWIND_UNWIND_H
#define SHIM_UNWIND_UNWIND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What one thread has learnt of its stack's bounds. Zeroed before first use; at most 64 bytes. */
struct unwind_thread {
    uintptr_t floor; /* a stack pointer from here up to `high` is on the thread's own stack */
    uintptr_t low;   /* the deepest seen there, and so the lowest address known to be readable */
    uintptr_t high;
};

/* Call once before the first walk, while system calls are still safe. */
void unwind_init(void);

/*
 * Stores return addresses, leaf first, from this function's caller outwards, and returns how many.
 * A frame interrupted by a signal is stored as its address plus one, so that every address less
 * one lies in its instruction. `truncated` is set if the walk ended before the root.
 * If there is room, the next entry is the address in no module at which it ended, or else 0. That
 * may be generated code, or no address at all.
 */
size_t unwind_stack(struct unwind_thread *thread, uintptr_t *frames, size_t capacity,
                    bool *truncated);

/* Drops cached rules. Call it after a library may have been unloaded. */
void unwind_forget(void);

#endif
