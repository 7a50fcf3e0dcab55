/*
 * Walks the frames of a Python thread, for the shim and the observer alike. The thread must stand
 * still meanwhile. What makes no sense cuts the walk short.
 */
#ifndef SHIM_PYTHON_FRAMES_H
#define SHIM_PYTHON_FRAMES_H

#include "shim/python/layout.h"

struct python_thread {
    uint64_t interpreter, state; /* 0 before the first */
    uint64_t id;                 /* its pthread_t */
    uint64_t next;
    unsigned visited;
};

/* Moves on to the next thread of any interpreter. False after the last. */
bool python_next_thread(const struct python_layout *layout, struct python_memory *memory,
                        struct python_thread *thread);

struct python_frame {
    uint64_t code;
    uint64_t position; /* as the frame has it */
    uint32_t copy;     /* of the bytecode */
    bool is_entry;     /* C code called it */
};

#define PYTHON_NOT_ITS_STATE (-1)

/* Innermost first. Returns their number, or PYTHON_NOT_ITS_STATE if `id` has another by now. */
int python_walk(const struct python_layout *layout, struct python_memory *memory, uint64_t state,
                uint64_t id, struct python_frame *frames, int most, bool *is_cut);

/* What tells one place in some code from any other. It has no padding, so it can be hashed. */
struct python_place {
    uint64_t name, file, lines; /* objects */
    int32_t first_line;
    int32_t instruction; /* in units of two bytes; negative before the first */
};

bool python_place_of(const struct python_layout *layout, struct python_memory *memory,
                     const struct python_frame *frame, struct python_place *place);

#endif
