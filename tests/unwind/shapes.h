/* Stacks of every kind that compilers and libc make. Each calls `visit` at its deepest point. */
#ifndef TESTS_UNWIND_SHAPES_H
#define TESTS_UNWIND_SHAPES_H

#include <stddef.h>

typedef void visitor(void);

struct shape {
    const char *name;
    void (*build)(visitor *visit);
};

extern const struct shape shapes[];
extern const size_t shape_count;

/* Plain, variable-size, realigned and large frames, one inside the other. */
void through_mixed_frames(visitor *visit);

/* Runs `visit` as a coroutine, on the given stack. */
void on_context(visitor *visit, void *stack, size_t size);

#endif
