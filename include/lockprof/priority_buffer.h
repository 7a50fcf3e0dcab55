/*
 * Keeps a bounded sample of a stream of any length, by priority sampling: an event's priority is
 * its importance over a uniform draw, and the highest priorities stay. Weighted sums over what
 * stays are unbiased for the whole stream and for any part of it, however late that part came.
 *
 * The buffer hands out slot numbers; the caller keeps the events, in an array as long as the
 * buffer's. One thread at a time may use a buffer.
 */
#ifndef LOCKPROF_PRIORITY_BUFFER_H
#define LOCKPROF_PRIORITY_BUFFER_H

#include <lockprof/random.h>

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Room for one event. Its fields are the library's. */
struct lockprof_priority_entry {
    double importance; /* of the event in the slot with this entry's index */
    double priority;   /* with `slot`, an item of a heap that has the lowest priority first */
    uint32_t slot;
};

struct lockprof_priority_buffer {
    struct lockprof_priority_entry *entries;
    uint32_t capacity;
    uint32_t count;   /* slots 0 to count - 1 are in use */
    double threshold; /* the highest priority that was dropped */
};

/*
 * Starts or empties a buffer over the caller's array. Returns 0, or -EINVAL unless `capacity` is
 * from 2 (with one slot, estimates have infinite variance) to INT32_MAX.
 */
int lockprof_priority_buffer_start(struct lockprof_priority_buffer *buffer,
                                   struct lockprof_priority_entry *entries, uint32_t capacity);

/*
 * Returns the slot in which to store the event, over whatever was there; -ENOSPC if the event is
 * dropped; or -EINVAL unless `importance` is from 1e-290 to 1e290. Errors are least when the
 * importance is the quantity to be summed.
 */
int lockprof_priority_buffer_offer(struct lockprof_priority_buffer *buffer, double importance,
                                   struct lockprof_random *random);

/*
 * How many events the one in `slot` stands for, or 0 if the slot is unused. Each offer may change
 * every weight, so read them when the stream has ended.
 */
double lockprof_priority_buffer_weight(const struct lockprof_priority_buffer *buffer,
                                       uint32_t slot);

#ifdef __cplusplus
}
#endif

#endif
