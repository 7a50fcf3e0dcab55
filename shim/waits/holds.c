#include "shim/waits/holds.h"

#include "shim/identity/labels.h"
#include "shim/runtime/clock.h"
#include "shim/segment/index.h"
#include "shim/upkeep/own_work.h"
#include "shim/waits/record.h"

/* During a long hold, what it refers to may be evicted. */
static never_inline void drop_evicted_indexes(struct hold *hold)
{
    if (!index_keep(TABLE_LOCKS, hold->class, hold->epoch)) {
        const struct instance *instance = instance_find(hold->key);
        hold->class = instance ? load_relaxed(instance->class) : LOCK_UNKNOWN;
    }
    if (!index_keep(TABLE_STACKS, hold->wait.stack, hold->epoch))
        hold->wait.stack = 0;
    if (!index_keep(TABLE_LABELS, hold->wait.labels, hold->epoch))
        hold->wait.labels = OTHER_LABELS;
}

bool hold_take_out(struct hold *hold, struct hold *taken)
{
    if (!thread_claim())
        return false;
    *taken = *hold;
    for (const struct hold *end = self.holds + self.hold_count; hold + 1 < end; hold++)
        hold[0] = hold[1];
    /* A fork in a signal handler may have emptied the list. */
    self.hold_count -= self.hold_count > 0;
    thread_set_gate();
    thread_end_claim();
    if (unlikely(taken->epoch != index_epoch()))
        drop_evicted_indexes(taken);
    return true;
}

void hold_abandon(struct hold *entry)
{
    uint64_t segment_id = self.segment_id;
    struct hold hold;
    struct own_work work;
    if (!hold_take_out(entry, &hold) || !own_work_enter(&work, 0))
        return;
    if (own_work_goes_on(segment_id)) {
        record_wait(&hold, work.began_ns, 0);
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
    bool is_timed = hold_is_timed(hold) && own_work_is_at_hand();
    if (!thread_claim())
        return;
    if (self.hold_count < THREAD_HOLDS) {
        self.gate = 0;
        struct hold *entry = &self.holds[self.hold_count++];
        *entry = *hold;
        entry->since_ns = is_timed ? clock_now_in_order_ns() : 0;
    }
    thread_end_claim();
}
