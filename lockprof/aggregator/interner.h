/*
 * Keeps one entry for each key, which is the entry's first bytes. Entries never move or leave, so
 * their addresses and references serve as ids. Finding one takes no lock, and is inline because it
 * is most of a record's work. Make every call but init and clear inside a read section (reclaim.h).
 */
#ifndef LOCKPROF_AGGREGATOR_INTERNER_H
#define LOCKPROF_AGGREGATOR_INTERNER_H

#include "lockprof/aggregator/arena.h"
#include "lockprof/aggregator/reclaim.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

struct interner_table {
    struct rcu_head head;
    size_t mask; /* the capacity, a power of two and at least twice the count, less one */
    /* A key's hash above its record's reference, or 0. The release store publishes the record. */
    _Atomic uint64_t slots[];
};

struct interner_record {
    size_t key_size;
    char entry[];
};

struct interner {
    struct interner_table *_Atomic table; /* NULL while empty; replaced when it grows */
    struct arena records;
    pthread_mutex_t adding; /* guards the count, allocation, and all stores to the table */
    size_t count;
};

struct interner_key {
    const void *bytes;
    size_t size;
    uint32_t hash;
};

void interner_init(struct interner *interner);
void interner_clear(struct interner *interner);

/* Unless the key is there, adds the `entry_size` bytes that start with it. 0 if memory is short. */
arena_ref interner_add(struct interner *interner, struct interner_key key, size_t entry_size);

static inline struct interner_key interner_key(const void *bytes, size_t size)
{
    return (struct interner_key){bytes, size, (uint32_t)XXH3_64bits(bytes, size)};
}

static inline struct interner_record *interner_record(const struct interner *interner,
                                                      arena_ref ref)
{
    return arena_at(&interner->records, ref);
}

/* NULL for 0. */
static inline void *interner_entry(const struct interner *interner, arena_ref ref)
{
    return ref ? interner_record(interner, ref)->entry : NULL;
}

/* Pairs with the release store of a grown table. */
static inline struct interner_table *interner_table(const struct interner *interner)
{
    return atomic_load_explicit(&interner->table, memory_order_acquire);
}

/* The next record with this hash, from slot `*at` on; or 0. */
static inline arena_ref interner_probe(struct interner_table *table, uint32_t hash, size_t *at)
{
    for (;;) {
        uint64_t slot =
            atomic_load_explicit(&table->slots[(*at)++ & table->mask], memory_order_acquire);
        if (slot >> 32 == hash || !slot)
            return (arena_ref)slot;
    }
}

static inline bool interner_matches(const struct interner_record *record, struct interner_key key)
{
    return record->key_size == key.size && memcmp(record->entry, key.bytes, key.size) == 0;
}

/* 0 if the key is not there. */
static inline arena_ref interner_find(const struct interner *interner, struct interner_key key)
{
    struct interner_table *table = interner_table(interner);
    size_t at = key.hash;
    for (arena_ref ref; table && (ref = interner_probe(table, key.hash, &at));)
        if (interner_matches(interner_record(interner, ref), key))
            return ref;
    return 0;
}

/* As interner_add, but without the lock if the key is there. */
static inline arena_ref interner_get(struct interner *interner, struct interner_key key,
                                     size_t entry_size)
{
    arena_ref ref = interner_find(interner, key);
    return ref ? ref : interner_add(interner, key, entry_size);
}

#endif
