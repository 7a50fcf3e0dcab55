/* SELECT statements that run side by side, each on a connection of its own. */
#ifndef LOCKPROF_FLEET_SELECTS_H
#define LOCKPROF_FLEET_SELECTS_H

#include "lockprof/fleet/endpoint.h"

struct select {
    char *sql;     /* as clickhouse_select takes it */
    GBytes *reply; /* as it gives it */
    GError *error;
};

/* Starts them in their order and waits for all. It fails as the first that failed did. */
bool selects_run(const struct endpoint *endpoint, struct select *selects, size_t count,
                 GError **error);

/* Frees what they hold. */
void selects_clear(struct select *selects, size_t count);

#endif
