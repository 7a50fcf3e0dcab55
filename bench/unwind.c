/* Times a walk of 20 frames beside libunwind's cached trace of the same stack. */
#define UNW_LOCAL_ONLY
#include "shim/unwind/unwind.h"

#include <libunwind.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <ucontext.h>

enum {
    DEPTH = 20,
    CAPACITY = 64,
    ROUNDS = 101,
    WALKS = 1000,
    COLD_WALKS = 20
};

static struct unwind_thread thread;

static size_t walk_ours(void)
{
    uintptr_t frames[CAPACITY];
    bool truncated;
    return unwind_stack(&thread, frames, CAPACITY, &truncated);
}

static size_t walk_cold(void)
{
    unwind_forget();
    return walk_ours();
}

static size_t only_forget(void)
{
    unwind_forget();
    return 0;
}

static size_t walk_libunwind(void)
{
    void *frames[CAPACITY];
    return (size_t)unw_backtrace(frames, CAPACITY);
}

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static __attribute__((noinline)) double time_ns(size_t (*volatile walk)(void), int walks,
                                                size_t *depth)
{
    double start = now_ns();
    for (int i = 0; i < walks; i++)
        *depth = walk();
    return (now_ns() - start) / walks;
}

static int compare(const void *left, const void *right)
{
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

static void print_row(const char *name, double *values, const char *unit)
{
    qsort(values, ROUNDS, sizeof *values, compare);
    printf("  %-18s %8.2f %-2s (quartiles %.2f to %.2f)\n", name, values[ROUNDS / 2], unit,
           values[ROUNDS / 4], values[3 * ROUNDS / 4]);
}

/* Does nothing, and returns false, while the stack is not yet deep enough. */
static __attribute__((noinline)) bool measure(void)
{
    double ours[ROUNDS], theirs[ROUNDS], ratio[ROUNDS], cold[ROUNDS];
    size_t depth, their_depth;
    time_ns(walk_ours, 1, &depth);
    if (depth < DEPTH)
        return false;
    for (int round = 0; round < ROUNDS; round++) {
        cold[round] = -time_ns(only_forget, COLD_WALKS, &depth);
        cold[round] += time_ns(walk_cold, COLD_WALKS, &depth);
        ours[round] = time_ns(walk_ours, WALKS, &depth);
        theirs[round] = time_ns(walk_libunwind, WALKS, &their_depth);
        ratio[round] = ours[round] / theirs[round];
    }
    printf("%zu frames (libunwind finds %zu)\n", depth, their_depth);
    print_row("warm", ours, "ns");
    print_row("libunwind, warm", theirs, "ns");
    print_row("ratio", ratio, "x");
    print_row("nothing cached", cold, "ns");
    return true;
}

/* Distinct functions with frames of distinct sizes, as in a real stack. */
#define LEVEL(number, next)                                    \
    static __attribute__((noinline)) void level_##number(void) \
    {                                                          \
        volatile char local[24 * (number)];                    \
        local[0] = 0;                                          \
        if (!measure())                                        \
            next();                                            \
        local[0]++;                                            \
    }

// clang-format off
LEVEL(17, abort) LEVEL(16, level_17) LEVEL(15, level_16) LEVEL(14, level_15) LEVEL(13, level_14)
LEVEL(12, level_13) LEVEL(11, level_12) LEVEL(10, level_11) LEVEL(9, level_10) LEVEL(8, level_9)
LEVEL(7, level_8) LEVEL(6, level_7) LEVEL(5, level_6) LEVEL(4, level_5) LEVEL(3, level_4)
LEVEL(2, level_3) LEVEL(1, level_2)

int main(void)
// clang-format on
{
    static char stack[1 << 18];
    static ucontext_t caller, coroutine;
    unwind_init();
    printf("the thread's own stack: ");
    level_1();

    printf("a coroutine's stack: ");
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, level_1, 0);
    return swapcontext(&caller, &coroutine) != 0;
}
