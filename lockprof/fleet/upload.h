/*
 * Sends batches to ClickHouse. Sending one again, after any failure, never makes it count twice: a
 * batch is one row, whose random id is also its sharding key, so a retry lands beside the first
 * copy.
 */
#ifndef LOCKPROF_FLEET_UPLOAD_H
#define LOCKPROF_FLEET_UPLOAD_H

#include "lockprof/fleet/batch.h"
#include "lockprof/fleet/clickhouse.h"

struct upload;

struct upload *upload_new(void);
void upload_free(struct upload *upload);

void upload_add(struct upload *upload, const struct batch *batch);

/* The size of what has been added, before compression. */
size_t upload_size_bytes(const struct upload *upload);

/* Sends what has been added, and empties the upload whatever the outcome. */
bool upload_send(struct upload *upload, struct clickhouse *clickhouse, GError **error);

/*
 * Sends the rollups of the batches that have arrived: those of past periods, or else all. Call it
 * while the upload is empty. After a failure they are gone, which only makes queries slower.
 */
bool upload_send_rollups(struct upload *upload, struct clickhouse *clickhouse, bool all,
                         GError **error);

#endif
