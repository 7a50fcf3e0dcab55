/* The tables. A change that older commands could not live with takes tables with a new version. */
#ifndef LOCKPROF_FLEET_TABLES_H
#define LOCKPROF_FLEET_TABLES_H

#define BATCHES_TABLE "batches_v1"
#define ROLLUPS_TABLE "rollups_v1" /* rollups.h; older databases lack it, and work without */
#define KEYS_TABLE "sites_v1"      /* of row keys, which the stored names call sites */
#define STACKS_TABLE "stacks_v1"
#define RETENTION_TABLE "retention_v1"

/* A key's `labels` are pairs. A last text on its own is a remark, which older commands skip. */
#define TRAITS_REMARK "traits="
#define CAUSE_REMARK "cause=" /* see extras.h */

#define FILE_REMARK " on " /* within that */

/* On a cluster all but the last are Distributed, over tables whose names end in this. */
#define SHARD_SUFFIX "_shard"

#endif
