/*
 * A thread that is signalled takes its mutex back inside glibc, where no wrapper sees it wait. So
 * the signal is stamped, and the mutex's releases say whether it was held meanwhile. If it was, the
 * time from the signal to the return is a wait for the mutex, and those releases take the blame.
 */
#ifndef SHIM_SLEEPS_RETAKE_H
#define SHIM_SLEEPS_RETAKE_H

#include "shim/sleeps/sleep.h"

/* After sleep_begin on a condition, with its mutex still held. */
void retake_prepare(const struct sleep *sleep, const void *mutex);

/* Marks up to `most` sleepers of a condition as on their way to its mutex. Returns how many. */
uint32_t retake_signal(struct sleep_word *word, uint32_t most, uint64_t now_ns);

/* Call it before a release that finds waiters takes its blame. It does not touch the mutex. */
void retake_note_release(const void *mutex);

/*
 * After sleep_wake_up: takes the thread out of its word. Returns when its wait for the mutex began,
 * or 0 if it had none.
 */
uint64_t retake_finish(const struct sleep *sleep, bool was_woken);

#endif
