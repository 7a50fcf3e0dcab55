/* Marks the records that stay, and counts them against what their tables may keep. */
#include "shim/eviction/round.h"

#include "shim/eviction/eviction.h"
#include "shim/identity/stacks.h"

#include <string.h>

_Static_assert(SEGMENT_LOCKS <= SEGMENT_STACKS && SEGMENT_THREADS <= SEGMENT_STACKS,
               "each record needs a mark");

bool is_kept(enum segment_table table, uint32_t index)
{
    return !is_record(table, index) || this_round->is_kept[table][index];
}

static bool has_room(enum segment_table table, uint32_t count)
{
    return !is_pressed(table) || this_round->spent[table] + count <= this_round->allowed[table];
}

static uint32_t frames_of(uint32_t stack)
{
    return stack_room_for(shim.segment->stacks[stack].depth);
}

bool fits(enum segment_table table, uint32_t index)
{
    return is_kept(table, index) ||
           (has_room(table, 1) &&
            (table != TABLE_STACKS || has_room(TABLE_FRAMES, frames_of(index))));
}

static void mark(enum segment_table table, uint32_t index)
{
    if (is_kept(table, index))
        return;
    this_round->is_kept[table][index] = true;
    this_round->spent[table]++;
    if (table == TABLE_STACKS)
        this_round->spent[TABLE_FRAMES] += frames_of(index);
}

void keep(enum segment_table table, uint32_t index)
{
    if (table == TABLE_LOCKS && !is_kept(table, index))
        mark(TABLE_STACKS, shim.segment->locks[index].stack);
    mark(table, index);
}

static void keep_class(uint16_t class)
{
    keep(TABLE_LOCKS, class);
}

static void begin(void)
{
    memset(this_round->spent, 0, sizeof this_round->spent);
    for (enum segment_table table = 0; table < TABLE_COUNT; table++)
        if (segment_layout.tables[table].capacity <= sizeof this_round->is_kept[table])
            memset(this_round->is_kept[table], 0, segment_layout.tables[table].capacity);
    eviction_visit_classes_in_use(keep_class);
}

static void keep_stall(const struct segment_stall *stall)
{
    keep(TABLE_LOCKS, stall->lock);
    keep(TABLE_STACKS, stall->holder.stack);
    keep(TABLE_THREADS, stall->holder.thread);
    keep(TABLE_STACKS, stall->victim.stack);
    keep(TABLE_THREADS, stall->victim.thread);
}

/* What the sampler's state, the waits in progress, the slowest waits and the stalls refer to. */
bool keep_what_is_in_use(uint32_t at)
{
    if (at == 0)
        begin();
    if (is_record(TABLE_LOCKS, at) && load_relaxed(shim.segment->locks[at].unshown_waits))
        keep(TABLE_LOCKS, at);
    const struct segment_waiter *waiter = &shim.segment->waiters[at % SEGMENT_WAITERS];
    if (is_record(TABLE_WAITERS, at) && load_published(waiter->since_ns)) {
        keep(TABLE_LOCKS, waiter->lock);
        keep(TABLE_STACKS, waiter->stack);
        keep(TABLE_THREADS, waiter->thread);
        keep(TABLE_LABELS, waiter->labels);
    }
    if (is_record(TABLE_EXEMPLARS, at) && shim.segment->exemplars[at].wait_ns) {
        const struct segment_exemplar *exemplar = &shim.segment->exemplars[at];
        keep(TABLE_LOCKS, exemplar->lock);
        keep(TABLE_STACKS, exemplar->stack);
        keep(TABLE_THREADS, exemplar->thread);
    }
    if (is_record(TABLE_STALLS, at))
        keep_stall(&shim.segment->stalls[at]);
    return at + 1 < table_extent(TABLE_WAITERS) || at + 1 < table_extent(TABLE_STALLS) ||
           at + 1 < table_extent(TABLE_EXEMPLARS) || at + 1 < table_extent(TABLE_LOCKS);
}
