/*
 * What the source of Python code says of one of its lines. No interpreter records the name or the
 * holder of a lock, but the lines around a frame show both. Only identifiers are taken from a file.
 */
#ifndef LOCKPROF_PYTHON_SOURCES_H
#define LOCKPROF_PYTHON_SOURCES_H

#include "lockprof/profile/profile.h"

struct sources;

struct sources *python_sources_new(void);
void python_sources_free(struct sources *sources);

/* The process whose files are meant from now on. Those that changed after it started are not read.
 */
void python_sources_choose(struct sources *sources, int32_t pid, int64_t start_unix_ns);

/* These give NULL, or nothing, unless the frame's function is at its line. Free them with g_free.
 */

/* "Cache.get" for "get". */
char *python_qualified_name(struct sources *sources, const struct profile_frame *frame);

/* "Cache._lock" for a line that takes or releases `self._lock`, perhaps only by `with`. */
char *python_lock_at(struct sources *sources, const struct profile_frame *frame, bool only_by_with);

/* Appends the names of what the function has entered or acquired, and not yet left. */
void python_locks_held(struct sources *sources, const struct profile_frame *frame,
                       GPtrArray *names);

#endif
