/* Finds the segments of profiled processes. */
#ifndef LOCKPROF_COLLECT_SEGMENTS_H
#define LOCKPROF_COLLECT_SEGMENTS_H

#include "lockprof/base/error.h"
#include "lockprof/collect/segment_info.h"

/* Every readable segment in `runtime_dir`, oldest first, in an array that frees its elements. */
GPtrArray *segments_find_all(const char *runtime_dir, GError **error);

/*
 * From what a user typed: the path of a segment, or a process id. That gives the segment that a
 * live process has mapped, wherever it is; else the newest one of an ended one.
 */
struct segment_info *segments_find_operand(const char *runtime_dir, const char *operand,
                                           GError **error);
struct segment_info *segments_find_path(const char *path, GError **error);

/* Sets `pid` to the id that a live host has in this pid namespace. False if it cannot be seen. */
bool segment_find_host(struct segment_info *info);

struct segment_info *segment_info_copy(const struct segment_info *info);
void segment_info_free(struct segment_info *info);

#endif
