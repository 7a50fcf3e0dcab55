/*
 * Open addressing, replaced whole under RCU when it grows. Nothing is ever deleted, so a lookup is
 * one probe where liburcu's own table follows a list, and growth cannot lag behind the writers.
 */
#include "lockprof/aggregator/interner.h"

#include "lockprof/aggregator/reclaim.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    FIRST_CAPACITY = 256
};

struct slot {
    void *_Atomic entry; /* stored last, with release: publishes the slot and the entry */
    uint32_t hash;
    uint32_t key_size;
};

struct interner_table {
    struct rcu_head head;
    size_t capacity; /* a power of two, and at least twice the count */
    struct slot slots[];
};

void interner_init(struct interner *interner)
{
    *interner = (struct interner){.adding = PTHREAD_MUTEX_INITIALIZER};
}

void interner_clear(struct interner *interner)
{
    free(interner->table);
    arena_clear(&interner->entries);
    pthread_mutex_destroy(&interner->adding);
}

static inline void *probe(const struct interner *interner, uint32_t hash, const void *key,
                          size_t key_size)
{
    /* Both loads pair with the release stores in grow and place. */
    struct interner_table *table = atomic_load_explicit(&interner->table, memory_order_acquire);
    if (!table)
        return NULL;
    for (size_t i = hash;; i++) {
        const struct slot *slot = &table->slots[i & (table->capacity - 1)];
        void *entry = atomic_load_explicit(&slot->entry, memory_order_acquire);
        if (!entry ||
            (slot->hash == hash && slot->key_size == key_size && memcmp(entry, key, key_size) == 0))
            return entry;
    }
}

static void place(struct interner_table *table, void *entry, uint32_t hash, uint32_t key_size)
{
    for (size_t i = hash;; i++) {
        struct slot *slot = &table->slots[i & (table->capacity - 1)];
        if (!slot->entry) {
            slot->hash = hash;
            slot->key_size = key_size;
            atomic_store_explicit(&slot->entry, entry, memory_order_release);
            return;
        }
    }
}

static struct interner_table *grow(struct interner *interner, struct interner_table *old)
{
    size_t capacity = old ? 2 * old->capacity : FIRST_CAPACITY;
    size_t size = sizeof *old + capacity * sizeof old->slots[0];
    struct interner_table *table = malloc(size);
    if (!table)
        return NULL;
    /* Not calloc: a fresh page that is read before it is written faults twice. */
    explicit_bzero(table, size);
    table->capacity = capacity;
    for (size_t i = 0; old && i < old->capacity; i++)
        if (old->slots[i].entry)
            place(table, old->slots[i].entry, old->slots[i].hash, old->slots[i].key_size);
    atomic_store_explicit(&interner->table, table, memory_order_release);
    if (old)
        reclaim_retire(&old->head);
    return table;
}

static void *add(struct interner *interner, uint32_t hash, const void *key, size_t key_size,
                 const void *value, size_t value_size)
{
    struct interner_table *table = interner->table;
    if (!table || 2 * interner->count >= table->capacity)
        table = grow(interner, table);
    if (!table || key_size > UINT32_MAX)
        return NULL;
    char *entry = arena_allocate(&interner->entries, key_size + value_size);
    if (!entry)
        return NULL;
    memcpy(entry, key, key_size);
    if (value)
        memcpy(entry + key_size, value, value_size);
    else
        memset(entry + key_size, 0, value_size);
    place(table, entry, hash, (uint32_t)key_size);
    interner->count++;
    return entry;
}

void *interner_find(const struct interner *interner, const void *key, size_t key_size)
{
    return probe(interner, (uint32_t)XXH3_64bits(key, key_size), key, key_size);
}

void *interner_get(struct interner *interner, const void *key, size_t key_size, const void *value,
                   size_t value_size)
{
    uint32_t hash = (uint32_t)XXH3_64bits(key, key_size);
    void *entry = probe(interner, hash, key, key_size);
    if (entry)
        return entry;
    pthread_mutex_lock(&interner->adding);
    entry = probe(interner, hash, key, key_size);
    if (!entry)
        entry = add(interner, hash, key, key_size, value, value_size);
    pthread_mutex_unlock(&interner->adding);
    return entry;
}
