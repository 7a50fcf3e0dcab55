/* Captures the calling thread's stack into the segment. */
#ifndef SHIM_IDENTITY_STACKS_H
#define SHIM_IDENTITY_STACKS_H

#include "shim/segment/tables.h"

/* As many of its own frames as the shim may have under the host's. */
#define STACK_OWN_FRAMES 16

/* Gives the host's return addresses, and their number. `frames` needs room for the shim's too. */
size_t stack_walk(uintptr_t *frames, uint32_t max_frames, bool *is_truncated);

/* The index of a stack whose modules are known already; 0 if the table has no room for it. */
uint16_t stack_intern(const segment_address *frames, size_t depth, bool is_truncated,
                      enum fill fill);

/* The stack's index, without the shim's own frames; 0 if the table has no room for it. */
uint16_t stack_capture(uint32_t max_frames, enum fill fill);

/* The same with as many Python frames besides, which cost some thirty times as much. */
uint16_t stack_capture_with_python(uint32_t max_frames, enum fill fill);

/* How many of the table's frames a stack takes: each block but its last ends in a link. */
static inline uint32_t stack_room_for(uint32_t depth)
{
    return FRAME_BLOCK * (depth < 2 ? 1 : (depth + FRAME_BLOCK - 3) / (FRAME_BLOCK - 1));
}

/* Clears the record of an evicted stack, and gives its frames back. */
void stack_clear(uint32_t stack);

#endif
