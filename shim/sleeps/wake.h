/*
 * A *wake* is a futex wake, a signal, a broadcast or a post. It is to a queue of sleepers what a
 * release is to a lock: it takes the blame for all their sleep since the wake before it.
 */
#ifndef SHIM_SLEEPS_WAKE_H
#define SHIM_SLEEPS_WAKE_H

#include "shim/identity/mappings.h"
#include "shim/sleeps/retake.h"
#include "shim/sleeps/sleep_words.h"
#include "shim/waits/release.h"

#define WAKE_ALL UINT32_MAX

/* In readings of the clock. A signal's has all that conditions cost beyond other sleeps. */
#define BRIEF_WAKE_READS 4
#define BRIEF_SIGNAL_READS 12

/* Every wake asks this. Whether this thread, by a wake of this word, passes on what it was woken
 * for. */
always_inline bool wake_is_passing_on(const void *address)
{
    sleeper.has_signalled = true;
    return sleeper.woken_from == address;
}

/* Does all that a wake needs, if that is little; else false. It does not touch the word. */
always_inline bool wake_passes(const struct word_call *call)
{
    if (tuning_passes_waits_on())
        return true;
    bool is_passing_on = wake_is_passing_on(call->address);
    struct sleep_word *word = sleep_word_find(call->address);
    if ((unlikely(call->may_be_shared) && !memory_is_known_private(call->address)) ||
        (word && is_passing_on && sleeper.was_watched))
        return false;
    if (is_passing_on)
        sleeper.woken_from = NULL;
    uint32_t sleepers = word ? load_relaxed(word->sleepers) : 0;
    if (!word ||
        (asleep_in(sleepers) == signalled_in(sleepers) && !load_relaxed(word->has_uncounted)))
        return true;
    struct instance *instance = instance_find(sleep_word_queue(word));
    if (!instance_is_brief(instance))
        return false;
    uint64_t now_ns = clock_now_ns();
    if (!blame_pass(instance, now_ns))
        return false;
    if (call->kind == LOCK_CONDITION)
        retake_signal(word, call->most, now_ns);
    budget_count_unsampled(call->kind == LOCK_CONDITION ? BRIEF_SIGNAL_READS : BRIEF_WAKE_READS);
    return true;
}

/* Call it before the real function, and release_end after. */
void wake_begin(struct release *release, const struct word_call *call);

#endif
