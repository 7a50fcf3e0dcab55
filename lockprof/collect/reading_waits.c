/* Single waits: the slowest that ended, and those still in progress. */
#include "lockprof/collect/holders.h"
#include "lockprof/collect/reading.h"

/* More threads than any process has: such a count is damage. */
#define MOST_UNSHOWN_WAITS 500000

static void add_exemplar(struct reading *reading, const struct segment_exemplar *exemplar)
{
    struct translator *translator = &reading->translator;
    int64_t ended_ns = (int64_t)exemplar->ended_ns;
    struct profile_wait wait = {
        .key.lock = translate_lock(translator, exemplar->lock),
        .key.stack = translate_stack(translator, exemplar->stack),
        .key.thread = translate_thread(translator, exemplar->thread),
        .key.labels = translate_label_text(translator, exemplar->labels, sizeof exemplar->labels),
        .span = reading_span(reading, ended_ns - (int64_t)exemplar->wait_ns, ended_ns),
        .trace_id = profile_intern_string(reading->profile, exemplar->trace_id),
    };
    wait.span.start_ns = MAX(wait.span.start_ns, 0);
    g_array_append_val(reading->profile->exemplars, wait);

    struct histogram *histogram = &profile_lock_at(reading->profile, wait.key.lock)->wait;
    histogram->longest_ns = MAX(histogram->longest_ns, wait.span.duration_ns);
    if (wait.span.duration_ns >= reading->deltas[exemplar->lock].unlisted_wait_ns)
        reading->deltas[exemplar->lock].unlisted_wait_ns = 0;
}

/* A lock that has no list of its slowest waits still knows when its longest was. */
static void add_unlisted_waits(struct reading *reading)
{
    for (uint32_t i = 0; i < reading->copy->header.counts[TABLE_LOCKS]; i++)
        if (reading->deltas[i].unlisted_wait_ns > 0)
            add_exemplar(reading, &(struct segment_exemplar){
                                      .lock = (uint16_t)i,
                                      .wait_ns = (uint64_t)reading->deltas[i].unlisted_wait_ns,
                                      .ended_ns = reading->copy->locks[i].longest_wait_ended_ns});
}

static void add_live_wait(struct reading *reading, const struct segment_waiter *waiter,
                          const struct holders *holders)
{
    struct translator *translator = &reading->translator;
    int64_t since_ns =
        (int64_t)waiter->since_ns - (int64_t)reading->copy->header.start_monotonic_ns;
    int32_t owner_tid = holders_find(holders, waiter);
    struct profile_wait wait = {
        .key.lock = translate_lock(translator, waiter->lock),
        .key.stack = waiter->stack ? translate_stack(translator, waiter->stack)
                                   : translate_site(translator, waiter->site),
        .key.thread = waiter->thread ? translate_thread(translator, waiter->thread)
                                     : translate_tid(translator, waiter->tid),
        .key.labels = translate_labels(translator, waiter->labels),
        .key.mode = waiter->mode,
        .key.traits =
            (waiter->has_deadline ? TRAIT_TIMED_OUT : 0) | (waiter->is_retry ? TRAIT_RETRY : 0),
        .span = reading_span(reading, CLAMP(since_ns, 0, reading->until_ns), reading->until_ns),
        .trace_id = profile_intern_string(reading->profile, ""),
        .owner = translate_tid(translator, owner_tid),
        .owner_site =
            translate_site(translator, holders_find_site(holders, owner_tid, waiter->instance)),
    };
    wait.is_final = !reading->host_alive && waiter->owner_seen_ns;
    g_array_append_val(reading->profile->live_waits, wait);
    profile_lock_at(reading->profile, wait.key.lock)->is_shared |=
        reading->copy->locks[waiter->lock].is_shared != 0;
    if (!reading->host_alive && !lock_kind_may_be_idle(reading->copy->locks[waiter->lock].kind))
        profile_add_note(reading->profile, "The program ended with threads waiting for a lock; "
                                           "those waits lasted at least as long as shown.");
}

/* Only their number and their mean start are known. Returns how many. */
static uint64_t add_unshown_waits(struct reading *reading, uint32_t lock, uint64_t most)
{
    uint64_t word = reading->copy->locks[lock].unshown_waits;
    uint64_t count = word & ((1 << UNSHOWN_COUNT_BITS) - 1);
    if (!count || count > most)
        return 0;
    uint64_t now_ns = reading->copy->header.start_monotonic_ns + (uint64_t)reading->until_ns;
    int64_t units = (int64_t)(count * unshown_wait_term(now_ns) - word) >> UNSHOWN_COUNT_BITS;
    int64_t mean_ns = (int64_t)CLAMP((double)units * (1 << UNSHOWN_TIME_SHIFT) / (double)count, 0,
                                     (double)reading->until_ns);
    struct translator *translator = &reading->translator;
    struct profile_wait wait = {
        .key.lock = translate_lock(translator, lock),
        .key.stack = translate_stack(translator, 0),
        .key.thread = translate_thread(translator, 0),
        .key.labels = translate_labels(translator, 0),
        .span = reading_span(reading, reading->until_ns - mean_ns, reading->until_ns),
        .trace_id = profile_intern_string(reading->profile, ""),
        .owner = translate_tid(translator, 0),
        .owner_site = translate_site(translator, 0),
        .is_final = !reading->host_alive,
    };
    for (uint64_t i = 0; i < count; i++)
        g_array_append_val(reading->profile->live_waits, wait);
    return count;
}

void reading_add_waits(struct reading *reading)
{
    const struct segment_copy *copy = reading->copy;
    for (uint32_t i = 0; i < copy->header.counts[TABLE_EXEMPLARS]; i++) {
        uint32_t *seen = bookmark_record(reading->bookmark, BOOKMARK_EXEMPLARS, i);
        if (copy->exemplars[i].wait_ns == 0 || copy->exemplars[i].sequence == *seen)
            continue;
        *seen = copy->exemplars[i].sequence;
        if (reading->profile)
            add_exemplar(reading, &copy->exemplars[i]);
    }
    if (!reading->profile)
        return;
    add_unlisted_waits(reading);
    struct holders *holders = holders_new(copy, reading->translator.names->pid);
    for (uint32_t i = 0; i < copy->header.counts[TABLE_WAITERS]; i++)
        if (copy->waiters[i].since_ns != 0)
            add_live_wait(reading, &copy->waiters[i], holders);
    holders_free(holders);
    uint64_t room = MOST_UNSHOWN_WAITS;
    for (uint32_t i = 0; i < copy->header.counts[TABLE_LOCKS]; i++)
        room -= add_unshown_waits(reading, i, room);
}
