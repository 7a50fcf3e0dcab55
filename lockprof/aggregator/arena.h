/*
 * Memory that never moves and is freed all at once. A block is known by a reference, half the size
 * of a pointer. One thread at a time may allocate; any may follow a reference that it was given.
 */
#ifndef LOCKPROF_AGGREGATOR_ARENA_H
#define LOCKPROF_AGGREGATOR_ARENA_H

#include <stddef.h>
#include <stdint.h>

/* Counts 8-byte words, so an arena holds up to 32 GiB. 0 is no block. */
typedef uint32_t arena_ref;

enum {
    ARENA_CHUNKS = 32
};

/* Zeroed when empty. */
struct arena {
    uint64_t *chunks[ARENA_CHUNKS]; /* chunk n has the references from 2^n up to 2^(n+1) */
    uint64_t next;
};

/* Aligned to 8 bytes and not zeroed; 0 if memory is short. `size` is not 0. */
arena_ref arena_allocate(struct arena *arena, size_t size);
void arena_clear(struct arena *arena);

static inline void *arena_at(const struct arena *arena, arena_ref ref)
{
    unsigned chunk = 31 ^ (unsigned)__builtin_clz(ref);
    return &arena->chunks[chunk][ref ^ (UINT32_C(1) << chunk)];
}

#endif
