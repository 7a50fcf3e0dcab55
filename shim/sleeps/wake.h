/*
 * A *wake* is a futex wake, a signal, a broadcast or a post. It is to a queue of sleepers what a
 * release is to a lock: it takes the blame for all their sleep since the wake before it.
 */
#ifndef SHIM_SLEEPS_WAKE_H
#define SHIM_SLEEPS_WAKE_H

#include "shim/identity/mappings.h"
#include "shim/sleeps/sleep_words.h"
#include "shim/waits/release.h"

#define WAKE_ALL UINT32_MAX

/* Every wake asks this. Whether this thread, by a wake of this word, passes on what it was woken
 * for. */
always_inline bool wake_is_passing_on(const void *address)
{
    sleeper.has_signalled = true;
    return sleeper.woken_from == address;
}

/* Whether a wake has any use for the functions below. It does not touch the word. */
always_inline bool wake_needs_attention(const struct word_call *call)
{
    const struct sleep_word *word = sleep_word_find(call->address);
    return (word && (load_relaxed(word->sleepers) || wake_is_passing_on(call->address))) ||
           (unlikely(call->may_be_shared) && !memory_is_known_private(call->address));
}

/* Call it before the real function, and release_end after. */
void wake_begin(struct release *release, const struct word_call *call);

#endif
