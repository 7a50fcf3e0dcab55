/* The tables. A change that older commands could not live with takes tables with a new version. */
#ifndef LOCKPROF_FLEET_SCHEMA_H
#define LOCKPROF_FLEET_SCHEMA_H

#include "lockprof/fleet/endpoint.h"

#define BATCHES_TABLE "batches_v1"
#define SITES_TABLE "sites_v1"
#define STACKS_TABLE "stacks_v1"

enum {
    DEFAULT_RETENTION_DAYS = 30,
    MAX_RETENTION_DAYS = 3650
};

struct schema_request {
    const char *cluster;     /* NULL: one server, or the cluster of the tables that are there */
    unsigned retention_days; /* 0: as it was, or else the default */
};

struct schema_outcome {
    unsigned retention_days;
    unsigned dropped_days;
    bool expires_itself; /* the server has TTL; else only schema_init enforces the retention */
    bool is_sharded;
};

/* Makes what is missing on this one server, and drops the days that are past the retention. */
bool schema_init(const struct endpoint *endpoint, const struct schema_request *request,
                 struct schema_outcome *outcome, GError **error);

#endif
