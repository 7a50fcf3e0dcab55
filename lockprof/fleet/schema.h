/* Sets up one server. */
#ifndef LOCKPROF_FLEET_SCHEMA_H
#define LOCKPROF_FLEET_SCHEMA_H

#include "lockprof/fleet/retention.h"

struct schema_request {
    const char *cluster;     /* NULL: one server, or the cluster of the tables that are there */
    unsigned retention_days; /* 0: as it was, or else the default */
};

struct schema_outcome {
    struct retention retention;
    bool is_sharded;
};

/* Makes the tables that are missing, and drops the days that are past the retention. */
bool schema_init(const struct endpoint *endpoint, const struct schema_request *request,
                 struct schema_outcome *outcome, GError **error);

#endif
