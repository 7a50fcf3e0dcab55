/*
 * Who holds a lock that others wait for. A waiter notes the holder each time it goes to sleep, and
 * a thread notes each such lock that it takes or releases. Each writes only to its own record, and
 * the newest sighting of a lock says who holds it now. None of this needs own work.
 */
#ifndef SHIM_RECORDING_SIGHTINGS_H
#define SHIM_RECORDING_SIGHTINGS_H

#include "shim/runtime/clock.h"
#include "shim/runtime/process.h"
#include "shim/runtime/thread.h"

/* The time of a sighting: `now_ns` if the caller has it, else from a clock that is cheap. */
static inline uint64_t sighting_time_ns(uint64_t now_ns)
{
    return now_ns ? now_ns : clock_is_cheap() ? clock_now_ns() : clock_coarse_ns();
}

/* Notes that this thread has taken, or has released, a lock that has waiters. */
void sighting_note(const void *lock, enum sighting_kind kind, uint64_t at_ns);

/* When this thread took the lock, if it had waiters then; else 0. It is forgotten from here on. */
uint64_t sighting_take_ns(const void *lock);

/* When this thread last took or released the lock while it had waiters; 0 if it has no note. */
uint64_t sighting_newest_ns(const void *lock);

/* Copies this thread's notes into the record in which it is about to show a wait. */
void sightings_show(struct segment_waiter *waiter);

#endif
