/* Memory that never moves and is freed all at once. One thread at a time may use an arena. */
#ifndef LOCKPROF_AGGREGATOR_ARENA_H
#define LOCKPROF_AGGREGATOR_ARENA_H

#include <stddef.h>

/* Zeroed when empty. */
struct arena {
    struct arena_chunk *newest;
    size_t capacity_bytes; /* of the newest chunk */
    size_t used_bytes;
};

/* Aligned to 8 bytes and not zeroed; NULL if memory is short. */
void *arena_allocate(struct arena *arena, size_t size);
void arena_clear(struct arena *arena);

#endif
