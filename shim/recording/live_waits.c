#include "shim/recording/live_waits.h"

#include "shim/identity/labels.h"
#include "shim/identity/modules.h"
#include "shim/identity/thread_names.h"

/* Nothing tells the shim that a thread has ended. Past this many, unused records change hands. */
#define FREELY_MADE 256
#define UNUSED_AFTER_S 2
#define TRIES 16

struct waiter_records {
    uint32_t next;
    uint32_t used_s[SEGMENT_WAITERS]; /* by process->age_s */
};

static ROOM_FOR(room, struct waiter_records);
#define state ((struct waiter_records *)room.start)

static uint16_t take_over_record(uint32_t unused_for_s, uint32_t among_first)
{
    uint32_t records = load_relaxed(process->waiter_records), now_s = load_relaxed(process->age_s);
    if (records > among_first)
        records = among_first;
    for (int tries = 0; records && tries < TRIES; tries++) {
        uint32_t index = 1 + add_relaxed(state->next, 1) % records;
        if (load_relaxed(state->used_s[index]) + unused_for_s <= now_s &&
            !load_relaxed(shim.segment->waiters[index].since_ns))
            return (uint16_t)index;
    }
    return 0;
}

/* Thousands of idle threads must leave the last records to those that wait for a lock. */
static uint16_t find_record(enum lock_kind kind)
{
    bool is_sleep = lock_kind_may_be_idle(kind);
    if (is_sleep && !table_has_room(TABLE_WAITERS, 1, FILL_MOST))
        return take_over_record(UNUSED_AFTER_S, SEGMENT_WAITERS * FILL_MOST / FILL_ALL);
    uint32_t records = load_relaxed(process->waiter_records);
    uint32_t index = records >= FREELY_MADE ? take_over_record(UNUSED_AFTER_S, records) : 0;
    if (!index && (index = table_append(TABLE_WAITERS, 1, FILL_ALL)))
        add_relaxed(process->waiter_records, 1);
    return index ? (uint16_t)index : take_over_record(0, records);
}

/* A thread in a deadlock never releases, so this is the last chance to say where it took them. */
static void show_holds(struct segment_waiter *waiter)
{
    uint32_t count = 0;
    for (uint32_t i = self.hold_count; i-- > 0 && count < WAITER_HOLDS;)
        if (self.holds[i].site)
            waiter->held[count++] = (struct segment_held){
                self.holds[i].key, module_address(self.holds[i].site - 1) + 1};
    waiter->held_count = count;
    waiter->held_ns = clock_coarse_ns();
}

void live_wait_prepare(enum lock_kind kind)
{
    if (!live_wait_has_record() || load_relaxed(shim.segment->waiters[self.waiter].since_ns))
        self.waiter = find_record(kind);
    if (self.waiter) {
        struct segment_waiter *waiter = &shim.segment->waiters[self.waiter];
        if (waiter->tid != self.tid) {
            store_relaxed(waiter->tid, self.tid);
            sightings_show(waiter);
        }
        waiter->thread = thread_record(FILL_MOST);
        if (load_relaxed(state->used_s[self.waiter]) != load_relaxed(process->age_s))
            store_relaxed(state->used_s[self.waiter], load_relaxed(process->age_s));
    }
    if (self.waiter && self.hold_count)
        show_holds(&shim.segment->waiters[self.waiter]);
    labels_record();
}
