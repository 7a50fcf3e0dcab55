#include "sampler/numbers.h"

#include <lockprof/priority_buffer.h>

#include <errno.h>

int lockprof_priority_buffer_start(struct lockprof_priority_buffer *buffer,
                                   struct lockprof_priority_entry *entries, uint32_t capacity)
{
    if (!entries || capacity < 2 || capacity > INT32_MAX)
        return -EINVAL;
    *buffer = (struct lockprof_priority_buffer){.entries = entries, .capacity = capacity};
    return 0;
}

static void put(struct lockprof_priority_entry *place, double priority, uint32_t slot)
{
    place->priority = priority;
    place->slot = slot;
}

static uint32_t append(struct lockprof_priority_buffer *buffer, double priority)
{
    struct lockprof_priority_entry *heap = buffer->entries;
    uint32_t slot = buffer->count++, at = slot;
    for (; at && heap[(at - 1) / 2].priority > priority; at = (at - 1) / 2)
        put(&heap[at], heap[(at - 1) / 2].priority, heap[(at - 1) / 2].slot);
    put(&heap[at], priority, slot);
    return slot;
}

static uint32_t replace_lowest(struct lockprof_priority_buffer *buffer, double priority)
{
    struct lockprof_priority_entry *heap = buffer->entries;
    uint32_t slot = heap[0].slot, at = 0;
    for (uint32_t child; (child = 2 * at + 1) < buffer->count; at = child) {
        if (child + 1 < buffer->count && heap[child + 1].priority < heap[child].priority)
            child++;
        if (heap[child].priority >= priority)
            break;
        put(&heap[at], heap[child].priority, heap[child].slot);
    }
    put(&heap[at], priority, slot);
    return slot;
}

int lockprof_priority_buffer_offer(struct lockprof_priority_buffer *buffer, double importance,
                                   struct lockprof_random *random)
{
    /* The bounds keep the priority finite for the smallest draw. */
    if (!within(importance, 1e-290, 1e290))
        return -EINVAL;
    double priority = importance / lockprof_random_uniform(random);
    bool is_full = buffer->count == buffer->capacity;
    if (is_full) {
        double lowest = buffer->entries[0].priority;
        buffer->threshold = at_least(at_most(priority, lowest), buffer->threshold);
        if (priority <= lowest)
            return -ENOSPC;
    }
    uint32_t slot = is_full ? replace_lowest(buffer, priority) : append(buffer, priority);
    buffer->entries[slot].importance = importance;
    return (int)slot;
}

double lockprof_priority_buffer_weight(const struct lockprof_priority_buffer *buffer, uint32_t slot)
{
    if (slot >= buffer->count)
        return 0;
    /* Given the others' draws, it stayed with probability importance / threshold, at most 1. */
    return at_least(buffer->threshold / buffer->entries[slot].importance, 1);
}
