/* Two clocks: a precise one for durations, and the kernel's tick, which is cheaper to read. */
#ifndef SHIM_RUNTIME_CLOCK_H
#define SHIM_RUNTIME_CLOCK_H

#include "shim/base/support.h"

#include <time.h>

/* Written at start-up, and by the one thread that is steering. */
struct clock {
    uint64_t ns_per_cycle; /* times 2^32; 0 if the cycle counter is not in use */
    uint64_t base_cycles;
    uint64_t base_ns;
    __typeof__(clock_gettime) *read; /* glibc's own, once the shim has started */
    clockid_t fallback;
    uint32_t read_ns; /* what reading the precise clock costs */
    bool is_in_vdso;  /* CLOCK_MONOTONIC needs no system call */
    uint64_t tick_ns;
};

extern hidden struct clock shim_clock;

static inline uint64_t clock_read_ns(clockid_t id)
{
    struct timespec now = {0, 0};
    shim_clock.read(id, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline uint64_t clock_coarse_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC_COARSE);
}

/* CLOCK_MONOTONIC, or its coarse twin if reading it takes a system call that may not be made. */
uint64_t clock_monotonic_ns(void);

/* The CPU time of the process or the thread, by a system call; 0 if that may not be made. */
uint64_t clock_cpu_ns(clockid_t id);

/* Close to CLOCK_MONOTONIC, but it may drift from it: compare it only with itself. */
static inline uint64_t clock_now_ns(void)
{
#ifdef __x86_64__
    int64_t ns_per_cycle = (int64_t)load_relaxed(shim_clock.ns_per_cycle);
    if (likely(ns_per_cycle)) {
        int64_t cycles = (int64_t)(__builtin_ia32_rdtsc() - shim_clock.base_cycles);
        return shim_clock.base_ns + (uint64_t)(((__int128)cycles * ns_per_cycle) >> 32);
    }
#endif
    return load_relaxed(shim_clock.fallback) == CLOCK_MONOTONIC ? clock_monotonic_ns()
                                                                : clock_coarse_ns();
}

/* The cycle counter can be read while an earlier instruction still waits for memory. Not here. */
static inline uint64_t clock_now_in_order_ns(void)
{
#ifdef __x86_64__
    __builtin_ia32_lfence();
#endif
    return clock_now_ns();
}

/* The cycle counter is calibrated over the start-up work that is done between these two. */
void clock_begin_setup(uint32_t choice);
void clock_end_setup(void);

/* Whether it is fine enough to measure the profiler's own overhead with. */
bool clock_is_fit(void);

/* Whether it can be read with no system call, and so for every wait. */
bool clock_is_cheap(void);

/* Gives up the cycle counter, and returns true, if it has strayed since the last call. */
bool clock_check(void);

/* Gives up a clock that needs a system call. */
void clock_confine(void);

#endif
