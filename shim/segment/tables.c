#include "shim/segment/tables.h"

#include "shim/base/kernel_calls.h"
#include "shim/segment/pages.h"

#include <errno.h>

#define FREE_WORDS (SEGMENT_ROWS / 64)

struct table {
    uint32_t extent;
    uint32_t freed; /* records below the extent that are free again */
    uint32_t limit; /* the capacity, or less while the file may not grow */
    uint32_t base;  /* records in use after the last eviction */
    uint32_t next_word;
};

struct tables {
    struct table tables[TABLE_COUNT];
    uint8_t pressure;
    uint64_t free_bits[TABLE_COUNT][FREE_WORDS]; /* each publishes a cleared record, or block */
};

_Static_assert(SEGMENT_FRAMES / FRAME_BLOCK <= SEGMENT_ROWS, "each block needs a bit");

static ROOM_FOR(room, struct tables);
#define state ((struct tables *)room.start)

static uint32_t unit_of(enum segment_table id)
{
    return id == TABLE_FRAMES ? FRAME_BLOCK : 1;
}

static void freeze(enum segment_table id)
{
    store_relaxed(state->tables[id].limit, pages_secure_count(id));
}

int tables_open(int file)
{
    int status = pages_open(file);
    if (status < 0)
        return status;
    /* Samples that find no other room go to the first rows, and to the first locks. */
    const uint32_t overflow_rows = 1 + 2 * ROW_ROLE_COUNT;
    if (!pages_secure(TABLE_LOCKS, LOCK_KIND_COUNT) || !pages_secure(TABLE_ROWS, overflow_rows))
        return -ENOSPC;
    for (enum segment_table id = 0; id < TABLE_COUNT; id++) {
        state->tables[id] = (struct table){.extent = table_reserved(id),
                                           .limit = segment_layout.tables[id].capacity};
        shim.segment->header.counts[id] = table_reserved(id);
    }
    shim.segment->header.counts[TABLE_TICKS] = SEGMENT_TICKS;
    shim.segment->layout = segment_layout;
    return 0;
}

static void publish_count(enum segment_table table, uint32_t count)
{
    uint32_t *published = &shim.segment->header.counts[table];
    uint32_t old = load_relaxed(*published);
    while (count > old && !__atomic_compare_exchange_n(published, &old, count, true,
                                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        ;
}

uint32_t table_extent(enum segment_table id)
{
    return load_published(state->tables[id].extent);
}

struct table_use table_use(enum segment_table id)
{
    uint32_t freed = load_relaxed(state->tables[id].freed);
    return (struct table_use){table_extent(id) - freed, load_relaxed(state->tables[id].limit)};
}

static void press(enum segment_table id, enum pressure pressure)
{
    if (table_is_evicted_from(id) && load_relaxed(state->pressure) < pressure)
        store_relaxed(state->pressure, pressure);
}

bool table_has_room(enum segment_table id, uint32_t count, enum fill fill)
{
    struct table_use use = table_use(id);
    uint32_t base = load_relaxed(state->tables[id].base);
    uint32_t room = use.limit > base ? use.limit - base : 0;
    bool fits = use.used + count <= base + room * fill / FILL_ALL;
    if (use.used > base && use.used + count > use.limit * 13 / 16)
        press(id, fits || fill < FILL_MOST ? PRESSURE_HIGH : PRESSURE_FULL);
    else if (!fits && fill > FILL_EIGHTH)
        press(id, PRESSURE_SOME);
    return fits;
}

static uint32_t reuse(enum segment_table id)
{
    struct table *table = &state->tables[id];
    uint32_t words = table_extent(id) / unit_of(id) / 64 + 1;
    for (uint32_t tried = 0; tried < words && load_relaxed(table->freed); tried++) {
        uint32_t word = load_relaxed(table->next_word) % words % FREE_WORDS;
        for (uint64_t *bits = &state->free_bits[id][word], free; (free = load_relaxed(*bits));) {
            uint64_t lowest = free & -free;
            if (__atomic_fetch_and(bits, ~lowest, __ATOMIC_ACQUIRE) & lowest) {
                add_relaxed(table->freed, -unit_of(id));
                uint32_t unit = word * 64 + (uint32_t)__builtin_ctzll(lowest);
                return table_reserved(id) + unit * unit_of(id);
            }
        }
        store_relaxed(table->next_word, word + 1);
    }
    return 0;
}

uint32_t table_append(enum segment_table id, uint32_t count, enum fill fill)
{
    if (!table_has_room(id, count, fill))
        return 0;
    struct table *table = &state->tables[id];
    uint32_t first = load_relaxed(table->freed) ? reuse(id) : 0;
    if (first)
        return first;
    first = load_relaxed(table->extent);
    do {
        if (first + count > load_relaxed(table->limit))
            return 0;
        if (!pages_secure(id, first + count)) {
            process_flag(SEGMENT_NO_SPACE);
            freeze(id);
            press(id, PRESSURE_SOME);
            return 0;
        }
    } while (!__atomic_compare_exchange_n(&table->extent, &first, first + count, true,
                                          __ATOMIC_RELEASE, __ATOMIC_RELAXED));
    publish_count(id, first + count);
    return first;
}

void table_release(enum segment_table id, uint32_t index)
{
    uint32_t offset = index - table_reserved(id), unit = offset / unit_of(id);
    if (index < table_reserved(id) || index >= table_extent(id) || offset % unit_of(id))
        return;
    uint64_t bit = UINT64_C(1) << unit % 64, *bits = &state->free_bits[id][unit / 64];
    if (load_relaxed(*bits) & bit)
        return;
    add_relaxed(state->tables[id].freed, unit_of(id));
    __atomic_fetch_or(bits, bit, __ATOMIC_RELEASE);
}

void tables_confine(void)
{
    for (enum segment_table id = 0; id < TABLE_COUNT; id++) {
        uint32_t capacity = segment_layout.tables[id].capacity;
        uint32_t wanted = table_extent(id) + capacity / 8;
        pages_secure(id, wanted < capacity ? wanted : capacity);
        freeze(id);
    }
}

enum pressure tables_pressure(void)
{
    return load_relaxed(state->pressure);
}

/* A table that was denied room may ask again, since the file system may have more by now. */
void tables_rebase(void)
{
    for (enum segment_table id = 0; id < TABLE_COUNT; id++) {
        store_relaxed(state->tables[id].base, table_use(id).used);
        if (kernel_calls_state() == KERNEL_CALLS_ALLOWED)
            store_relaxed(state->tables[id].limit, segment_layout.tables[id].capacity);
    }
    store_relaxed(state->pressure, PRESSURE_NONE);
}
