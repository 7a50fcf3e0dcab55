/* The report page's data on each lock, and on all of them together. */
#ifndef LOCKPROF_HTML_LOCK_DATA_H
#define LOCKPROF_HTML_LOCK_DATA_H

#include "lockprof/html/story.h"

/* Writes the members "whole", "locks", "idle_locks" and "bucket_starts_ns". */
void lock_data_write(struct json *json, const struct findings *findings);

#endif
