/* Profiles as files: gzipped pprof with lockprof's own fields. docs/formats.md has the layout. */
#ifndef LOCKPROF_PPROF_PPROF_H
#define LOCKPROF_PPROF_PPROF_H

#include "lockprof/base/error.h"
#include "lockprof/profile/profile.h"

/* The bytes of a profile file. The same profile always gives the same bytes. */
GBytes *pprof_encode(const struct profile *profile);

enum pprof_shape {
    PPROF_WHOLE,
    PPROF_CONTENTION /* as Go's: contentions and delay alone, and no field of lockprof's own */
};

/* The same for a pull, which pprof readers are to take as being of the time `stamp`. */
GBytes *pprof_encode_reply(const struct profile *profile, enum pprof_shape shape,
                           struct span stamp);

/* Writes them atomically (see file.h). */
bool pprof_save(const struct profile *profile, const char *path, GError **error);

/*
 * Reads a profile of lockprof's, a pprof contention profile such as Go's, or folded stacks, each
 * gzipped or not. None of it is trusted. One of lockprof's may have no rows.
 */
struct profile *pprof_decode(const void *data, size_t size, GError **error);

/* The same from a file. An error starts with the path. */
struct profile *pprof_load(const char *path, GError **error);

/* The merge of `count` files, at least one, in any order. It is yet to be judged (groups.h). */
struct profile *pprof_load_all(char *const *paths, size_t count, GError **error);

#endif
