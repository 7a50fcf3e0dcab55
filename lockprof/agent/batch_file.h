/* One interval's batches as a spool file. Each has all its names, so any may be dropped. */
#ifndef LOCKPROF_AGENT_BATCH_FILE_H
#define LOCKPROF_AGENT_BATCH_FILE_H

#include "lockprof/agent/record.h"
#include "lockprof/fleet/batch.h"

/* Both arrays hold struct batch pointers. */
GBytes *batch_file_pack(const GPtrArray *batches);
GPtrArray *batch_file_read(const char *path, enum record_fault *fault, GError **error);

#endif
