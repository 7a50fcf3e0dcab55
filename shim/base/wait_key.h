/* Says what is waited for: a lock, or a queue of sleepers. It is a number, and never read through.
 */
#ifndef SHIM_BASE_WAIT_KEY_H
#define SHIM_BASE_WAIT_KEY_H

#include "shim/base/support.h"

typedef uintptr_t wait_key; /* 0 for nothing */

/* A lock's key is its address. No address in a process has both these bits, whatever its tag. */
#define QUEUE_BITS ((wait_key)1 << 63 | (wait_key)1 << 55)
#define QUEUE_OF_CODE 1

always_inline wait_key key_of_lock(const void *lock)
{
    return (uintptr_t)lock;
}

/* NULL for a queue. */
always_inline const void *lock_of_key(wait_key key)
{
    return (key & QUEUE_BITS) == QUEUE_BITS ? NULL : (const void *)key;
}

static inline wait_key queue_of_word(const void *word)
{
    return ((uintptr_t)word & ~(uintptr_t)QUEUE_OF_CODE) | QUEUE_BITS;
}

static inline wait_key queue_of_code(uint32_t stack_hash)
{
    return (uintptr_t)stack_hash << 2 | QUEUE_OF_CODE | QUEUE_BITS;
}

/* NULL for the queue of some code. */
static inline const void *word_of_queue(wait_key queue)
{
    return queue & QUEUE_OF_CODE ? NULL : (const void *)(queue & ~QUEUE_BITS);
}

#endif
