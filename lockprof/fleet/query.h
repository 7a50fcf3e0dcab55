/* Has ClickHouse sum a fleet's batches, and makes one profile of the result. */
#ifndef LOCKPROF_FLEET_QUERY_H
#define LOCKPROF_FLEET_QUERY_H

#include "lockprof/fleet/batch.h"
#include "lockprof/fleet/endpoint.h"

/* The batches that end after `since_ns` and no later than `until_ns`. */
struct fleet_filter {
    struct origin origin; /* a batch must have every one of its tags */
    int64_t since_ns;
    int64_t until_ns;
};

struct fleet_tally {
    int64_t batches;
    int64_t hosts;
    int64_t lost_batches; /* dropped by agents in or around that time */
};

/* Fails if nothing matches, since an empty profile would read as no contention. */
struct profile *fleet_query(const struct endpoint *endpoint, const struct fleet_filter *filter,
                            struct fleet_tally *tally, GError **error);

#endif
