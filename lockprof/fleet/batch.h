/* What one service did on one machine in one interval: the unit that is spooled and shipped. */
#ifndef LOCKPROF_FLEET_BATCH_H
#define LOCKPROF_FLEET_BATCH_H

#include "lockprof/base/error.h"
#include "lockprof/profile/profile.h"

/* In a filter, NULL matches anything. */
struct origin {
    char *service;
    char *host;
    char *version;
    char **tags; /* "key=value", NULL-terminated */
};

struct origin origin_copy(const struct origin *origin);
void origin_clear(struct origin *origin);
bool origin_equal(const struct origin *left, const struct origin *right);

/* Checks what the flags --service, --host, --version and --tag gave. */
bool origin_check(const struct origin *origin, GError **error);

struct batch {
    uint64_t id; /* random: a retry has the same one */
    struct origin origin;
    int64_t start_ns;
    int64_t end_ns;       /* decides which queries include it */
    int64_t lost_batches; /* if not 0, it only stands for that many dropped between those times */
    struct profile *profile;
};

/* Takes `profile`. The batch has a new id, and covers the profile's time up to `now_ns`. */
struct batch *batch_new(const struct origin *origin, struct profile *profile, int64_t now_ns);
void batch_free(void *batch);

#endif
