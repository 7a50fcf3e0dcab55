#include "shim/waits/stalls.h"

#include "shim/identity/classes.h"
#include "shim/identity/modules.h"
#include "shim/identity/stacks.h"
#include "shim/identity/thread_names.h"
#include "shim/recording/stall_log.h"
#include "shim/waits/record.h"

#include <string.h>

/* Those that a holder sees waiting. */
struct victims {
    uint32_t count;
    uint64_t wait_ns;
    uint64_t longest_ns;
    const struct segment_waiter *first;
    struct segment_lane lanes[STALL_LANES];
};

static struct segment_lane lane_of(int32_t tid, uint64_t wait_ns)
{
    return (struct segment_lane){tid, wait_ns / 1000 < UINT32_MAX ? (uint32_t)(wait_ns / 1000)
                                                                  : UINT32_MAX};
}

static struct victims find_victims(wait_key key, uint64_t from_ns, uint64_t now_ns)
{
    struct victims victims = {0};
    uint32_t records = load_relaxed(process->waiter_records);
    for (uint32_t index = 1; index <= records; index++) {
        const struct segment_waiter *waiter = &shim.segment->waiters[index];
        uint64_t since_ns = load_published(waiter->since_ns),
                 began_ns = load_relaxed(waiter->began_ns);
        if (!since_ns || !began_ns || load_relaxed(waiter->instance) != key)
            continue;
        if (waiter->is_retry)
            began_ns = since_ns - load_relaxed(process->to_coarse_ns);
        uint64_t wait_ns = elapsed_ns(began_ns > from_ns ? began_ns : from_ns, now_ns);
        bool is_longest = wait_ns > victims.longest_ns;
        if (victims.count < STALL_LANES || is_longest)
            victims.lanes[victims.count % STALL_LANES] = lane_of(waiter->tid, wait_ns);
        victims.first = is_longest ? waiter : victims.first;
        victims.longest_ns = is_longest ? wait_ns : victims.longest_ns;
        victims.wait_ns += wait_ns;
        victims.count++;
    }
    return victims;
}

static void describe_self(struct segment_party *party, uint16_t stack)
{
    *party = (struct segment_party){self.tid, thread_record(FILL_MOST), .stack = stack};
    memcpy(party->labels, self.labels.text, self.labels.size);
    memcpy(party->trace_id, self.labels.trace_id, sizeof self.labels.trace_id);
}

static struct logged_stall stall_of(wait_key key, uint16_t class, uint64_t length_ns,
                                    uint64_t now_ns)
{
    return (struct logged_stall){key, now_ns, length_ns, class,
                                 .is_of_sleep = lock_kind_may_be_idle(class_at(class)->kind)};
}

static void log_hold(const struct release *release, const struct victims *victims,
                     uint64_t length_ns)
{
    struct logged_stall stall = stall_of(release->hold.key, load_relaxed(release->instance->class),
                                         length_ns, release->now_ns);
    stall.has_victim = victims->count > 0;
    uint16_t stack = record_stack(length_ns);
    segment_address taken = release->hold.site ? module_address(release->hold.site - 1) + 1 : 0;
    if (!stall_log_claim())
        return;
    uint16_t place = stall_log_add(&stall);
    if (place) {
        struct segment_stall *record = &shim.segment->stalls[place];
        describe_self(&record->holder, stack);
        record->acquired_at = taken;
        record->waiters = victims->count;
        record->wait_ns = victims->wait_ns;
        memcpy(record->lanes, victims->lanes, sizeof record->lanes);
        /* In case the process is killed before any of them runs. */
        if (victims->first)
            record->victim = (struct segment_party){victims->first->tid, victims->first->thread,
                                                    .stack = victims->first->stack};
        stall_log_close(place);
        store_relaxed(release->instance->last_stall, place);
    }
    stall_log_end_claim();
}

/* Until a waiter saw this thread hold it, the lock may have been free, with its next thread queued.
 */
static uint64_t held_since_ns(const struct charge *charge, uint64_t taken_ns)
{
    bool was_handed_over = taken_ns + BLAME_STEP_NS >= charge->from_ns;
    return charge->held_since_ns && !was_handed_over ? charge->held_since_ns : charge->from_ns;
}

