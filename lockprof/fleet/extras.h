/*
 * The figures that the tables have no column for, as entries of `rare`. Their metric numbers are
 * above any measure's, so older commands pass over them.
 *
 * A thread's time has a key of the thread and its lock. A cause has the key of its first link,
 * whose remark is CAUSE_REMARK, the next link's hash in hexadecimal or 0, a space, and the holder's
 * call; then perhaps FILE_REMARK and a file.
 */
#ifndef LOCKPROF_FLEET_EXTRAS_H
#define LOCKPROF_FLEET_EXTRAS_H

#include "lockprof/fleet/name_lookup.h"
#include "lockprof/fleet/names.h"

enum {
    /* The observer's. To each an enum thread_state is added. */
    EXTRA_TIME = 128,
    EXTRA_TIME_ON_LOCK = 160,
    EXTRA_CAUSE = 192,
    /* A lock's. To these two a fitted metric is added, and the figure is a variance. */
    EXTRA_FITTED = 224,
    EXTRA_CANCELLED = 232,
    EXTRA_IS_SHARED = 240,
    EXTRA_GAP = 244 /* The batch's. The number of a bit of enum gap is added. */
};

struct extra {
    uint64_t key_hash;
    uint64_t metric;
    struct estimate figure;
};

/* The struct extra of a batch. */
GArray *extras_of(struct batch_names *names);

/* Adds an entry, or a sum of them, to the profile of `lookup`. An unknown metric is ignored. */
void extras_add(struct profile *profile, struct name_lookup *lookup, const struct extra *entry);

#endif
