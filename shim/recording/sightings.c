#include "shim/recording/sightings.h"

#include <string.h>

/* The record's last place is for a lock that the thread holds for reading. */
_Static_assert(THREAD_SIGHTINGS == WAITER_SIGHTINGS - 1, "one place is left over");

static bool is_held(const struct segment_sighting *sighting)
{
    return sighting->instance && sighting->at_ns % SIGHTING_KINDS == SIGHTING_TAKEN;
}

/* A record may have gone to another thread, and a forked child's segment may not be made yet. */
static void show(const struct segment_sighting *sighting)
{
    if (!self.waiter || !thread_is_set_up())
        return;
    struct segment_waiter *waiter = &shim.segment->waiters[self.waiter];
    if (waiter->tid == self.tid)
        waiter->sightings[sighting - self.sightings] = *sighting;
}

void sighting_note(const void *lock, enum sighting_kind kind, uint64_t at_ns)
{
    struct segment_sighting *place = self.sightings;
    for (struct segment_sighting *other = place + 1;
         other < self.sightings + THREAD_SIGHTINGS && place->instance != (uintptr_t)lock; other++) {
        bool is_staler =
            is_held(other) == is_held(place) ? other->at_ns < place->at_ns : is_held(place);
        if (other->instance == (uintptr_t)lock || is_staler)
            place = other;
    }
    *place = (struct segment_sighting){(uintptr_t)lock, at_ns - at_ns % SIGHTING_KINDS + kind};
    show(place);
}

uint64_t sighting_take_ns(const void *lock)
{
    for (struct segment_sighting *own = self.sightings; own < self.sightings + THREAD_SIGHTINGS;
         own++) {
        if (own->instance != (uintptr_t)lock || !is_held(own))
            continue;
        uint64_t taken_ns = own->at_ns;
        own->at_ns += SIGHTING_RELEASED - SIGHTING_TAKEN;
        show(own);
        return taken_ns;
    }
    return 0;
}

uint64_t sighting_newest_ns(const void *lock)
{
    for (size_t i = 0; i < THREAD_SIGHTINGS; i++)
        if (self.sightings[i].instance == (uintptr_t)lock)
            return self.sightings[i].at_ns;
    return 0;
}

void sightings_show(struct segment_waiter *waiter)
{
    memcpy(waiter->sightings, self.sightings, sizeof self.sightings);
    struct segment_sighting reading = {0, SIGHTING_READING};
    for (uint32_t i = 0; i < self.hold_count; i++)
        if (self.holds[i].mode == MODE_READ)
            reading.instance = self.holds[i].key;
    waiter->sightings[THREAD_SIGHTINGS] = reading;
}