void stall_note_holder(const struct release *release, uint64_t taken_ns, struct board_charge shared)
{
    uint16_t class = load_relaxed(release->instance->class);
    if (!class || !tuning_is_enabled() || !stall_log_admits(class, release->now_ns))
        return;
    uint64_t from_ns = shared.waiters ? release->now_ns - shared.longest_ns
                                      : held_since_ns(&release->charge, taken_ns);
    struct victims victims = find_victims(release->hold.key, from_ns, release->now_ns);
    if (shared.waiters) {
        victims.count = shared.waiters;
        victims.wait_ns = shared.wait_ns;
        victims.longest_ns = shared.longest_ns;
    }
    /* Threads that try again and again, or retake a condition's mutex, show no wait. They confirm
     * it. */
    uint64_t length_ns = victims.count || release->charge.is_counted
                             ? victims.longest_ns
                             : elapsed_ns(from_ns, release->now_ns);
    struct own_work work;
    if (length_ns < shim.stall_ns || (!victims.count && release->charge.wait_ns < shim.stall_ns) ||
        !own_work_enter(&work, 0))
        return;
    log_hold(release, &victims, length_ns);
    own_work_leave_quickly(&work, ACCOUNT_CONTENDED);
}

/* The place of the stall that went on during a wait, or 0. */
static uint16_t stall_during(const struct stalled_wait *wait, uint64_t began_ns)
{
    uint16_t place = wait->instance ? load_relaxed(wait->instance->last_stall) : 0;
    const struct logged_stall *stall = stall_log_at(place);
    return load_relaxed(stall->key) == wait->key && load_relaxed(stall->ended_ns) > began_ns ? place
                                                                                             : 0;
}

static void add_victim(uint16_t place, uint16_t stack, uint64_t length_ns, uint64_t now_ns)
{
    struct logged_stall *stall = stall_log_at(place);
    struct segment_stall *record = stall_log_open(place);
    uint64_t within_ns = elapsed_ns(now_ns - length_ns, stall->ended_ns);
    within_ns = within_ns < stall->length_ns ? within_ns : stall->length_ns;
    if (!stall->has_victim) {
        record->length_ns = stall->length_ns = within_ns;
        stall->counts_victims = true;
    }
    if (stall->counts_victims) {
        uint32_t lane = record->waiters++;
        if (lane < STALL_LANES)
            record->lanes[lane] = lane_of(self.tid, within_ns);
        record->wait_ns += within_ns;
    }
    if (!stall->is_whole)
        describe_self(&record->victim, stack);
    record->is_whole = stall->is_whole = stall->has_victim = true;
    stall_log_close(place);
}

static bool log_wait(const struct stalled_wait *wait, uint16_t stack, uint64_t length_ns,
                     uint64_t now_ns)
{
    if (!stall_log_claim())
        return false;
    uint16_t place = stall_during(wait, now_ns - length_ns);
    struct logged_stall stall = stall_of(wait->key, wait->class, length_ns, now_ns);
    if (!place && (place = stall_log_add(&stall)) && wait->instance)
        store_relaxed(wait->instance->last_stall, place);
    if (place)
        add_victim(place, stack, length_ns, now_ns);
    stall_log_end_claim();
    return place;
}

void stall_note_victim(const struct stalled_wait *wait, uint64_t length_ns, uint64_t now_ns)
{
    uint16_t place = stall_during(wait, now_ns - length_ns);
    bool needs_stack = !place || !load_relaxed(stall_log_at(place)->is_whole);
    if (!needs_stack && !load_relaxed(stall_log_at(place)->counts_victims))
        return;
    struct own_work work;
    bool is_logged = place;
    if ((place || stall_log_admits(wait->class, now_ns)) && own_work_enter(&work, 0)) {
        is_logged |= log_wait(wait, needs_stack ? record_stack(length_ns) : 0, length_ns, now_ns);
        own_work_leave_quickly(&work, ACCOUNT_CONTENDED);
    }
    if (!is_logged)
        stall_log_count_dropped(wait->class, 0);
}
