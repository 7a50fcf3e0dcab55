#include "shim/sleeps/wake.h"

#include "shim/runtime/clock.h"
#include "shim/sleeps/retake.h"
#include "shim/sleeps/sleep.h"
#include "shim/sleeps/sleep_roles.h"
#include "shim/upkeep/own_work.h"

/* What the steps that need no own work cost, in readings of the clock. */
#define LOOKING_READS 2

/*
 * A holder that never has to wait is a peer too, if the word is passed on as a lock is. But workers
 * too signal the condition that woke them: to say that they are done, or that there is more to do.
 */
static bool is_peer(const struct sleep_word *word, uintptr_t site)
{
    if (role_is_remembered(role_of_sleepers(word)))
        return true;
    if (load_relaxed(word->kind) != LOCK_CONDITION ||
        load_relaxed(word->wake_site) == (uint16_t)site)
        return sleep_word_is_passed_on(word);
    return sleep_word_is_always_passed_on(word) && load_relaxed(word->has_had_several);
}

/*
 * A client and its worker may sleep in the same code, as all threads of an interpreter do. Unlike
 * the users of a lock, each wakes the very thread that woke it.
 */
static bool is_in_dialogue(const struct sleep_word *word)
{
    sleeper_note_exchange(&sleeper.not_answering,
                          sleeper.waker_tid == load_relaxed(word->sleeper_tid));
    return !word_of_queue(sleep_word_queue(word)) &&
           !(sleeper.not_answered && sleeper.not_answering);
}

/* Until this thread was back from its own sleep in the queue, it held nothing. */
static void leave_out_wake_up(struct release *release, uint64_t from_ns)
{
    uint64_t asleep_ns = elapsed_ns(from_ns, sleeper.woken_ns);
    uint64_t stretch_ns = elapsed_ns(from_ns, release->now_ns);
    if (sleeper.woken_queue != release->hold.key || !asleep_ns || asleep_ns > stretch_ns)
        return;
    const unsigned share_bits = 10;
    uint64_t share = (asleep_ns << share_bits) / stretch_ns;
    uint64_t wake_up_ns = release->charge.wait_ns * share >> share_bits;
    release->charge.wait_ns -= wake_up_ns;
    add_relaxed(release->instance->wake_up_ns, wake_up_ns);
}

static void take_blame(struct release *release)
{
    const struct instance *instance = instance_find(release->hold.key);
    if (!instance)
        return;
    uint64_t from_ns = load_relaxed(instance->charged_ns);
    release_take_blame(release);
    if (release->charge.wait_ns)
        leave_out_wake_up(release, from_ns);
}

/* Returns how many of the word's sleepers this wake is for. */
static uint32_t count_woken(struct release *release, struct sleep_word *word, uint32_t most)
{
    uint32_t sleepers = load_relaxed(word->sleepers);
    uint32_t count = asleep_in(sleepers) - signalled_in(sleepers);
    if (load_relaxed(word->has_uncounted))
        count = load_relaxed(word->has_had_several) ? most : 1;
    if (!count || load_relaxed(word->kind) != LOCK_CONDITION)
        return count < most ? count : most;
    release->now_ns = clock_now_ns();
    return retake_signal(word, most, release->now_ns);
}

static void blame_for(struct release *release, wait_key queue, bool is_by_peer, uint32_t woken)
{
    release->hold.key = queue;
    release->hold.wait.traits = (is_by_peer ? TRAIT_PEER : 0) | (woken > 1 ? TRAIT_CROWD : 0);
    take_blame(release);
}

static never_inline struct shared_word wake_shared(struct release *release,
                                                   const struct word_call *call)
{
    struct shared_word shared = shared_word_find(call);
    if (!shared.queue)
        return shared;
    const struct sleep_note *note = shared.note;
    bool is_passed_on = load_relaxed(note->is_passed_on) &&
                        (call->kind != LOCK_CONDITION || load_relaxed(note->has_had_several));
    uint32_t asleep = load_relaxed(note->asleep);
    blame_for(release, shared.queue, is_passed_on || role_is_remembered(role_in(shared.queue, 0)),
              asleep < call->most ? asleep : call->most);
    return shared;
}

void wake_begin(struct release *release, const struct word_call *call)
{
    *release = (struct release){0};
    /* A thread may wake others without ever taking a lock. */
    if (unlikely(!own_work_is_at_hand()) && !own_work_set_up())
        return;
    budget_count_unsampled(LOOKING_READS);
    struct shared_word shared = {0};
    if (unlikely(call->may_be_shared))
        shared = wake_shared(release, call);
    struct sleep_word *word = sleep_word_find(call->address);
    if (!word)
        return;
    /* The sleepers are still in the queue that they joined. */
    wait_key queue = sleep_word_queue(word);
    uint32_t woken = count_woken(release, word, call->most);
    if (woken && queue && !shared.queue) {
        bool is_by_peer = is_peer(word, call->site);
        store_relaxed(word->was_woken_by_peer, is_by_peer);
        store_relaxed(word->waker_tid, (uint16_t)self.tid);
        blame_for(release, queue, is_by_peer && !is_in_dialogue(word), woken);
        sleeper.last_woken_tid = load_relaxed(word->sleeper_tid);
    }
    if (wake_is_passing_on(call->address)) {
        sleeper.woken_from = NULL;
        if (!sleeper.was_watched)
            return;
        store_relaxed(word->wake_site, (uint16_t)call->site);
        sleep_word_note_passing(word, true);
        if (shared.note)
            store_relaxed(shared.note->is_passed_on, sleep_word_is_always_passed_on(word));
    }
}
