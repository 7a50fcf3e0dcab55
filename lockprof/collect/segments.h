/* Finds the segments of profiled processes. */
#ifndef LOCKPROF_COLLECT_SEGMENTS_H
#define LOCKPROF_COLLECT_SEGMENTS_H

#include "lockprof/base/error.h"

#include <stdint.h>

/* A segment, as its file and header describe it. */
struct segment_info {
    char *path;
    char *command;   /* cleaned, so safe to show */
    uint64_t offset; /* 0, unless the file was deleted and `path` is the host's memory */
    uint64_t id;
    uint64_t run_token;
    int32_t pid; /* as the host knows itself, until a watch or segment_find_host corrects it */
    uint32_t uid;
    int64_t start_unix_ns;
    bool alive;
    bool used_locks;
};

/* Every readable segment in `runtime_dir`, oldest first, in an array that frees its elements. */
GPtrArray *segments_find_all(const char *runtime_dir, GError **error);

/* The segment that a live `pid` has mapped, wherever it is; else the newest one of an ended one. */
struct segment_info *segments_find_pid(const char *runtime_dir, int32_t pid, GError **error);

/* The same from what a user typed: a process id, or the path of a segment. */
struct segment_info *segments_find_operand(const char *runtime_dir, const char *operand,
                                           GError **error);
struct segment_info *segments_find_path(const char *path, GError **error);

/* Sets `pid` to the id that a live host has in this pid namespace. False if it cannot be seen. */
bool segment_find_host(struct segment_info *info);

struct segment_info *segment_info_copy(const struct segment_info *info);
void segment_info_free(struct segment_info *info);

#endif
