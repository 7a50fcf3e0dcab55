/* A thread that empties the spool into ClickHouse, so that no server can hold up collection. */
#ifndef LOCKPROF_AGENT_SHIPPER_H
#define LOCKPROF_AGENT_SHIPPER_H

#include "lockprof/agent/spool.h"
#include "lockprof/fleet/endpoint.h"

struct shipper;

struct shipper_totals {
    uint64_t batches;
    uint64_t bytes;
    uint64_t failures;
};

/* After each failure in a row it pauses twice as long, up to `longest_pause_ns`. */
struct shipper *shipper_start(struct spool *spool, const struct endpoint *endpoint,
                              int64_t longest_pause_ns);

/* Tries once more to send what is spooled, for a few seconds at most. */
void shipper_stop(struct shipper *shipper);

/* Tells it that the spool has a new file. */
void shipper_wake(struct shipper *shipper);
struct shipper_totals shipper_totals(struct shipper *shipper);

#endif
