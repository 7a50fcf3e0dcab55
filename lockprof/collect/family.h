/* The segments of a process's descendants, which come and go. */
#ifndef LOCKPROF_COLLECT_FAMILY_H
#define LOCKPROF_COLLECT_FAMILY_H

#include "lockprof/collect/programs.h"

struct family;

/* With `is_from_now`, what they did before is left out. `runtime_dir` must outlive it. */
struct family *family_new(int32_t pid, bool includes_itself, bool is_from_now,
                          const char *runtime_dir, struct symbols *symbols);

/* These accept NULL. */
void family_free(struct family *family);

/* Looks for newcomers, unless it has just done so. Call it often. */
void family_poll(struct family *family);

/* Adds what each did since the last read. `command` is as for programs_new. Returns their number.
 */
unsigned family_read(struct family *family, struct profile *profile, const char *command);

#endif
