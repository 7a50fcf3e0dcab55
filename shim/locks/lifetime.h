/* Follows locks as a host makes, names and destroys them. */
#ifndef SHIM_LOCKS_LIFETIME_H
#define SHIM_LOCKS_LIFETIME_H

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

always_inline bool last_birth_is_alike(struct registers caller)
{
    return callers_are_same(&last_birth.callers, caller.pc, caller.sp) &&
           last_birth.unloads == load_relaxed(shim.unloads);
}

void lock_initialised_slowly(const void *lock, enum lock_kind kind, uintptr_t pc, uintptr_t sp,
                             uintptr_t fp);
void lock_destroyed_slowly(const void *lock);
void lock_named(const void *lock, const char *name);

/*
 * Most short-lived locks are never sampled, and come at addresses that such locks have had before.
 * Then one entry of the map of births is all there is to change. False if there is more to do.
 */
always_inline bool replace_birth_quickly(const void *lock, uint16_t birth)
{
    uint64_t *home = address_map_home(&births->map, lock), dead = address_map_entry(lock, 0);
    if (unlikely((load_relaxed(*home) ^ dead) >= BIRTH_IS_CLASSED || self.hold_count))
        return false;
    store_relaxed(*home, dead | birth);
    return true;
}

always_inline bool note_birth_quickly(const void *lock, enum lock_kind kind, uint16_t place)
{
    if (unlikely(!replace_birth_quickly(lock, birth_of(lock, kind, place))))
        return false;
    births_count(place);
    return true;
}

/* Call it from the wrapper itself, whose caller is the birthplace. */
always_inline void lock_initialised(const void *lock, enum lock_kind kind)
{
    struct registers caller = calling_frame();
    if (unlikely(!last_birth_is_alike(caller) || !note_birth_quickly(lock, kind, last_birth.place)))
        lock_initialised_slowly(lock, kind, caller.pc, caller.sp, caller.fp);
}

always_inline void lock_destroyed(const void *lock)
{
    if (unlikely(!load_relaxed(births) || !replace_birth_quickly(lock, 0)))
        lock_destroyed_slowly(lock);
}

#endif
