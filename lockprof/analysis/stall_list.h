/* The stalls of a profile's locks, who caused them, and how far their log can be trusted. */
#ifndef LOCKPROF_ANALYSIS_STALL_LIST_H
#define LOCKPROF_ANALYSIS_STALL_LIST_H

#include "lockprof/profile/profile.h"

/* The stalls of one lock that one function caused, or that have no known holder. */
struct stall_source {
    uint32_t lock;
    const struct profile_frame *holder; /* or NULL */
    unsigned count;
    const struct profile_stall *longest;
};

struct stall_list {
    GPtrArray *stalls; /* const struct profile_stall *, newest first */
    GArray *sources;   /* longest first */
    int64_t dropped;   /* at most */
    int64_t dropped_until_ns;
};

/* Call it after groups_assign: the stalls of sleeps that are no contention are left out. */
struct stall_list stall_list_of(const struct profile *profile);
void stall_list_clear(struct stall_list *list);

/* The code that held the lock, or NULL. */
const struct profile_frame *stall_holder_site(const struct profile *profile,
                                              const struct profile_stall *stall);

/* Why a stall of some period could be missing. The first that applies. */
enum log_gap {
    LOG_WHOLE,
    LOG_NOT_KEPT,
    LOG_FILTERED,
    LOG_OUTSIDE_PROFILE, /* some of the period is */
    LOG_DROPPED,
};

/* Where `period` is open at an end, the profile's own end stands in. */
enum log_gap stall_log_gap(const struct profile *profile, const struct stall_list *list,
                           struct span period);

/* From its first span to its last. */
struct span profile_extent(const struct profile *profile);

#define stall_of_list(list, i) ((const struct profile_stall *)(list)->stalls->pdata[i])
#define stall_source_at(list, i) (&g_array_index((list)->sources, struct stall_source, i))

#endif
