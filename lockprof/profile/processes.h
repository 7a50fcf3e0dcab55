/* The processes that a profile covers. */
#ifndef LOCKPROF_PROFILE_PROCESSES_H
#define LOCKPROF_PROFILE_PROCESSES_H

#include "lockprof/profile/profile.h"

#define MOST_PROCESSES 1024

#define profile_process_at(profile, i) \
    (&g_array_index((profile)->processes, struct profile_process, i))

/* For one that is known, it widens the time. Past MOST_PROCESSES, it does nothing. */
void profile_add_process(struct profile *profile, struct profile_process process);

/* profile_intern_thread, for a thread whose process is known. */
uint32_t profile_intern_thread_of(struct profile *profile, const char *name, int32_t tid,
                                  int32_t pid);

/* Whether both are the very same process, for most of the time that `part` covers. */
bool process_is_covered(const struct profile_process *part, const struct profile_process *whole);

#endif
