/*
 * The settings, for the shim and the command alike. One table drives parsing, checks and help.
 * Nothing here allocates, uses stdio or the locale, or calls anything outside libc.
 */
#ifndef SHIM_CONTRACT_SETTINGS_H
#define SHIM_CONTRACT_SETTINGS_H

#include <lockprof/sampler.h>

#define SETTINGS_PATH_MAX 256

/* What `lockprof tune` can change in a running host. It is copied through the segment. */
struct tunables {
    uint32_t enabled;
    uint32_t exact_counters; /* count and time every contention, beside the samples */
    uint32_t idle_waits;     /* also record waits at barriers */
    uint32_t max_frames;     /* 1 to SEGMENT_MAX_FRAMES */
    struct lockprof_sampler_options sampler;
};

enum clock_choice {
    CLOCK_CHOICE_AUTO,      /* the cycle counter if the kernel trusts it, else the next */
    CLOCK_CHOICE_MONOTONIC, /* clock_gettime */
    CLOCK_CHOICE_COARSE,    /* the kernel's tick: too coarse to steer by, so hybrid falls back */
};

enum observe_choice {
    OBSERVE_AUTO, /* where it is allowed */
    OBSERVE_ON,
    OBSERVE_OFF,
};

enum kernel_choice {
    KERNEL_AUTO, /* by its version */
    KERNEL_PATCHED,
    KERNEL_FAULTY,
};

struct settings {
    struct tunables tunables;
    uint32_t fast_path;  /* 0 forces trylock-first */
    uint32_t mark_locks; /* tell heap locks at one address apart, by a spare field of theirs */
    uint32_t clock;      /* enum clock_choice */
    uint32_t observe;    /* enum observe_choice; for the command alone */
    uint32_t kernel;     /* enum kernel_choice; likewise */

    uint32_t keep_ended;  /* how many segments of ended processes stay */
    double keep_ended_ns; /* and for how long */
    double stall_threshold_ns;
    uint64_t spends_idle_cpu; /* the observer may; it has no key, and the command sets it */
    char runtime_dir[SETTINGS_PATH_MAX];
};

void settings_defaults(struct settings *settings);

/* Whether every field is in its range. The shim asks before it adopts what the segment holds. */
bool tunables_valid(const struct tunables *tunables);

#endif
