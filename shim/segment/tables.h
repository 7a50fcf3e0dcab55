/*
 * Room in the segment's tables. Every bound is kept here, so that nothing written into the segment
 * can steer a store. Any thread may call these at any time, but for those under "Eviction".
 */
#ifndef SHIM_SEGMENT_TABLES_H
#define SHIM_SEGMENT_TABLES_H

#include "shim/segment/index.h"

/*
 * How much of a table's room may be in use for a caller still to add to it, in 32nds. Lesser
 * data stops first. The room is what the last eviction left free.
 */
enum fill {
    FILL_EIGHTH = 4,
    FILL_HALF = 16,
    FILL_MOST = 28,
    FILL_NEARLY_ALL = 30,
    FILL_ALL_BUT_RESERVE = 31,
    FILL_ALL = 32,
};

/* Secures the pages that every segment needs. Returns 0 or a negative errno. */
int tables_open(int file);

bool table_has_room(enum segment_table table, uint32_t count, enum fill fill);

/*
 * The index of `count` records that are zero but for their generation, or 0 if there is no room.
 * In a table that is evicted from, `count` is 1, or for frames FRAME_BLOCK.
 */
uint32_t table_append(enum segment_table table, uint32_t count, enum fill fill);

/* Gives back what one table_append gave. The caller has cleared it. */
void table_release(enum segment_table table, uint32_t index);

/* How many records have ever been given out. Those may be read and written. */
uint32_t table_extent(enum segment_table table);

/* Secures some room in every table now, and asks for no more afterwards. */
void tables_confine(void);

/* Eviction */

enum pressure {
    PRESSURE_NONE,
    PRESSURE_SOME, /* a record has been refused */
    PRESSURE_HIGH, /* a table is nearly full */
    PRESSURE_FULL, /* it has refused what matters most */
};

struct table_use {
    uint32_t used;
    uint32_t limit;
};

static inline bool table_is_evicted_from(enum segment_table table)
{
    const unsigned evicted = 1 << TABLE_FRAMES | 1 << TABLE_STACKS | 1 << TABLE_LOCKS |
                             1 << TABLE_THREADS | 1 << TABLE_LABELS | 1 << TABLE_ROWS |
                             1 << TABLE_HISTOGRAMS | 1 << TABLE_SERIES;
    return evicted >> table & 1;
}

enum pressure tables_pressure(void);
struct table_use table_use(enum segment_table table);

/* After an eviction: takes what is free now as each table's room. */
void tables_rebase(void);

#endif
