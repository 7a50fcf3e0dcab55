/* How many CPUs a process may use. */
#ifndef LOCKPROF_OBSERVE_CPUS_H
#define LOCKPROF_OBSERVE_CPUS_H

#include <glib.h>
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * How many CPUs any of these threads may run on, or their quota if that is less. Those CPUs are put
 * in `all`. If it is not known, 0 is returned and `all` is left alone.
 */
double cpus_allowed(const int32_t *tids, size_t count, cpu_set_t *all);

struct machine_time {
    int64_t all_ns, unused_ns;
};

/* Of each CPU since the machine started, by its number; struct machine_time. */
GArray *machine_times_read(void);

/* What some CPUs did between two such readings. */
struct machine_time machine_time_between(const GArray *before, const GArray *after,
                                         const cpu_set_t *cpus);

struct quota {
    double cpus;  /* the least that was found, or INFINITY */
    bool is_sure; /* every group could be read, up to the machine's topmost */
};

/*
 * Of the group that `membership` (the text of /proc/PID/cgroup) names and of those above it, under
 * the mount point `root`.
 */
struct quota cgroup_quota(const char *membership, const char *root);

/* The same for the groups of this machine. */
struct quota quota_here(const char *membership);

/* For how long quotas have held back that group and those above it. */
int64_t cgroup_throttled_ns(const char *membership);

#endif
