/*
 * Open addressing, replaced whole under RCU when it grows. Nothing is ever deleted, so a lookup is
 * one probe where liburcu's own table follows a list, and growth cannot lag behind the writers.
 */
#include "lockprof/aggregator/interner.h"

#include "lockprof/aggregator/pages.h"

#include <stdlib.h>

enum {
    FIRST_CAPACITY = 256
};

void interner_init(struct interner *interner)
{
    *interner = (struct interner){.adding = PTHREAD_MUTEX_INITIALIZER};
}

void interner_clear(struct interner *interner)
{
    free(interner->table);
    arena_clear(&interner->records);
    pthread_mutex_destroy(&interner->adding);
}

static void place(struct interner_table *table, uint64_t slot)
{
    size_t at = slot >> 32;
    while (table->slots[at & table->mask])
        at++;
    atomic_store_explicit(&table->slots[at & table->mask], slot, memory_order_release);
}

static struct interner_table *grow(struct interner *interner, struct interner_table *old)
{
    size_t capacity = old ? 2 * (old->mask + 1) : FIRST_CAPACITY;
    size_t size = sizeof *old + capacity * sizeof old->slots[0];
    struct interner_table *table = pages_allocate(size);
    if (!table)
        return NULL;
    /* Not calloc: a fresh page that is read before it is written faults twice. */
    explicit_bzero(table, size);
    table->mask = capacity - 1;
    for (size_t i = 0; old && i <= old->mask; i++)
        if (old->slots[i])
            place(table, old->slots[i]);
    atomic_store_explicit(&interner->table, table, memory_order_release);
    if (old)
        reclaim_retire(&old->head);
    return table;
}

static arena_ref add(struct interner *interner, struct interner_key key, size_t entry_size)
{
    struct interner_table *table = interner->table;
    if (!table || 2 * interner->count > table->mask)
        table = grow(interner, table);
    arena_ref ref =
        table ? arena_allocate(&interner->records, sizeof(struct interner_record) + entry_size) : 0;
    if (!ref)
        return 0;
    struct interner_record *record = interner_record(interner, ref);
    record->key_size = key.size;
    memcpy(record->entry, key.bytes, entry_size);
    place(table, (uint64_t)key.hash << 32 | ref);
    interner->count++;
    return ref;
}

arena_ref interner_add(struct interner *interner, struct interner_key key, size_t entry_size)
{
    pthread_mutex_lock(&interner->adding);
    arena_ref ref = interner_find(interner, key);
    if (!ref)
        ref = add(interner, key, entry_size);
    pthread_mutex_unlock(&interner->adding);
    return ref;
}
