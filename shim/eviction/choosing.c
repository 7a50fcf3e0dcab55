/*
 * Decides what stays. A pressed table keeps about half of its records: first those of the heaviest
 * rows, and then as many of the hottest. Other tables keep all.
 */
#include "shim/eviction/round.h"

#include "shim/identity/classes.h"

#include <string.h>

bool find_pressed_tables(void)
{
    this_round->pressed = 0;
    for (enum segment_table table = 0; table < TABLE_COUNT; table++) {
        struct table_use use = table_use(table);
        if (table_is_evicted_from(table) && use.used > table_reserved(table) &&
            use.used * 16 > use.limit * 11)
            this_round->pressed |= 1U << table;
    }
    return this_round->pressed != 0;
}

/* Each lock keeps a few bare rows, so too many of those can only go with their locks. */
static bool has_too_many_bare_rows(void)
{
    return is_pressed(TABLE_ROWS) && this_round->bare_rows > table_use(TABLE_ROWS).limit / 4;
}

/* A name is given once, and could not be found again. */
bool keep_named_lock(uint32_t at)
{
    if (has_too_many_bare_rows())
        this_round->pressed |= 1U << TABLE_LOCKS;
    if (!is_pressed(TABLE_LOCKS) || at >= class_map_places() ||
        this_round->spent[TABLE_LOCKS] >= table_use(TABLE_LOCKS).limit / 2)
        return false;
    uint16_t class = class_map_class_in(at);
    if (is_record(TABLE_LOCKS, class) && shim.segment->locks[class].origin == ORIGIN_NAMED)
        keep(TABLE_LOCKS, class);
    return true;
}

bool keep_unpressed_lock(uint32_t at)
{
    if (is_pressed(TABLE_LOCKS) || at >= table_extent(TABLE_LOCKS))
        return false;
    keep(TABLE_LOCKS, at);
    return true;
}

/* What is in use has been kept already, and always leaves some room to choose. */
static void share_out_room(struct round *round)
{
    for (enum segment_table table = 0; table < TABLE_COUNT; table++) {
        struct table_use use = table_use(table);
        uint32_t size = table == TABLE_LOCKS && has_too_many_bare_rows() ? use.used : use.limit;
        uint32_t spent = round->spent[table];
        uint32_t room = spent < size * 3 / 8 ? size / 2 - spent : size / 8;
        round->allowed[table] = spent + room / 2;
        round->second_half[table] = room - room / 2;
    }
    memset(round->planned_heirs, 0, sizeof round->planned_heirs);
}

/* The next row of a ranking, or 0 at the end of a rank. The cursor counts the ranks. */
static uint32_t next_row(enum ranking ranking, uint32_t at)
{
    uint16_t *first = &this_round->first_of_rank[ranking][RANKS - 1 - at];
    uint32_t row = *first;
    if (row) {
        /* Rows come in no order, and few are in the cache. */
        const uint16_t *next = this_round->next_row[ranking];
        __builtin_prefetch(&shim.segment->rows[next[next[next[next[row]]]]]);
        *first = next[row];
        this_round->cursor = at;
    }
    return row;
}

static void keep_if_it_fits(enum segment_table table, uint32_t index)
{
    if (fits(table, index))
        keep(table, index);
}

static bool keep_lock(uint16_t lock)
{
    if (!fits(TABLE_LOCKS, lock))
        return false;
    keep(TABLE_LOCKS, lock);
    const struct class *class = class_at(lock);
    keep_if_it_fits(TABLE_HISTOGRAMS, load_relaxed(class->wait_histogram));
    keep_if_it_fits(TABLE_HISTOGRAMS, load_relaxed(class->hold_histogram));
    keep_if_it_fits(TABLE_SERIES, load_relaxed(class->series));
    return true;
}

/* Whole rows leave a quarter of the room to those that keep only their stacks. */
static bool has_room_for_row(bool is_whole)
{
    uint32_t allowed = this_round->allowed[TABLE_ROWS];
    return !is_pressed(TABLE_ROWS) ||
           this_round->spent[TABLE_ROWS] < (is_whole ? allowed - allowed / 4 : allowed);
}

static bool keep_whole(const struct segment_row *row)
{
    if (!is_bare(row) && !(has_room_for_row(true) && fits(TABLE_STACKS, row->stack) &&
                           fits(TABLE_THREADS, row->thread) && fits(TABLE_LABELS, row->labels)))
        return false;
    keep(TABLE_STACKS, row->stack);
    keep(TABLE_THREADS, row->thread);
    keep(TABLE_LABELS, row->labels);
    this_round->spent[TABLE_ROWS]++;
    return true;
}

/* Many rows may go to one heir, which takes room only once. */
static bool keep_stack(const struct segment_row *row)
{
    if (!row->stack || !fits(TABLE_STACKS, row->stack))
        return false;
    uint64_t labels = fits(TABLE_LABELS, row->labels) ? row->labels : 1;
    uint64_t heir = hash_add(row->acquired_at, (uint64_t)row->lock << 48 | labels << 32 |
                                                   (uint64_t)row->stack << 16 | row->role);
    uint8_t *bits = &this_round->planned_heirs[heir / 8 % SEGMENT_ROWS], bit = 1 << heir % 8;
    if (!(*bits & bit)) {
        if (!has_room_for_row(false))
            return false;
        this_round->spent[TABLE_ROWS]++;
        *bits |= bit;
    }
    keep(TABLE_STACKS, row->stack);
    keep_if_it_fits(TABLE_LABELS, row->labels);
    return true;
}

static void choose(uint32_t index)
{
    uint8_t *fate = &this_round->fates[index];
    const struct segment_row *row = &shim.segment->rows[index];
    if (!index || !keep_lock(row->lock) || *fate == FATE_STAYS)
        return;
    if (keep_whole(row))
        *fate = FATE_STAYS;
    else if (*fate == FATE_KEEPS_STACK || keep_stack(row))
        *fate = FATE_KEEPS_STACK;
    else
        *fate = FATE_KEEPS_LOCK;
}

bool choose_heavy_row(uint32_t at)
{
    struct round *round = this_round;
    if (at == 0 && !round->second_half[TABLE_ROWS])
        share_out_room(round);
    if (at < RANKS) {
        choose(next_row(BY_WEIGHT, at));
        return true;
    }
    for (enum segment_table table = 0; table < TABLE_COUNT; table++)
        round->allowed[table] += round->second_half[table];
    round->second_half[TABLE_ROWS] = 0;
    return false;
}

bool choose_hot_row(uint32_t at)
{
    if (at < RANKS)
        choose(next_row(BY_HEAT, at));
    return at < RANKS;
}
