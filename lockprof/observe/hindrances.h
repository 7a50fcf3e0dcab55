/* Two things that hold a thread up, and look like computing or a queue for a CPU. */
#ifndef LOCKPROF_OBSERVE_HINDRANCES_H
#define LOCKPROF_OBSERVE_HINDRANCES_H

#include "lockprof/observe/task_files.h"
#include "lockprof/profile/observation_tables.h"

struct hindrance_counts {
    int64_t minor_faults, major_faults, user_ticks, kernel_ticks;
    int64_t throttled_ns;
    struct cpu_times times;
};

struct hindrance {
    int64_t read_at_ns;                   /* 0 before the first */
    struct hindrance_counts last, recent; /* the second is a fading sum of changes */
};

/* For a holder that was found running or queued: that state, or else what is behind it. */
enum thread_state state_behind(struct hindrance *hindrance, const struct task_files *task,
                               struct cpu_times times, enum thread_state state);

#endif
