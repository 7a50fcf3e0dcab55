/* How long one server keeps its data. A UTC day goes once all of it is older than the retention. */
#ifndef LOCKPROF_FLEET_RETENTION_H
#define LOCKPROF_FLEET_RETENTION_H

#include "lockprof/fleet/clickhouse.h"

enum {
    DEFAULT_RETENTION_DAYS = 30,
    MAX_RETENTION_DAYS = 3650
};

struct retention {
    unsigned days;
    unsigned dropped_days;
    bool is_ttl; /* the server enforces it; else that is left to retention_enforce */
};

/* Stores it and applies it to the tables. With 0 days it stays as it was, or is the default. */
bool retention_set(struct clickhouse *clickhouse, const char *database, unsigned days,
                   struct retention *retention, GError **error);

/* Drops the days that are past the stored retention, unless the server has TTL. */
bool retention_enforce(struct clickhouse *clickhouse, const char *database, GError **error);

#endif
