/* Follows locks as a host makes, names and destroys them. */
#ifndef SHIM_EVENTS_LIFETIME_H
#define SHIM_EVENTS_LIFETIME_H

#include "shim/identity/births.h"
#include "shim/runtime/thread.h"
#include "shim/unwind/callers.h"

/* The birthplace of the last lock that this thread made. */
struct last_birth {
    struct callers callers;
    uint32_t unloads;
    uint16_t place;
};

extern hidden __thread struct last_birth last_birth __attribute__((tls_model("initial-exec")));

void lock_initialised_slowly(const void *lock, enum lock_kind kind, uintptr_t pc, uintptr_t sp,
                             uintptr_t fp);
void lock_destroyed(const void *lock);
void lock_named(const void *lock, const char *name);

/*
 * Most short-lived locks are never sampled, and come at addresses that such locks have had before.
 * Then one entry of the map of births is all there is to change: whatever else was kept about a
 * marked lock became void when its byte was cleared. False if there is more to do.
 */
always_inline bool note_birth_quickly(const void *lock, unsigned char *spare, uint16_t place)
{
    uint64_t *home = address_map_home(&births->map, lock);
    uint64_t dead = address_map_entry(lock, 0), before = load_relaxed(*home) ^ dead;
    if (unlikely(before && before >> 15 != BIRTH_IS_MARKED >> 15) ||
        unlikely(self.hold_count || !spare || !memory_is_known_private(lock)))
        return false;
    store_relaxed(*spare, MARK_BORN);
    store_relaxed(*home, dead | place | BIRTH_IS_MARKED);
    births_count(place);
    return true;
}

/* Call it from the wrapper itself, whose caller is the birthplace. `spare` is the lock's byte. */
always_inline void lock_with_byte_initialised(const void *lock, enum lock_kind kind,
                                              unsigned char *spare)
{
    struct registers caller = calling_frame();
    if (unlikely(!callers_are_same(&last_birth.callers, caller.pc, caller.sp) ||
                 last_birth.unloads != load_relaxed(shim.unloads) ||
                 !note_birth_quickly(lock, spare, last_birth.place)))
        lock_initialised_slowly(lock, kind, caller.pc, caller.sp, caller.fp);
}

always_inline void lock_initialised(const void *lock, enum lock_kind kind)
{
    lock_with_byte_initialised(lock, kind, lock_spare_byte(lock, kind));
}

/* `marks` is what the lock's spare byte held, or 0. */
always_inline void marked_lock_destroyed(const void *lock, unsigned char marks)
{
    if (likely(marks == MARK_BORN && !self.hold_count && load_relaxed(births))) {
        uint64_t *home = address_map_home(&births->map, lock);
        uint64_t dead = address_map_entry(lock, 0);
        if (likely((load_relaxed(*home) ^ dead) >> 15 == BIRTH_IS_MARKED >> 15)) {
            store_relaxed(*home, dead);
            return;
        }
    }
    lock_destroyed(lock);
}

#endif
