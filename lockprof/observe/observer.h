/*
 * Samples the threads of any process from outside. It neither stops, signals nor writes to the
 * process.
 *
 * A look at a thread weighs the time since its last. Threads that there was no time for are stood
 * for by those drawn at random, and each thread's sleep is then scaled to what the scheduler's
 * accounts leave for it. The gap between moments is steered by what they cost.
 */
#ifndef LOCKPROF_OBSERVE_OBSERVER_H
#define LOCKPROF_OBSERVE_OBSERVER_H

#include "lockprof/base/error.h"
#include "lockprof/profile/profile.h"

struct symbols;
struct observer;

#define OBSERVER_NO_PROCESS 1 /* the code of the error for a process that has ended */

struct observer_options {
    double target_pct;          /* of one CPU */
    int64_t stall_threshold_ns; /* where no shim gives one */
    bool is_beside_shim; /* a segment is read into the same profiles, before each observer_read */
    bool follows_children;
    bool expects_exec;     /* the process has only just been started */
    bool spends_idle_cpu;  /* beyond the target, up to a tenth of one */
    bool is_for_live_view; /* keeps the leading stacks, and lists even brief waits in progress */
};

/*
 * Starts a thread that samples until observer_stop. The other calls, which use `symbols`, are for
 * one thread at a time. The error names the cause and the way out.
 */
struct observer *observer_start(int32_t pid, const struct observer_options *options,
                                struct symbols *symbols, GError **error);

/* Accepts NULL. */
void observer_stop(struct observer *observer);

/* Whether the process has ended, or may no longer be read. */
bool observer_has_ended(struct observer *observer);

/*
 * Adds what was seen since the last read, and the waits in progress. A wait that the shim has
 * recorded gains only its causes. Call groups_assign once the profile is whole.
 */
void observer_read(struct observer *observer, struct profile *profile);

/*
 * Looks at every thread for a quarter of a second, which tells a standstill from a passing wait.
 * Beside the shim it adds only to the waits in progress.
 */
bool observer_read_moment(int32_t pid, const struct observer_options *options,
                          struct symbols *symbols, struct profile *profile, GError **error);

struct leading_stack {
    uint32_t thread; /* 0 for all threads together */
    uint32_t stack;
    double wait_ns;
};

/*
 * The `count` stacks that have waited most since the start, then that of each of the `count` worst
 * threads, as indexes in `profile`. It needs is_for_live_view, and never holds up sampling.
 */
GArray *observer_leading_stacks(struct observer *observer, struct profile *profile, unsigned count);

/* The command line of the process, safe to show. */
const char *observer_command(const struct observer *observer);

#endif
