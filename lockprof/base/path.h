/* The parts of paths and command lines. */
#ifndef LOCKPROF_BASE_PATH_H
#define LOCKPROF_BASE_PATH_H

#include <glib.h>
#include <string.h>

/* Unlike g_path_get_basename it copies nothing, and leaves "" as it is. */
static inline const char *file_name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* "app" for "/usr/bin/app --port 80". Free it with g_free. */
static inline char *program_name_of(const char *command)
{
    g_autofree char *path = g_strndup(command, strcspn(command, " "));
    return g_strdup(file_name_of(path));
}

#endif
