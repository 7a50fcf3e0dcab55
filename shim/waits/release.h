/*
 * Releases a lock on the host's behalf. Before the real release only the clock is read and the
 * blame taken; stacks and tables wait until after it. None of these touches the lock.
 */
#ifndef SHIM_WAITS_RELEASE_H
#define SHIM_WAITS_RELEASE_H

#include "shim/blame/blame.h"
#include "shim/waits/brief_wait.h"
#include "shim/waits/holds.h"

/* Whether a release of this lock has any use for the functions below. */
always_inline bool release_needs_attention(const void *lock)
{
    if (unlikely(self.hold_count) && hold_find(lock))
        return true;
    const struct instance *instance = instance_find(key_of_lock(lock));
    return unlikely(instance) && blame_is_due(instance);
}

/* For a release whose waiters are not tracked. They must not go on naming this thread as holder. */
void release_note_unblamed(const void *lock, const struct instance *instance);

/* For a lock that has waiters: does all that its release needs, if that is little. */
always_inline bool release_passes(const void *lock)
{
    if (unlikely(self.hold_count) && hold_find(lock))
        return false;
    struct instance *instance = instance_find(key_of_lock(lock));
    if (!instance || !blame_is_due(instance)) {
        release_note_unblamed(lock, instance);
        return true;
    }
    if (!instance_is_brief(instance))
        return false;
    uint64_t now_ns = clock_now_ns();
    if (!blame_pass(instance, now_ns))
        return false;
    blame_note_release(instance, now_ns);
    sighting_note(lock, SIGHTING_RELEASED, now_ns);
    budget_count_unsampled(2);
    return true;
}

/* Ends this thread's hold, if it is being followed. */
void release_begin(struct release *release, const void *lock, enum lock_mode mode);

/* Before a lock that has waiters is released: they may all be in other processes. */
void release_look_for_sharing(const void *lock, enum lock_kind kind);

/* Takes the blame for the waiting that has accrued. Call it before any waiter is woken. */
void release_take_blame(struct release *release);

void release_end(struct release *release);

#endif
