/* A mark is mostly empty histogram buckets, so it is kept as its 32-bit size and a zlib stream. */
#ifndef LOCKPROF_AGENT_PACKED_MARK_H
#define LOCKPROF_AGENT_PACKED_MARK_H

#include "lockprof/collect/watch.h"

GBytes *packed_mark_save(const struct watch *watch);
bool packed_mark_restore(struct watch *watch, GBytes *packed, GError **error);

#endif
