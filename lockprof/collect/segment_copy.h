/* Copies a segment that its host may be changing. */
#ifndef LOCKPROF_COLLECT_SEGMENT_COPY_H
#define LOCKPROF_COLLECT_SEGMENT_COPY_H

#include "lockprof/collect/copied_tables.h"

/*
 * Copies what changes: rows, locks, histograms, waiters, exemplars and stalls; and all else too, if
 * the host may evict it before it is needed. NULL if it cannot.
 */
struct segment_copy *segment_copy_new(const struct segment_file *file);
void segment_copy_free(struct segment_copy *copy);

/*
 * Adds modules, frames, stacks, threads and labels, which an idle host's reader never needs. Each
 * stack's frames are then side by side.
 */
void segment_copy_add_names(struct segment_copy *copy);

/* Adds ticks and series, or sets header.tick_count to 0 if they will not hold still. */
void segment_copy_add_timeline(struct segment_copy *copy);

#endif
