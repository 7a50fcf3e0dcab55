/*
 * A *sleep* is a wait on a futex, a condition or a semaphore. The shim cannot know whether it is
 * contention. It records each as a wait in its queue, with the traits by which the command decides.
 */
#ifndef SHIM_SLEEPS_SLEEP_H
#define SHIM_SLEEPS_SLEEP_H

#include "shim/sleeps/shared_words.h"
#include "shim/waits/wait.h"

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
    struct sleep_site code;
    struct call call; /* its lock is the word */
    struct wait wait;
};

/* Call it just before the real function. False if the sleep is passed on unseen, and has no end. */
bool sleep_begin(struct sleep *sleep, const struct word_call *call);

/* Lets a wake of a further futex take the blame. Unless it is NULL, leave that word afterwards. */
struct sleep_word *sleep_also_on(const struct sleep *sleep, const void *address);

/* The first half of the end: reads the clock. False if there is no second half. */
bool sleep_wake_up(struct sleep *sleep);

/* The second half, once the thread has left the word. The sleep is taken to last to `until_ns`. */
void sleep_record(struct sleep *sleep, enum sleep_outcome outcome, uint64_t until_ns);

/* The whole end, for a sleep that has no mutex to take back. */
void sleep_end(struct sleep *sleep, enum sleep_outcome outcome);

#endif
