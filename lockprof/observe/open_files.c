#include "lockprof/observe/open_files.h"

#include <limits.h>
#include <unistd.h>

/* A program may make up names without end. */
#define MOST_NAMES 1024

GHashTable *file_names_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

const char *file_of_descriptor(GHashTable *names, const struct task_files *task, int fd)
{
    char link[48], path[PATH_MAX] = "";
    g_snprintf(link, sizeof link, "%d/fd/%d", task->tid, fd);
    if (readlinkat(task->directory_fd, link, path, sizeof path - 1) <= 0)
        return NULL;
    if (path[0] != '/')
        return g_str_has_prefix(path, "pipe:")     ? "a pipe"
               : g_str_has_prefix(path, "socket:") ? "a socket"
                                                   : NULL;
    return keep_name(names, path);
}

const char *keep_name(GHashTable *names, const char *text)
{
    char *name = g_hash_table_lookup(names, text);
    if (!name && g_hash_table_size(names) < MOST_NAMES)
        g_hash_table_add(names, name = g_strdup(text));
    return name;
}
