/* The functions in which well-known locks, and well-known idle threads, go to sleep. */
#ifndef LOCKPROF_ANALYSIS_KNOWN_FRAMES_H
#define LOCKPROF_ANALYSIS_KNOWN_FRAMES_H

#include "lockprof/profile/profile.h"

struct known_frame {
    const char *pattern; /* of a function's name; `*` stands for any text */
    enum wait_group group;
    const char *what; /* "a Rust Mutex" */
};

/* The entry for one function, or NULL. */
const struct known_frame *known_frame_of(const char *function);

/* The entry for a class that its name gives away, as in a stripped Python; or NULL. */
const struct known_frame *known_frame_of_lock(const struct profile_lock *lock);

/* Whether it lies in the global in which CPython keeps the GIL: a condition and its mutex. */
bool is_in_python_runtime(const struct profile_lock *lock);

/* Whether the leaf of a stack in one of Go's profiles is a channel, select, Cond or WaitGroup. */
bool is_go_wait_for_no_lock(const char *leaf);

/* What usually helps against the lock of a waiter's row, if that is a well-known one; or NULL. */
const char *known_remedy(const struct profile *profile, const struct row_key *waiter);

/* Remembers the answers for one profile's frames. */
struct known_frames;
struct known_frames *known_frames_new(const struct profile *profile);
void known_frames_free(struct known_frames *known);

/* The entry for the innermost known frame near the leaf of a stack, or NULL. */
const struct known_frame *known_frame_in(struct known_frames *known, uint32_t stack);

#endif
