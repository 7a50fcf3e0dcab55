#include "lockprof/collect/segment_checks.h"

#define VARIANCE_MAX 1e38

#define END_STRING(array) ((array)[sizeof(array) - 1] = '\0')

static double within(struct segment_copy *copy, double value, double most)
{
    if (value >= 0 && value <= most)
        return value;
    copy->damaged = true;
    return 0;
}

static void check_real(struct segment_copy *copy, double *value)
{
    *value = within(copy, *value, COPY_VALUE_MAX);
}

static void check_whole(struct segment_copy *copy, uint64_t *value)
{
    if (*value > COPY_VALUE_MAX) {
        copy->damaged = true;
        *value = 0;
    }
}

static uint32_t below(struct segment_copy *copy, uint32_t value, uint32_t limit)
{
    copy->damaged |= value >= limit;
    return value < limit ? value : 0;
}

static uint16_t index_in(struct segment_copy *copy, uint32_t index, enum segment_table table)
{
    return (uint16_t)below(copy, index, copy->header.counts[table]);
}

static void check_cost(struct segment_copy *copy, struct segment_cost *cost)
{
    check_real(copy, &cost->cpu_ns);
    check_real(copy, &cost->budget_ns);
    check_real(copy, &cost->overhead_ns);
    check_real(copy, &cost->fast_path_ns);
}

void segment_check_header(struct segment_copy *copy)
{
    struct segment_header *header = &copy->header;
    for (int table = 0; table < TABLE_COUNT; table++)
        header->counts[table] =
            MAX(MIN(header->counts[table], copy->file->layout.tables[table].capacity), 1);
    header->counts[TABLE_MODULES] = MIN(header->counts[TABLE_MODULES], SEGMENT_MODULES);
    header->counts[TABLE_STACKS] = MIN(header->counts[TABLE_STACKS], UINT16_MAX + 1);
    check_whole(copy, &header->start_unix_ns);
    check_whole(copy, &header->start_monotonic_ns);
    check_whole(copy, &header->last_active_ns);
    check_whole(copy, &header->overflowed_samples);
    check_whole(copy, &header->stall_threshold_ns);
    check_real(copy, &header->multiplier);
    check_cost(copy, &header->cost);
    END_STRING(header->command);
}

static void check_estimate(struct segment_copy *copy, struct segment_estimate *estimate)
{
    check_real(copy, &estimate->value);
    estimate->variance = within(copy, estimate->variance, VARIANCE_MAX);
}

/* Rows, waiters and exemplars all say which lock, thread and stack they are about. */
#define CHECK_SUBJECT(copy, record)                                         \
    do {                                                                    \
        (record)->lock = index_in(copy, (record)->lock, TABLE_LOCKS);       \
        (record)->thread = index_in(copy, (record)->thread, TABLE_THREADS); \
        (record)->stack = index_in(copy, (record)->stack, TABLE_STACKS);    \
    } while (0)

static void check_row(struct segment_copy *copy, struct segment_row *row)
{
    if (!row->ready || below(copy, row->role, ROW_ROLE_COUNT) != row->role) {
        *row = (struct segment_row){.generation = row->generation};
        return;
    }
    CHECK_SUBJECT(copy, row);
    row->labels = index_in(copy, row->labels, TABLE_LABELS);
    row->mode = below(copy, row->mode, LOCK_MODE_COUNT);
    check_whole(copy, &row->samples);
    check_estimate(copy, &row->count);
    check_estimate(copy, &row->time_ns);
}

static void check_waiter(struct segment_copy *copy, struct segment_waiter *waiter)
{
    CHECK_SUBJECT(copy, waiter);
    waiter->labels = index_in(copy, waiter->labels, TABLE_LABELS);
    waiter->mode = below(copy, waiter->mode, LOCK_MODE_COUNT);
    check_whole(copy, &waiter->since_ns);
}

static void check_exemplar(struct segment_copy *copy, struct segment_exemplar *exemplar)
{
    CHECK_SUBJECT(copy, exemplar);
    check_whole(copy, &exemplar->wait_ns);
    check_whole(copy, &exemplar->ended_ns);
    END_STRING(exemplar->labels);
    END_STRING(exemplar->trace_id);
}

static void check_party(struct segment_copy *copy, struct segment_party *party)
{
    party->thread = index_in(copy, party->thread, TABLE_THREADS);
    party->stack = index_in(copy, party->stack, TABLE_STACKS);
    END_STRING(party->labels);
    END_STRING(party->trace_id);
}

static void check_stall(struct segment_copy *copy, struct segment_stall *stall)
{
    stall->lock = index_in(copy, stall->lock, TABLE_LOCKS);
    check_whole(copy, &stall->ended_ns);
    check_whole(copy, &stall->length_ns);
    check_whole(copy, &stall->wait_ns);
    check_party(copy, &stall->holder);
    check_party(copy, &stall->victim);
}

/* These may be newer than the header that was read, so an index past its count is no damage. */
static uint16_t known_index(const struct segment_copy *copy, uint32_t index,
                            enum segment_table table)
{
    return index < copy->header.counts[table] ? (uint16_t)index : 0;
}

