/*
 * State for each lock that has been contended lately. An idle lock's entry goes to another lock;
 * its totals are in the segment and stay. Any thread may call these at any time: a race can
 * misplace a sample, but never a store.
 */
#ifndef SHIM_BLAME_INSTANCE_H
#define SHIM_BLAME_INSTANCE_H

#include "shim/base/wait_key.h"
#include "shim/identity/marks.h"
#include "shim/runtime/process.h"
#include "shim/sharing/places.h"

#define INSTANCE_SET_BITS 8
#define INSTANCE_WAYS 4

struct instance {
    /* Every contended call reads this cache line, and few write it. */
    wait_key key;   /* 0 in an entry never used; the first way of a set is used first */
    uint16_t class; /* 0 once the lock is gone, or has been named */
    bool is_marked;
    uint8_t tuning; /* under which the share below was set */
    uint32_t unloads;
    uint32_t tracked_of_2_32; /* the share of waits to track, until the next field's time */
    bool is_shared;           /* with other processes: its waiters are on the board */
    bool has_spare_byte;
    bool was_contended;
    bool is_brief; /* a wait that the share leaves out may take the short way: see brief_wait.h */
    uint64_t thinned_until_ns; /* by the coarse clock */
    double wait_ns;
    uint64_t scan_until_ns;  /* 0 while every wait is tracked */
    float track_probability; /* lately */
    uint16_t last_stall;     /* its place in the log, which another may have taken since */

    _Alignas(64) uint64_t waiting; /* these three are blame.h's */
    uint64_t charged;
    uint64_t wake_up_ns;
    struct lockprof_lock_state sampling;

    _Alignas(64) uint64_t unseen_holder_ns; /* like wake_up_ns, these two are not yet recorded */
    uint64_t dead_holder_ns;
    uint64_t counted_rest_ns; /* how much of those three was counted, and not estimated */
    uint64_t shared_key;
    uint32_t places_changes; /* when that key was found */
    uint32_t released_step;  /* about when it was last released to a waiter; see blame.h */
    uint64_t charged_ns;     /* about when blame was last charged */
};

struct instances {
    struct instance sets[1 << INSTANCE_SET_BITS][INSTANCE_WAYS];
};

extern hidden struct room instances_room;

always_inline struct instance *instance_set(wait_key key)
{
    return ((struct instances *)instances_room.start)
        ->sets[hash_lock((const void *)key, INSTANCE_SET_BITS)];
}

/* It does not touch the lock, which may be gone. NULL before start-up. */
always_inline struct instance *instance_find(wait_key key)
{
    if (unlikely(!load_relaxed(instances_room.start)))
        return NULL;
    struct instance *set = instance_set(key);
    for (int way = 0; way < INSTANCE_WAYS; way++) {
        wait_key occupant = load_relaxed(set[way].key);
        if (likely(!occupant))
            break;
        if (occupant == key)
            return &set[way];
    }
    return NULL;
}

/* A lock without a spare byte cannot be marked, but a successor that has one shows by that. */
static inline bool instance_is_of_former_lock(const struct instance *instance, wait_key key,
                                              enum lock_kind kind)
{
    return instance->is_marked
               ? !lock_is_marked(lock_of_key(key), kind)
               : !instance->has_spare_byte && lock_spare_byte(lock_of_key(key), kind);
}

/* Whether the entry still describes the lock that is now at its address. */
static inline bool instance_is_current(const struct instance *instance, wait_key key,
                                       enum lock_kind kind)
{
    return load_relaxed(instance->class) && instance->unloads == load_relaxed(shim.unloads) &&
           (!instance->is_shared ||
            instance->places_changes == load_relaxed(shared_places_changes)) &&
           !instance_is_of_former_lock(instance, key, kind);
}

#endif
