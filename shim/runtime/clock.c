#include "shim/runtime/clock.h"

#include "shim/base/definitions.h"
#include "shim/base/kernel_calls.h"
#include "shim/contract/settings.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Reading a clock that the vDSO serves takes far less. */
#define SLOW_READ_NS 250

struct clock shim_clock = {.read = clock_gettime, .fallback = CLOCK_MONOTONIC};

static uint64_t read_by_system_call(clockid_t id)
{
    if (!kernel_calls_begin())
        return 0;
    uint64_t now_ns = clock_read_ns(id);
    kernel_calls_end();
    return now_ns;
}

uint64_t clock_monotonic_ns(void)
{
    return likely(load_relaxed(shim_clock.is_in_vdso)) ? clock_read_ns(CLOCK_MONOTONIC)
                                               : read_by_system_call(CLOCK_MONOTONIC) ?: clock_coarse_ns();
}

uint64_t clock_cpu_ns(clockid_t id)
{
    return read_by_system_call(id);
}

static uint32_t measure_read_ns(void)
{
    enum {
        READS = 8
    };
    uint64_t least_ns = UINT32_MAX;
    for (int round = 0; round < 4; round++) {
        uint64_t first_ns = clock_now_ns(), last_ns = first_ns;
        for (int i = 0; i < READS; i++)
            last_ns = clock_now_ns();
        if (elapsed_ns(first_ns, last_ns) < least_ns)
            least_ns = elapsed_ns(first_ns, last_ns);
    }
    return (uint32_t)(least_ns / READS);
}

/* A kernel that trusts the cycle counter serves its clock from it. */
static void measure_cost(void)
{
    store_relaxed(shim_clock.read_ns, measure_read_ns());
    store_relaxed(shim_clock.is_in_vdso,
                  shim_clock.fallback == CLOCK_MONOTONIC && shim_clock.read_ns && clock_is_cheap());
}

#ifdef __x86_64__

/* Long enough for the error of two readings to be about a thousandth of it. */
#define CALIBRATION_NS 60000

struct reading {
    uint64_t cycles;
    uint64_t ns;
};

static struct reading first_reading, checked_reading;

/* The tightest of a few tries, since any one may be interrupted. */
static struct reading read_both(void)
{
    struct reading best = {0, 0};
    uint64_t best_width = UINT64_MAX;
    for (int i = 0; i < 4; i++) {
        uint64_t before = __builtin_ia32_rdtsc();
        uint64_t ns = clock_read_ns(CLOCK_MONOTONIC);
        uint64_t width = __builtin_ia32_rdtsc() - before;
        if (width <= best_width) {
            best_width = width;
            best = (struct reading){before + width / 2, ns};
        }
    }
    return best;
}

static bool kernel_trusts_cycle_counter(void)
{
    long file = syscall(SYS_openat, AT_FDCWD,
                        "/sys/devices/system/clocksource/clocksource0/current_clocksource",
                        O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    char name[8];
    long size = syscall(SYS_read, file, name, sizeof name);
    syscall(SYS_close, file);
    return size == 4 && memcmp(name, "tsc\n", 4) == 0;
}

static void begin_calibration(void)
{
    if (kernel_trusts_cycle_counter())
        first_reading = read_both();
}

static void end_calibration(void)
{
    if (!first_reading.cycles)
        return;
    /* Bounded, because a host may have a clock that stands still. */
    struct reading last = read_both();
    for (int i = 0; i < 1000 && elapsed_ns(first_reading.ns, last.ns) < CALIBRATION_NS; i++)
        last = read_both();
    uint64_t span_ns = elapsed_ns(first_reading.ns, last.ns);
    if (span_ns < CALIBRATION_NS || span_ns > UINT32_MAX || last.cycles <= first_reading.cycles)
        return;
    shim_clock.base_cycles = last.cycles;
    shim_clock.base_ns = last.ns;
    shim_clock.ns_per_cycle = (span_ns << 32) / (last.cycles - first_reading.cycles);
    checked_reading = last;
}

bool clock_check(void)
{
    const uint64_t least_span_ns = 100000000;
    if (!shim_clock.ns_per_cycle ||
        clock_coarse_ns() - checked_reading.ns + shim_clock.tick_ns * 2 < least_span_ns)
        return false;
    struct reading now = read_both();
    uint64_t kernel_ns = now.ns - checked_reading.ns;
    uint64_t own_ns = (uint64_t)(((unsigned __int128)(now.cycles - checked_reading.cycles) *
                                  shim_clock.ns_per_cycle) >>
                                 32);
    checked_reading = now;
    if (own_ns >= kernel_ns - kernel_ns / 50 && own_ns <= kernel_ns + kernel_ns / 50)
        return false;
    store_relaxed(shim_clock.is_in_vdso, false);
    store_relaxed(shim_clock.ns_per_cycle, 0);
    measure_cost();
    return true;
}

#else

/* On aarch64 the vDSO reads the architected counter, which needs no second opinion. */
static void begin_calibration(void)
{
}

static void end_calibration(void)
{
}

bool clock_check(void)
{
    return false;
}

#endif

void clock_begin_setup(uint32_t choice)
{
    /* Interposers may fake the time or take a lock. */
    void *glibc_read = definition_in_glibc("clock_gettime");
    if (glibc_read)
        shim_clock.read = glibc_read;
    if (choice == CLOCK_CHOICE_COARSE)
        shim_clock.fallback = CLOCK_MONOTONIC_COARSE;
    else if (choice == CLOCK_CHOICE_AUTO)
        begin_calibration();
}

void clock_end_setup(void)
{
    struct timespec tick = {0, 10000000};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    shim_clock.tick_ns = (uint64_t)tick.tv_nsec;
    end_calibration();
    measure_cost();
}

bool clock_is_fit(void)
{
    /* A slow clock still measures truly, and steering then reads it less. */
    return shim_clock.ns_per_cycle || shim_clock.fallback != CLOCK_MONOTONIC_COARSE;
}

bool clock_is_cheap(void)
{
    return shim_clock.ns_per_cycle || shim_clock.read_ns <= SLOW_READ_NS;
}

void clock_confine(void)
{
    if (!clock_is_cheap())
        store_relaxed(shim_clock.fallback, CLOCK_MONOTONIC_COARSE);
}
