#include "lockprof/aggregator/arena.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    ALIGNMENT = 8,
    FIRST_CHUNK_BYTES = 4 << 10,
    LARGEST_CHUNK_BYTES = 1 << 20,
};

struct arena_chunk {
    struct arena_chunk *older;
    char bytes[];
};

void *arena_allocate(struct arena *arena, size_t size)
{
    size = roundup(size, ALIGNMENT);
    if (size > arena->capacity_bytes - arena->used_bytes) {
        size_t capacity = MAX(2 * arena->capacity_bytes, FIRST_CHUNK_BYTES);
        capacity = MAX(MIN(capacity, LARGEST_CHUNK_BYTES), size);
        struct arena_chunk *chunk = malloc(sizeof *chunk + capacity);
        if (!chunk)
            return NULL;
        chunk->older = arena->newest;
        *arena = (struct arena){.newest = chunk, .capacity_bytes = capacity};
    }
    void *memory = arena->newest->bytes + arena->used_bytes;
    arena->used_bytes += size;
    return memory;
}

void arena_clear(struct arena *arena)
{
    for (struct arena_chunk *chunk = arena->newest, *older; chunk; chunk = older) {
        older = chunk->older;
        free(chunk);
    }
    *arena = (struct arena){0};
}
