#include "lockprof/aggregator/arena.h"

#include "lockprof/aggregator/pages.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    FIRST_CHUNK = 9 /* 4 KiB */
};

arena_ref arena_allocate(struct arena *arena, size_t size)
{
    uint64_t words = (size - 1) / sizeof(uint64_t) + 1;
    for (unsigned chunk = FIRST_CHUNK; chunk < ARENA_CHUNKS; chunk++) {
        uint64_t chunk_words = UINT64_C(1) << chunk, start = MAX(arena->next, chunk_words);
        if (start + words > 2 * chunk_words)
            continue;
        if (!arena->chunks[chunk])
            arena->chunks[chunk] = pages_allocate(chunk_words * sizeof(uint64_t));
        if (!arena->chunks[chunk])
            return 0;
        arena->next = start + words;
        return (arena_ref)start;
    }
    return 0;
}

void arena_clear(struct arena *arena)
{
    for (unsigned chunk = FIRST_CHUNK; chunk < ARENA_CHUNKS; chunk++)
        free(arena->chunks[chunk]);
    *arena = (struct arena){0};
}
