/* Estimates, threads and frames as people read them. */
#ifndef LOCKPROF_REPORT_WORDING_H
#define LOCKPROF_REPORT_WORDING_H

#include "lockprof/base/units.h"
#include "lockprof/profile/profile.h"

struct human duration_of(struct estimate estimate);
struct human count_of(struct estimate estimate);
struct human error_of(struct estimate estimate);
struct human share_of(struct estimate part, struct estimate whole);
struct human hold_of(const struct profile_lock *lock,
                     const struct estimate *metrics); /* of all its rows */
const char *plural(double count);

/* Free these with g_free. */
char *lock_text(const struct profile *profile, uint32_t lock, int width);
char *thread_text(const struct profile *profile, uint32_t thread); /* "worker-1 (4242)" */
char *place_text(const struct profile_frame *frame);               /* "cache.c:41", or "" */
char *frame_text(const struct profile_frame *frame, int width);    /* "lookup (cache.c:41)" */

/* "idle: it mostly times out" */
char *group_text(const struct profile_lock *lock);

/* Frames that every thread starts with, or that have no name, tell a reader nothing. */
bool is_scaffolding(const struct profile_frame *frame);

#endif
