/* What one service did on one machine in one interval: the unit that is spooled and shipped. */
#ifndef LOCKPROF_FLEET_BATCH_H
#define LOCKPROF_FLEET_BATCH_H

#include "lockprof/base/error.h"
#include "lockprof/profile/profile.h"

/* In a filter, NULL matches anything. */
struct deployment {
    char *service;
    char *host;
    char *version;
    char **tags; /* "key=value", NULL-terminated */
};

void deployment_clear(struct deployment *deployment);
bool deployment_equal(const struct deployment *left, const struct deployment *right);

/* Checks what the flags --service, --host, --version and --tag gave. */
bool deployment_check(const struct deployment *deployment, GError **error);

struct batch {
    uint64_t id; /* random: a retry has the same one */
    struct deployment deployment;
    int64_t start_ns;
    int64_t end_ns;         /* decides which queries include it */
    int64_t lost_batches;   /* if not 0, it only stands for that many dropped between those times */
    int64_t lost_processes; /* of any service, that the agent could not read in its time */
    struct profile *profile;
};

/* Takes `profile`. The batch has a new id, and covers the profile's time up to `now_ns`. */
struct batch *batch_new(const struct deployment *deployment, struct profile *profile,
                        int64_t now_ns);
void batch_free(void *batch);

/* Says in a profile that agents could not read `count` processes, unless that is 0. */
void note_lost_processes(struct profile *profile, int64_t count);

#endif
