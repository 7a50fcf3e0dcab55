#include "lockprof/collect/segment_copy.h"

#include "lockprof/collect/segment_checks.h"

#define TIMELINE_TRIES 3

/* A host evicts for some tens of milliseconds, and then pauses for a hundred. */
#define COPY_TRIES 500
#define BETWEEN_TRIES_US 10000

#define POINTER_OFFSET(number, name, member, type) [number] = offsetof(struct segment_copy, member),

static void **records_of(struct segment_copy *copy, enum segment_table table)
{
    static const size_t offsets[TABLE_COUNT] = {SEGMENT_TABLES(POINTER_OFFSET)};
    return (void **)((char *)copy + offsets[table]);
}

static bool read_header(struct segment_copy *copy)
{
    if (!segment_file_read_header(copy->file, &copy->header))
        return false;
    segment_check_header(copy);
    return true;
}

/* A table that cannot be read is all zeros, which is safe. */
static bool read_table(struct segment_copy *copy, enum segment_table table)
{
    uint32_t count = copy->header.counts[table];
    size_t size = (size_t)count * segment_layout.tables[table].record_size;
    void **records = records_of(copy, table);
    g_aligned_free(*records);
    *records = g_aligned_alloc(1, size, 64);
    if (segment_file_read_records(copy->file, table, count, *records))
        return true;
    memset(*records, 0, size);
    copy->damaged = true;
    return false;
}

/* Waiters and exemplars are rewritten in place, so only what two reads agree on is kept. */
static bool read_waiters(struct segment_copy *copy)
{
    if (!read_table(copy, TABLE_WAITERS))
        return false;
    struct segment_waiter *first = g_steal_pointer(&copy->waiters);
    bool read = read_table(copy, TABLE_WAITERS);
    for (uint32_t i = 0; i < copy->header.counts[TABLE_WAITERS]; i++) {
        struct segment_waiter *waiter = &copy->waiters[i];
        /* A waiter goes on noting who holds the lock, and its sightings outlast the wait. */
        if (first[i].since_ns && first[i].since_ns == waiter->since_ns &&
            first[i].began_ns == waiter->began_ns && first[i].instance == waiter->instance)
            continue;
        memset(waiter, 0, offsetof(struct segment_waiter, sightings));
        waiter->tid = first[i].tid;
    }
    g_aligned_free(first);
    return read;
}

static bool read_exemplars(struct segment_copy *copy)
{
    if (!read_table(copy, TABLE_EXEMPLARS))
        return false;
    struct segment_exemplar *first = g_steal_pointer(&copy->exemplars);
    bool read = read_table(copy, TABLE_EXEMPLARS);
    for (uint32_t i = 0; i < copy->header.counts[TABLE_EXEMPLARS]; i++)
        if (first[i].sequence % 2 || memcmp(&first[i], &copy->exemplars[i], sizeof *first) != 0)
            copy->exemplars[i] = (struct segment_exemplar){0};
    g_aligned_free(first);
    return read;
}

/* One that is being written is found by the next read. */
static bool read_stalls(struct segment_copy *copy)
{
    if (!read_table(copy, TABLE_STALLS))
        return false;
    struct segment_stall *first = g_steal_pointer(&copy->stalls);
    bool read = read_table(copy, TABLE_STALLS);
    for (uint32_t i = 0; i < copy->header.counts[TABLE_STALLS]; i++)
        if (first[i].sequence % 2 || memcmp(&first[i], &copy->stalls[i], sizeof *first) != 0)
            copy->stalls[i] = (struct segment_stall){0};
    g_aligned_free(first);
    return read;
}

static bool is_unchanged(const struct segment_copy *copy, uint32_t eviction_sequence)
{
    struct segment_header header;
    return !segment_file_read_header(copy->file, &header) ||
           header.eviction_sequence == eviction_sequence;
}

static bool may_evict_soon(const struct segment_copy *copy)
{
    bool may = copy->header.eviction_sequence != 0 ||
               copy->header.flags & (SEGMENT_NO_SPACE | SEGMENT_CONFINED);
    for (int table = TABLE_FRAMES; table <= TABLE_SERIES; table++)
        may |= copy->header.counts[table] > copy->file->layout.tables[table].capacity / 2;
    return may && copy->file->version > 1;
}

