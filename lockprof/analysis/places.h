/*
 * Where each class of sleep lies in its threads' code: at the *place of rest* that they come back
 * to between pieces of work, or in the middle of one. Only the shapes of stacks count, so it holds
 * for stripped programs. Threads are *kin* if they sleep in the same class, or run the same outer
 * code.
 */
#ifndef LOCKPROF_ANALYSIS_PLACES_H
#define LOCKPROF_ANALYSIS_PLACES_H

#include "lockprof/profile/profile.h"

struct place {
    uint32_t stack;     /* of its heaviest sleep; 0 if it has none */
    unsigned depth;     /* in frames of the program's own */
    unsigned junctions; /* frames of it from which kin were also seen to go another way */
    unsigned below;     /* its frames past the outermost from which kin go to wait, or to wake it */
    unsigned sleepers, kin; /* threads; the second includes the first */
    bool is_only_wait;      /* kin were blocked nowhere else */
    double from_deeper_ns;  /* sleep that was ended from much deeper code */
    double by_stranger_ns;  /* sleep that was ended by a thread that is no kin */
    double by_busy_stranger_ns;
    double strangers_running; /* on average, queued ones included; 0 without the observer */
};

/* One for each lock of the profile; zero but for sleeps. Free the array with g_free. */
struct place *places_of(const struct profile *profile);

/*
 * Whether a lock is only the way to a place of rest, as where a pool shares one receiver: one of
 * its threads at a time is idle inside the function that takes it, and the rest wait behind.
 * One for each lock, once the sleeps have been judged. Free the array with g_free.
 */
bool *gates_to_rest(const struct profile *profile);

#endif
