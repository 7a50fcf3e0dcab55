/* How many CPUs a process may use. */
#ifndef LOCKPROF_OBSERVE_CPUS_H
#define LOCKPROF_OBSERVE_CPUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The CPUs that any of these threads may run on, or their quota if that is less; 0 if unknown. */
double cpus_allowed(const int32_t *tids, size_t count);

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

#endif
