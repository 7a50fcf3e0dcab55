/* Notes in a profile what a program links or runs whose waits lockprof cannot see. */
#ifndef LOCKPROF_COLLECT_BLIND_SPOTS_H
#define LOCKPROF_COLLECT_BLIND_SPOTS_H

#include "lockprof/profile/profile.h"

/* From the program's file alone. A file that cannot be read gives no note. */
void blind_spots_of_file(struct profile *profile, const char *path);

/* From a live process's program, and every library that it has loaded so far. */
void blind_spots_of_process(struct profile *profile, int32_t pid);

#endif
