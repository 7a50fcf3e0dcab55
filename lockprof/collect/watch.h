/* Finds profiled processes, and turns what their segments gained into profiles. */
#ifndef LOCKPROF_COLLECT_WATCH_H
#define LOCKPROF_COLLECT_WATCH_H

#include "lockprof/profile/profile.h"

struct symbols; /* lockprof/symbols/symbols.h: one cache may serve many watches */
struct watch;

/* A segment, as its file and header describe it. */
struct segment_info {
    char *path;
    char *command;
    uint64_t id;
    uint64_t run_token;
    int32_t pid;
    uint32_t uid;
    int64_t start_unix_ns;
    bool alive;
};

/* Every readable segment in `runtime_dir`, oldest first, in an array that frees its elements. */
GPtrArray *segments_find_all(const char *runtime_dir, GError **error);

/* The segment that a live `pid` has mapped, wherever it is; else the newest one of an ended one. */
struct segment_info *segments_find_pid(const char *runtime_dir, int32_t pid, GError **error);
void segment_info_free(struct segment_info *info);

/* Keeps the file open, so that it can be read to the end even after it is removed. */
struct watch *watch_open(const struct segment_info *info, struct symbols *symbols, GError **error);
void watch_close(struct watch *watch);
const struct segment_info *watch_info(const struct watch *watch);

/* Whether the host still runs. Ask before the last watch_read, so that nothing is missed. */
bool watch_alive(struct watch *watch);

/*
 * Adds to `profile` what happened since the last read (at first, since the host started), and the
 * waits in progress. A NULL `profile` only moves the mark. The sum of all reads equals one read of
 * the whole in every count, wait, hold and histogram. It is cheap when nothing has happened.
 */
bool watch_read(struct watch *watch, struct profile *profile, GError **error);

/* The mark as bytes, so that a reader that restarts counts nothing twice. */
GBytes *watch_save_mark(const struct watch *watch);
bool watch_restore_mark(struct watch *watch, GBytes *mark, GError **error);

#endif
