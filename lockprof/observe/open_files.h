/* The names of the files that an observed process has open. */
#ifndef LOCKPROF_OBSERVE_OPEN_FILES_H
#define LOCKPROF_OBSERVE_OPEN_FILES_H

#include "lockprof/observe/task_files.h"

#include <glib.h>

GHashTable *file_names_new(void);

/* A copy that lasts as long as `names`, or NULL if there are too many. */
const char *keep_name(GHashTable *names, const char *text);

/* A path, "a pipe" or "a socket", kept in `names`. NULL if it is none, or there are too many. */
const char *file_of_descriptor(GHashTable *names, const struct task_files *task, int fd);

#endif
