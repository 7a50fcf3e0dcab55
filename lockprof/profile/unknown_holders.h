/* Blame that could not be put on any holder, with the reason. */
#ifndef LOCKPROF_PROFILE_UNKNOWN_HOLDERS_H
#define LOCKPROF_PROFILE_UNKNOWN_HOLDERS_H

#include "lockprof/profile/profile.h"

enum unknown_holder {
    HOLDER_DIED,
    HOLDER_UNPROFILED,
    HOLDER_UNSEEN,
    HOLDER_UNSAMPLED,
    HOLDER_ELSEWHERE,
    HOLDER_NOT_KEPT,
    HOLDER_UNCAUGHT,
    HOLDER_ABSENT,
    HOLDER_ENDED,
    HOLDER_FORKED,
    HOLDER_STILL_HOLDING,
    UNKNOWN_HOLDER_COUNT
};

/* A stack of two frames: the reason, and NAME_UNKNOWN_HOLDER as its leaf. */
uint32_t unknown_holder_stack(struct profile *profile, enum unknown_holder reason);

/* For such a stack, its reason as a clause: "it died holding the lock". Else NULL. */
const char *unknown_holder_reason(const struct profile *profile, uint32_t stack);

/* Whether the stack says that the lock will never be released. */
bool holder_is_gone(const struct profile *profile, uint32_t stack);

/*
 * A lock that processes share has its wait in some and its blame in others. Once a profile is
 * whole, this gives the wait that has no blame to HOLDER_ELSEWHERE. Do it again after a merge.
 */
void unknown_holders_settle(struct profile *profile);

#endif
