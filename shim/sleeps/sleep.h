/*
 * A *sleep* is a wait on a futex, a condition or a semaphore. The shim cannot know whether it is
 * contention. It records each as a wait in its queue, with the traits by which the command decides.
 */
#ifndef SHIM_SLEEPS_SLEEP_H
#define SHIM_SLEEPS_SLEEP_H

#include "shim/identity/mappings.h"
#include "shim/identity/python_stacks.h"
#include "shim/sleeps/shared_words.h"
#include "shim/sleeps/yields.h"
#include "shim/waits/brief_wait.h"

/* In readings of the clock: what any sleep costs besides, as code runs cold after a switch. */
#define COLD_READS 14

enum sleep_outcome {
    SLEEP_WOKEN,
    SLEEP_TIMED_OUT,
    SLEEP_CUT_SHORT, /* by a signal handler, or by a word that had changed already */
    SLEEP_FAILED,    /* it is not recorded */
};

struct sleep {
    struct sleep_word *word; /* NULL if there was no room */
    struct shared_word shared;
    uint64_t ended_ns; /* set by sleep_wake_up */
    uint32_t futex_value;
    bool is_counted; /* among the word's sleepers */
    struct sleep_site code;
    struct call call; /* its lock is the word */
    struct wait wait;
};

extern hidden const struct primitive sleep_primitives[LOCK_KIND_COUNT];

bool sleep_begin_fully(struct sleep *sleep, const struct word_call *call);

/* All of an interpreter's locks sleep in the same C code, so only its own frames tell them apart.
 */
always_inline bool sleep_may_be_pythons(enum lock_kind kind)
{
    return kind == LOCK_SEMAPHORE && unlikely(python_is_here);
}

/* 0 unless it is known at a glance. */
always_inline wait_key sleep_known_queue(struct sleep_word *word, const struct sleep *sleep,
                                         uintptr_t site)
{
    if (load_relaxed(word->is_shared))
        return queue_of_word(load_relaxed(word->address));
    wait_key queue = load_relaxed(word->queue);
    if (sleep_may_be_pythons(load_relaxed(word->kind)))
        return 0;
    bool is_as_before = word_of_queue(queue)
                            ? load_relaxed(word->sleep_site) == (uint32_t)site
                            : queue == queue_of_code(sleep_site_recall(site, (uintptr_t)sleep));
    return is_as_before ? queue : 0;
}

always_inline bool sleep_begin_briefly(struct sleep *sleep, const struct word_call *call)
{
    struct sleep_word *word = sleep_word_find(call->address);
    bool is_evidence = sleeper.was_watched && sleeper.woken_from == call->address;
    if (!word || load_relaxed(word->kind) != call->kind || is_evidence || sleeper.timed_out_on ||
        (call->may_be_shared && !memory_is_known_private(call->address)))
        return false;
    wait_key queue = sleep_known_queue(word, sleep, call->site);
    sleep->call =
        (struct call){&sleep_primitives[call->kind], (void *)call->address, .site = call->site};
    if (!queue || !brief_wait_begin(&sleep->wait, &sleep->call, queue, call->kind))
        return false;
    uint64_t yielding_since_ns = yields_take_start_ns();
    if (yielding_since_ns)
        sleep->wait.began_ns = sleep->wait.blocked_ns = yielding_since_ns;
    sleep->word = word;
    sleep->futex_value = call->futex_value;
    if ((sleep->is_counted = call->kind == LOCK_CONDITION))
        sleep_word_count(word, call->site);
    else if (!load_relaxed(word->has_uncounted))
        store_relaxed(word->has_uncounted, true);
    return true;
}

/* Call it just before the real function. False if the sleep is passed on unseen, and has no end. */
always_inline bool sleep_begin(struct sleep *sleep, const struct word_call *call)
{
    return sleep_begin_briefly(sleep, call) || sleep_begin_fully(sleep, call);
}

/* Lets a wake of a further futex take the blame. Unless it is NULL, leave that word afterwards. */
struct sleep_word *sleep_also_on(const struct sleep *sleep, const void *address);

/* The first half of the end: reads the clock. False if there is no second half. */
always_inline bool sleep_wake_up(struct sleep *sleep)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): either beginning has set it */
    if (unlikely(!own_work_goes_on(sleep->wait.segment_id))) {
        wait_give_up(&sleep->wait);
        return false;
    }
    sleep->ended_ns = clock_now_ns();
    budget_count_unsampled(COLD_READS);
    return true;
}

void sleep_record_fully(struct sleep *sleep, enum sleep_outcome outcome, uint64_t until_ns);

always_inline void sleeper_note_wake(const struct sleep *sleep, wait_key queue)
{
    sleeper.woken_from = sleep->call.lock;
    sleeper.woken_queue = queue;
    sleeper.woken_ns = sleep->ended_ns;
    sleeper.futex_value = sleep->futex_value;
    sleeper.was_watched = sleep->wait.is_planned;
    sleeper.has_signalled = false;
}

/* The second half, once the thread has left the word. The sleep is taken to last to `until_ns`. */
always_inline void sleep_record(struct sleep *sleep, enum sleep_outcome outcome, uint64_t until_ns)
{
    bool is_plain = outcome == SLEEP_WOKEN || outcome == SLEEP_CUT_SHORT;
    if (!sleep->wait.is_brief || !is_plain || !brief_wait_end(&sleep->wait, until_ns))
        sleep_record_fully(sleep, outcome, until_ns);
    else if (outcome == SLEEP_WOKEN)
        sleeper_note_wake(sleep, sleep->wait.key);
    else
        sleeper.woken_from = NULL;
}

/* The whole end, for a sleep that has no mutex to take back. */
always_inline void sleep_end(struct sleep *sleep, enum sleep_outcome outcome)
{
    if (!sleep_wake_up(sleep))
        return;
    if (sleep->is_counted)
        sleep_word_leave(sleep->word, outcome == SLEEP_WOKEN);
    sleep_record(sleep, outcome, sleep->ended_ns);
}

#endif
