#include "lockprof/base/clock.h"
#include "lockprof/collect/reading.h"
#include "lockprof/collect/release_stack.h"
#include "lockprof/profile/stalls.h"

/* A stall is left for the next read while a victim may still add its stack. */
#define SETTLING_NS (250 * MILLISECOND_NS)

static struct stall_party party_of(struct reading *reading, const struct segment_party *party,
                                   uint32_t stack)
{
    struct translator *translator = &reading->translator;
    return (struct stall_party){
        party->thread ? translate_thread(translator, party->thread)
                      : translate_tid(translator, party->tid),
        stack, translate_label_text(translator, party->labels, sizeof party->labels),
        reading->copy->header.pid, profile_intern_string(reading->profile, party->trace_id)};
}

static void add_stall(struct reading *reading, const struct segment_stall *record)
{
    struct translator *translator = &reading->translator;
    struct profile_stall stall = profile_blank_stall(reading->profile);
    stall.span =
        reading_span(reading, MAX((int64_t)record->ended_ns - (int64_t)record->length_ns, 0),
                     (int64_t)record->ended_ns);
    stall.lock = translate_lock(translator, record->lock);
    stall.waiters = record->waiters;
    stall.wait_ns = (int64_t)record->wait_ns;
    if (record->victim.tid > 0)
        stall.victim =
            party_of(reading, &record->victim,
                     record->victim.stack ? translate_stack(translator, record->victim.stack) : 0);
    const struct segment_row release = {.role = ROLE_BLAME,
                                        .lock = record->lock,
                                        .stack = record->holder.stack,
                                        .acquired_at = record->acquired_at};
    if (record->holder.tid > 0)
        stall.holder =
            party_of(reading, &record->holder, translate_row_stack(translator, &release));
    for (int i = 0; i < MIN((int)STALL_LANES, (int)STALL_LANES_KEPT) && record->lanes[i].tid > 0;
         i++)
        stall.lanes[i] = (struct stall_lane){
            translate_tid(translator, record->lanes[i].tid), reading->copy->header.pid,
            MIN(record->lanes[i].wait_us * MICROSECOND_NS, stall.span.duration_ns)};
    profile_lock_at(reading->profile, stall.lock)->is_shared |=
        reading->copy->locks[record->lock].is_shared != 0;
    g_array_append_val(reading->profile->stalls, stall);
}

/* What was dropped after an earlier read had taken it is no loss. */
static void add_dropped(struct reading *reading, uint32_t index)
{
    const struct segment_lock *record = &reading->copy->locks[index];
    struct lock_totals *seen = bookmark_record(reading->bookmark, BOOKMARK_LOCKS, index);
    int64_t dropped = bookmark_advance(&seen->dropped_stalls, (int64_t)record->dropped_stalls);
    int64_t until_ns = (int64_t)record->stalls_dropped_until_ns;
    if (!reading->profile || !dropped || until_ns < reading->before.elapsed_ns)
        return;
    uint32_t id = translate_lock(&reading->translator, index);
    struct profile_lock *lock = profile_lock_at(reading->profile, id);
    add_to(&lock->dropped_stalls, dropped);
    lock->stalls_dropped_until_ns =
        MAX(lock->stalls_dropped_until_ns, reading->epoch_ns + until_ns);
}

void reading_add_stalls(struct reading *reading)
{
    const struct segment_copy *copy = reading->copy;
    for (uint32_t i = 0; i < copy->header.counts[TABLE_STALLS]; i++) {
        const struct segment_stall *record = &copy->stalls[i];
        uint32_t *seen = bookmark_record(reading->bookmark, BOOKMARK_STALLS, i);
        bool may_change = reading->profile && reading->host_alive && !record->is_whole &&
                          reading->until_ns - (int64_t)record->ended_ns < SETTLING_NS;
        if (!record->waiters || record->serial == *seen || may_change)
            continue;
        *seen = record->serial;
        if (reading->profile)
            add_stall(reading, record);
    }
    for (uint32_t i = 0; i < copy->header.counts[TABLE_LOCKS]; i++)
        add_dropped(reading, i);
    if (reading->profile)
        profile_add_stall_threshold(reading->profile,
                                    copy->header.flags & (SEGMENT_MISSED_STALLS | SEGMENT_STOPPED)
                                        ? 0
                                        : (int64_t)copy->header.stall_threshold_ns);
}
