/* Tests of the unwinder that need only libc and libgcc, so that they also run under qemu. */
#ifndef TESTS_UNWIND_SELFCHECK_H
#define TESTS_UNWIND_SELFCHECK_H

#include "shim/unwind/unwind.h"
#include "tests/unwind/shapes.h"

#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                            \
    do {                                                                            \
        if (!(condition)) {                                                         \
            fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
            _Exit(1);                                                               \
        }                                                                           \
    } while (0)

enum {
    CAPACITY = 1024
};

struct trace {
    uintptr_t frames[CAPACITY];
    size_t count;
    bool truncated;
};

/* What the calling thread's last call of `record` found. */
extern __thread struct trace recorded;
void record(void);

void check_coroutines(void);
void check_foreign_code(void);
void check_stack_use(void);
void check_confinement(void);

#endif
