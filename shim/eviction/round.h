/* What one round of eviction knows, and its stages. All of it is under process->steering_claim. */
#ifndef SHIM_EVICTION_ROUND_H
#define SHIM_EVICTION_ROUND_H

#include "shim/segment/tables.h"

/* Four ranks share each doubling of worth. */
#define RANKS 256

enum ranking {
    BY_WEIGHT, /* over the whole run */
    BY_HEAT,   /* lately */
    RANKINGS
};

enum fate {
    FATE_STAYS, /* also of a row made after the ranking */
    FATE_OPEN,
    FATE_KEEPS_STACK, /* it gives up its thread, and its labels unless they are kept */
    FATE_KEEPS_LOCK,
};

struct round {
    uint32_t stage;
    uint32_t cursor; /* within the stage */
    uint64_t stepped_ns;
    uint64_t resumes_ns;
    uint32_t ranked_s; /* when the previous round ranked the rows */
    float cooling;     /* the share of heat that is left since then */
    uint32_t bare_rows;
    uint32_t named_threads;
    uint32_t pressed;              /* a bit for each table that must shrink */
    uint32_t spent[TABLE_COUNT];   /* records kept so far, */
    uint32_t allowed[TABLE_COUNT]; /* of so many for now */
    uint32_t second_half[TABLE_COUNT];
    uint16_t first_of_rank[RANKINGS][RANKS];
    uint16_t first_of_lock[SEGMENT_LOCKS];
    uint16_t thread_heirs[SEGMENT_THREADS];
    uint16_t next_row[RANKINGS][SEGMENT_ROWS];
    uint8_t fates[SEGMENT_ROWS];
    uint8_t planned_heirs[SEGMENT_ROWS];    /* bits, by the hash of a key */
    bool is_dropped[2][SEGMENT_HISTOGRAMS]; /* histograms, and series */
    bool is_freed[SEGMENT_LOCKS];
    bool is_kept[TABLE_COUNT][SEGMENT_STACKS];
};

extern hidden struct room round_room;

#define this_round ((struct round *)round_room.start)

static inline bool is_pressed(enum segment_table table)
{
    return this_round->pressed >> table & 1;
}

/* Indexes that were read from the segment pass through this before they are followed. */
static inline bool is_record(enum segment_table table, uint32_t index)
{
    return index >= table_reserved(table) && index < table_extent(table);
}

/* Such a row holds nothing that could be given up, short of its lock. */
static inline bool is_bare(const struct segment_row *row)
{
    return !row->stack && !row->thread && !row->acquired_at && row->labels < 2;
}

/* Each stage does item `at` of its work, and returns false once there is no such item. */

/* ranking.c */
bool rank_row(uint32_t at);
float row_worth(const struct segment_row *row);

/* keeping.c */
bool is_kept(enum segment_table table, uint32_t index);
bool fits(enum segment_table table, uint32_t index);
void keep(enum segment_table table, uint32_t index);
bool keep_what_is_in_use(uint32_t at);

/* choosing.c */
bool find_pressed_tables(void);
bool keep_named_lock(uint32_t at);
bool keep_unpressed_lock(uint32_t at);
bool choose_heavy_row(uint32_t at);
bool choose_hot_row(uint32_t at);

/* folding.c */
bool fold_row(uint32_t at);
bool fold_lock(uint32_t at);
void pass_on_counters(uint32_t lock);
void tell_readers(void);

/* freeing.c */
void drop_details(uint32_t lock, bool is_all);
bool condemn_name(uint32_t at);
bool keep_names_of_row(uint32_t at);
bool settle_lock(uint32_t at);
bool forget_freed_class(uint32_t at);
bool free_record(uint32_t at);

#endif
