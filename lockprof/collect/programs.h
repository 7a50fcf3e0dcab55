/* Reads the segments of several programs into one profile, and keeps their namesakes apart. */
#ifndef LOCKPROF_COLLECT_PROGRAMS_H
#define LOCKPROF_COLLECT_PROGRAMS_H

#include "lockprof/collect/watch.h"

struct programs;

/* `command` is that of the process whose reads are in `profile` already, or NULL. */
struct programs *programs_new(struct profile *profile, const char *command);

bool programs_read(struct programs *programs, struct watch *watch, GError **error);

/* Makes the profile whole, and frees `programs`. A name that two have gains each one's program. */
void programs_join(struct programs *programs);

#endif