/* The host was stopped or killed while it evicted a row. */
static void finish_move(struct segment_copy *copy)
{
    const struct segment_move *move = &copy->header.move;
    uint32_t rows = copy->header.counts[TABLE_ROWS];
    if (copy->header.eviction_sequence % 2 && move->from < rows && move->to < rows) {
        copy->rows[move->from] = move->left;
        copy->rows[move->to] = move->heir;
    }
}

/* What refers is read before the counts of what it refers to, so that nothing dangles. */
static bool read_changing_tables(struct segment_copy *copy)
{
    bool read = read_table(copy, TABLE_ROWS) && read_waiters(copy) && read_exemplars(copy) &&
                read_stalls(copy);
    uint32_t *counts = copy->header.counts;
    uint32_t rows = counts[TABLE_ROWS], waiters = counts[TABLE_WAITERS];
    uint32_t exemplars = counts[TABLE_EXEMPLARS], stalls = counts[TABLE_STALLS];
    if (!read || !read_header(copy) || !read_table(copy, TABLE_LOCKS) ||
        !read_table(copy, TABLE_HISTOGRAMS))
        return false;
    counts[TABLE_ROWS] = rows;
    counts[TABLE_WAITERS] = waiters;
    counts[TABLE_EXEMPLARS] = exemplars;
    counts[TABLE_STALLS] = stalls;
    return true;
}

static void read_names(struct segment_copy *copy)
{
    static const enum segment_table tables[] = {TABLE_STACKS,  TABLE_FRAMES, TABLE_MODULES,
                                                TABLE_THREADS, TABLE_LABELS, TABLE_CODES};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        read_table(copy, tables[i]);
}

struct segment_copy *segment_copy_new(const struct segment_file *file)
{
    for (int tries = 0; tries < COPY_TRIES; tries++) {
        struct segment_copy *copy = g_new0(struct segment_copy, 1);
        copy->file = file;
        bool read = read_header(copy);
        uint32_t sequence = copy->header.eviction_sequence;
        read = read && read_changing_tables(copy);
        if (read && copy->header.eviction_sequence == sequence && may_evict_soon(copy)) {
            read_names(copy);
            segment_copy_add_timeline(copy);
        }
        if (read && is_unchanged(copy, sequence)) {
            finish_move(copy);
            segment_check_changing_tables(copy);
            return copy;
        }
        segment_copy_free(copy);
        if (!read)
            break;
        g_usleep(BETWEEN_TRIES_US);
    }
    return NULL;
}

void segment_copy_free(struct segment_copy *copy)
{
    for (int table = 0; table < TABLE_COUNT; table++)
        g_aligned_free(*records_of(copy, table));
    g_free(copy);
}

static void forget_table(struct segment_copy *copy, enum segment_table table)
{
    memset(*records_of(copy, table), 0,
           (size_t)copy->header.counts[table] * segment_layout.tables[table].record_size);
}

void segment_copy_add_names(struct segment_copy *copy)
{
    if (copy->has_names)
        return;
    copy->has_names = true;
    if (!copy->stacks) {
        read_names(copy);
        /* The host filled its tables within moments. No name is better than another's. */
        if (!is_unchanged(copy, copy->header.eviction_sequence)) {
            forget_table(copy, TABLE_STACKS);
            forget_table(copy, TABLE_THREADS);
            forget_table(copy, TABLE_LABELS);
        }
    }
    segment_check_names(copy);
}

/* Returns the number of ticks, or -1 if the host was writing them. */
static int read_timeline(struct segment_copy *copy)
{
    struct segment_header before, after;
    bool steady = segment_file_read_header(copy->file, &before) &&
                  before.timeline_sequence % 2 == 0 && read_table(copy, TABLE_TICKS) &&
                  read_table(copy, TABLE_SERIES) && segment_file_read_header(copy->file, &after) &&
                  after.timeline_sequence == before.timeline_sequence &&
                  after.eviction_sequence == copy->header.eviction_sequence;
    return steady ? (int)MIN(after.tick_count, INT32_MAX) : -1;
}

void segment_copy_add_timeline(struct segment_copy *copy)
{
    if (copy->has_timeline)
        return;
    copy->has_timeline = true;
    int count = -1;
    for (int i = 0; i < TIMELINE_TRIES && count < 0; i++)
        count = read_timeline(copy);
    copy->header.tick_count = (uint32_t)MAX(count, 0);
    segment_check_timeline(copy);
}
