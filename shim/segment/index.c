#include "shim/segment/index.h"

#define BUCKETS 16384
#define CACHE_ENTRIES 4096

/* An entry that is freed and used again leads a search astray, perhaps in a circle. */
#define LONGEST_SEARCH 64

/* Where each table's entries begin. Entry 0 is of a reserved record, and ends a chain. */
enum {
    FIRST_MODULE = 0,
    FIRST_LABELS = FIRST_MODULE + SEGMENT_MODULES,
    FIRST_STACK = FIRST_LABELS + SEGMENT_LABELS,
    FIRST_LOCK = FIRST_STACK + SEGMENT_STACKS,
    FIRST_THREAD = FIRST_LOCK + SEGMENT_LOCKS,
    FIRST_ROW = FIRST_THREAD + SEGMENT_THREADS,
    ENTRIES = FIRST_ROW + SEGMENT_ROWS
};

_Static_assert(ENTRIES <= UINT16_MAX, "chains are made of 16-bit links");

struct index {
    uint16_t buckets[BUCKETS]; /* each publishes the entries that it leads to */
    uint64_t cache[CACHE_ENTRIES];
    struct entry entries[ENTRIES];
};

static ROOM_FOR(room, struct index);
#define own ((struct index *)room.start)

static const uint16_t first_entries[TABLE_COUNT] = {
    [TABLE_MODULES] = FIRST_MODULE, [TABLE_LABELS] = FIRST_LABELS,  [TABLE_STACKS] = FIRST_STACK,
    [TABLE_LOCKS] = FIRST_LOCK,     [TABLE_THREADS] = FIRST_THREAD, [TABLE_ROWS] = FIRST_ROW,
};

struct entry *index_entry(enum segment_table table, uint32_t index)
{
    return &own->entries[first_entries[table] + index];
}

static uint32_t record_of(uint32_t entry)
{
    static const uint16_t firsts[] = {FIRST_ROW,   FIRST_THREAD, FIRST_LOCK,
                                      FIRST_STACK, FIRST_LABELS, FIRST_MODULE};
    const uint16_t *first = firsts;
    while (entry < *first)
        first++;
    return entry - *first;
}

static uint32_t find_entry(uint64_t key)
{
    const struct index *index = own;
    uint32_t at = load_published(index->buckets[key % BUCKETS]);
    for (int steps = 0; at && steps < LONGEST_SEARCH; steps++) {
        if (load_relaxed(index->entries[at].key) == key)
            return at;
        at = load_published(index->entries[at].next);
    }
    return 0;
}

uint32_t index_find(uint64_t key)
{
    return record_of(find_entry(key));
}

static void link_entry(struct entry *entry)
{
    uint16_t *bucket = &own->buckets[entry->key % BUCKETS], next = load_relaxed(*bucket);
    store_relaxed(entry->state, ENTRY_NEW);
    do
        store_relaxed(entry->next, next);
    while (!__atomic_compare_exchange_n(bucket, &next, (uint16_t)(entry - own->entries), true,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED));
    publish(entry->state, ENTRY_LISTED);
}

/* Other threads only ever add at the head of a chain. */
static void unlink_entry(const struct entry *entry)
{
    uint16_t id = (uint16_t)(entry - own->entries), at = id;
    if (__atomic_compare_exchange_n(&own->buckets[entry->key % BUCKETS], &at, entry->next, false,
                                    __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        return;
    while (at && own->entries[at].next != id)
        at = own->entries[at].next;
    if (at)
        publish(own->entries[at].next, entry->next);
}

void index_add(enum segment_table table, uint64_t key, uint32_t index)
{
    struct entry *entry = index_entry(table, index);
    store_relaxed(entry->key, key);
    store_relaxed(entry->made_in_epoch,
                  table == TABLE_ROWS ? load_relaxed(process->age_s) : index_epoch());
    entry->cooled = 0;
    link_entry(entry);
}

static bool change_state(struct entry *entry, uint8_t from, uint8_t to)
{
    return __atomic_compare_exchange_n(&entry->state, &from, to, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
}

bool index_keep(enum segment_table table, uint32_t index, uint32_t epoch)
{
    if (index < table_reserved(table))
        return true;
    struct entry *entry = index_entry(table, index);
    if (load_relaxed(entry->state) == ENTRY_CONDEMNED)
        change_state(entry, ENTRY_CONDEMNED, ENTRY_WANTED);
    return load_published(entry->state) != ENTRY_FREE &&
           load_relaxed(entry->made_in_epoch) <= epoch;
}

void index_pin(uint32_t row)
{
    __atomic_fetch_add(&index_entry(TABLE_ROWS, row)->pins, 1, __ATOMIC_SEQ_CST);
}

void index_unpin(uint32_t row)
{
    __atomic_fetch_sub(&index_entry(TABLE_ROWS, row)->pins, 1, __ATOMIC_RELEASE);
}

/* This pins and then reads the state; index_condemn does the reverse. So one sees the other. */
uint32_t index_find_and_pin(uint64_t key)
{
    uint32_t found = find_entry(key);
    if (found < FIRST_ROW)
        return 0;
    struct entry *entry = &own->entries[found];
    index_pin(found - FIRST_ROW);
    uint8_t state = __atomic_load_n(&entry->state, __ATOMIC_SEQ_CST);
    if ((state == ENTRY_LISTED || state == ENTRY_NEW) && load_relaxed(entry->key) == key) {
        store_relaxed(entry->used_s, load_relaxed(process->age_s));
        return found - FIRST_ROW;
    }
    index_unpin(found - FIRST_ROW);
    return 0;
}

bool index_condemn(enum segment_table table, uint32_t index)
{
    struct entry *entry = index_entry(table, index);
    if (!change_state(entry, ENTRY_LISTED, ENTRY_CONDEMNED))
        return false;
    if (__atomic_load_n(&entry->pins, __ATOMIC_SEQ_CST) > 0) {
        publish(entry->state, ENTRY_LISTED);
        return false;
    }
    unlink_entry(entry);
    return true;
}

bool index_settle(enum segment_table table, uint32_t index, bool is_referred_to)
{
    struct entry *entry = index_entry(table, index);
    if (load_relaxed(entry->state) < ENTRY_CONDEMNED)
        return false;
    if (!is_referred_to && change_state(entry, ENTRY_CONDEMNED, ENTRY_FREE))
        return true;
    link_entry(entry);
    return false;
}

static uint64_t salted(uint64_t key)
{
    return hash_add(key, (uint64_t)index_epoch() << 32 | load_relaxed(shim.unloads));
}

uint16_t cache_find(uint64_t key)
{
    key = salted(key);
    uint64_t entry = load_relaxed(own->cache[key % CACHE_ENTRIES]);
    return entry >> 16 == key >> 16 ? (uint16_t)entry : 0;
}

void cache_remember(uint64_t key, uint16_t index)
{
    key = salted(key);
    store_relaxed(own->cache[key % CACHE_ENTRIES], key >> 16 << 16 | index);
}
