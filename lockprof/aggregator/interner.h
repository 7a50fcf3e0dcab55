/*
 * Keeps one entry for each key: the key's bytes, then a value's. Entries never move or leave, so
 * their addresses serve as ids. Finding one takes no lock. Make every lookup inside a read section
 * (reclaim.h).
 */
#ifndef LOCKPROF_AGGREGATOR_INTERNER_H
#define LOCKPROF_AGGREGATOR_INTERNER_H

#include "lockprof/aggregator/arena.h"

#include <pthread.h>

struct interner {
    struct interner_table *_Atomic table; /* NULL while empty; replaced when it grows */
    pthread_mutex_t adding;               /* guards the rest, and all stores to the table */
    struct arena entries;
    size_t count;
};

void interner_init(struct interner *interner);
void interner_clear(struct interner *interner);

/* The key's entry, or NULL. */
void *interner_find(const struct interner *interner, const void *key, size_t key_size);

/* The key's entry, added with `value` (zeros for NULL) if it is new. NULL if memory is short. */
void *interner_get(struct interner *interner, const void *key, size_t key_size, const void *value,
                   size_t value_size);

#endif
