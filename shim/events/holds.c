#include "shim/events/holds.h"

#include "shim/events/record.h"
#include "shim/identity/labels.h"
#include "shim/runtime/clock.h"
#include "shim/segment/index.h"
#include "shim/upkeep/own_work.h"

/* During a long hold, what it refers to may be evicted. */
static never_inline void drop_evicted_indexes(struct hold *hold)
{
    if (!index_keep(TABLE_LOCKS, hold->class, hold->epoch)) {
        const struct instance *instance = instance_find(hold->lock);
        hold->class = instance ? load_relaxed(instance->class) : LOCK_UNKNOWN;
    }
    if (!index_keep(TABLE_STACKS, hold->wait.stack, hold->epoch))
        hold->wait.stack = 0;
    if (!index_keep(TABLE_LABELS, hold->wait.labels, hold->epoch))
        hold->wait.labels = OTHER_LABELS;
}

struct hold hold_remove(struct hold *hold)
{
    uint32_t was_busy = self.is_busy;
    self.is_busy = 1;
    signal_fence();
    struct hold removed = *hold;
    for (const struct hold *end = self.holds + self.hold_count; hold + 1 < end; hold++)
        hold[0] = hold[1];
    /* A fork in a signal handler may have emptied the list. */
    self.hold_count -= self.hold_count > 0;
    thread_set_gate();
    signal_fence();
    self.is_busy = was_busy;
    if (unlikely(removed.epoch != index_epoch()))
        drop_evicted_indexes(&removed);
    return removed;
}

void hold_abandon(struct hold *entry)
{
    if (self.is_busy)
        return;
    uint64_t segment_id = self.segment_id;
    struct hold hold = hold_remove(entry);
    struct own_work work;
    if (!own_work_enter(&work, 0))
        return;
    if (segment_id == self.segment_id) {
        record_wait(&hold, work.began_ns);
        if (hold.weight > 0) {
            record_hold(&hold, record_lesser_stack(), NOT_TIMED);
            process_flag(SEGMENT_UNTIMED_HOLDS);
        }
    }
    own_work_leave_quickly(&work, ACCOUNT_UNCONTENDED);
}

void hold_begin(const struct hold *hold)
{
    if (self.hold_count == THREAD_HOLDS)
        hold_abandon(&self.holds[0]);
    if (self.is_busy)
        return;
    self.is_busy = 1;
    signal_fence();
    if (self.hold_count < THREAD_HOLDS) {
        self.gate = 0;
        struct hold *entry = &self.holds[self.hold_count++];
        *entry = *hold;
        entry->since_ns = hold_is_timed(hold) && !shim.is_stopped ? clock_now_in_order_ns() : 0;
    }
    signal_fence();
    self.is_busy = 0;
}