static void check_lock(struct segment_copy *copy, struct segment_lock *lock)
{
    if (!lock->ready)
        lock->origin = ORIGIN_OTHER;
    lock->kind = below(copy, lock->kind, LOCK_KIND_COUNT);
    lock->origin = below(copy, lock->origin, ORIGIN_SLEPT_AT + 1);
    lock->stack = known_index(copy, lock->stack, TABLE_STACKS);
    lock->wait_histogram = known_index(copy, lock->wait_histogram, TABLE_HISTOGRAMS);
    lock->hold_histogram = known_index(copy, lock->hold_histogram, TABLE_HISTOGRAMS);
    lock->series = known_index(copy, lock->series, TABLE_SERIES);
    lock->marked_as = known_index(copy, lock->marked_as, TABLE_LOCKS);
    lock->rate = (float)within(copy, lock->rate, 1);
    check_whole(copy, &lock->instances);
    check_real(copy, &lock->hottest_wait_ns);
    check_whole(copy, &lock->longest_wait_ns);
    check_whole(copy, &lock->longest_wait_ended_ns);
    check_whole(copy, &lock->longest_hold_ns);
    check_whole(copy, &lock->exact_contentions);
    check_whole(copy, &lock->exact_wait_ns);
    check_whole(copy, &lock->counted_waits);
    check_whole(copy, &lock->counted_wait_ns);
    check_whole(copy, &lock->uncounted_samples);
    check_whole(copy, &lock->counted_timeouts);
    check_whole(copy, &lock->dropped_stalls);
    check_whole(copy, &lock->stalls_dropped_until_ns);
    END_STRING(lock->name);
}

void segment_check_changing_tables(struct segment_copy *copy)
{
    const uint32_t *counts = copy->header.counts;
    for (uint32_t i = 0; i < counts[TABLE_ROWS]; i++)
        check_row(copy, &copy->rows[i]);
    for (uint32_t i = 0; i < counts[TABLE_WAITERS]; i++)
        check_waiter(copy, &copy->waiters[i]);
    for (uint32_t i = 0; i < counts[TABLE_EXEMPLARS]; i++)
        check_exemplar(copy, &copy->exemplars[i]);
    for (uint32_t i = 0; i < counts[TABLE_STALLS]; i++)
        check_stall(copy, &copy->stalls[i]);
    for (uint32_t i = 0; i < counts[TABLE_LOCKS]; i++)
        check_lock(copy, &copy->locks[i]);
    for (uint32_t i = 0; i < counts[TABLE_HISTOGRAMS]; i++)
        for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
            check_real(copy, &copy->histograms[i].weights[bucket]);
}

static void check_module(struct segment_copy *copy, struct segment_module *module)
{
    if (!module->ready)
        *module = (struct segment_module){0};
    module->build_id_size = below(copy, module->build_id_size, sizeof module->build_id + 1);
    END_STRING(module->path);
}

/* False if the stack leaves the table, or a link leads to a link. */
static bool gather_frames(const struct segment_copy *copy, const struct segment_stack *stack,
                          segment_address *gathered)
{
    uint32_t count = copy->header.counts[TABLE_FRAMES];
    for (uint64_t at = stack->first_frame, depth = 0; depth < stack->depth; depth++, at++) {
        if (at < count && copy->frames[at] >= FRAME_LINK)
            at = (uint32_t)copy->frames[at];
        if (at >= count || copy->frames[at] >= FRAME_LINK)
            return false;
        gathered[depth] = copy->frames[at];
    }
    return true;
}

static void check_stacks(struct segment_copy *copy)
{
    struct segment_stack *end = copy->stacks + copy->header.counts[TABLE_STACKS];
    uint32_t count = 1;
    for (struct segment_stack *stack = copy->stacks; stack < end; stack++) {
        if (!stack->ready || stack->depth > SEGMENT_MAX_FRAMES)
            *stack = (struct segment_stack){0};
        count += stack->depth;
    }
    segment_address *frames = g_aligned_alloc0(count, sizeof *frames, 64);
    count = 1;
    for (struct segment_stack *stack = copy->stacks; stack < end; stack++) {
        if (!gather_frames(copy, stack, frames + count))
            *stack = (struct segment_stack){0};
        stack->first_frame = count;
        count += stack->depth;
    }
    g_aligned_free(copy->frames);
    copy->frames = frames;
    copy->header.counts[TABLE_FRAMES] = count;
}

void segment_check_names(struct segment_copy *copy)
{
    const uint32_t *counts = copy->header.counts;
    for (uint32_t i = 0; i < counts[TABLE_MODULES]; i++)
        check_module(copy, &copy->modules[i]);
    check_stacks(copy);
    for (uint32_t i = 0; i < counts[TABLE_THREADS]; i++) {
        END_STRING(copy->threads[i].name);
        copy->threads[i].tid = MAX(copy->threads[i].tid, 0);
    }
    for (uint32_t i = 0; i < counts[TABLE_LABELS]; i++)
        END_STRING(copy->labels[i].text);
    for (uint32_t i = 0; i < counts[TABLE_CODES]; i++) {
        END_STRING(copy->codes[i].function);
        END_STRING(copy->codes[i].file);
    }
}

void segment_check_timeline(struct segment_copy *copy)
{
    uint32_t most = MIN(copy->header.counts[TABLE_TICKS], SEGMENT_TICKS);
    copy->header.tick_count = below(copy, copy->header.tick_count, most + 1);
    for (uint32_t tick = 0; tick < copy->header.tick_count; tick++) {
        check_whole(copy, &copy->ticks[tick].at_ns);
        check_cost(copy, &copy->ticks[tick].cost);
        check_real(copy, &copy->ticks[tick].multiplier);
        for (uint32_t i = 0; i < copy->header.counts[TABLE_SERIES]; i++) {
            check_real(copy, &copy->series[i].wait_ns[tick]);
            copy->series[i].rate[tick] = (float)within(copy, copy->series[i].rate[tick], 1);
        }
    }
}
