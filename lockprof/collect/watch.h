/* Turns what is new in a segment into a profile. */
#ifndef LOCKPROF_COLLECT_WATCH_H
#define LOCKPROF_COLLECT_WATCH_H

#include "lockprof/collect/segments.h"
#include "lockprof/profile/profile.h"

struct symbols; /* lockprof/symbols/symbols.h: one cache may serve many watches */
struct watch;

/* Keeps the file open, so that it can be read to the end even after it is removed. */
struct watch *watch_open(const struct segment_info *info, struct symbols *symbols, GError **error);
void watch_close(struct watch *watch);
const struct segment_info *watch_info(const struct watch *watch);

/* Whether the host still runs. Ask before the last watch_read, so that nothing is missed. */
bool watch_alive(struct watch *watch);

/* By CLOCK_MONOTONIC. Without it, a host is taken to end when it was last seen alive or active. */
void watch_saw_end(struct watch *watch, int64_t ended_ns);

/* Whether the host has called a pthread lock function. If not, a read adds no rows. */
bool watch_used_locks(const struct watch *watch);

/*
 * Adds to `profile` what happened since the last read (at first, since the host started), and the
 * waits in progress. A NULL `profile` only moves the bookmark. The sum of all reads equals one read
 * of the whole in every count, wait, hold and histogram. It is cheap when nothing has happened. A
 * read that fails changes neither the profile nor the bookmark.
 */
bool watch_read(struct watch *watch, struct profile *profile, GError **error);

/* The bookmark as bytes, so that a reader that restarts counts nothing twice. */
GBytes *watch_save_bookmark(const struct watch *watch);
bool watch_restore_bookmark(struct watch *watch, GBytes *bookmark, GError **error);

#endif
