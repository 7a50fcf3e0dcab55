#include "lockprof/base/proc.h"

#include <glib.h>
#include <stdio.h>
#include <stdlib.h>

struct proc_maps {
    FILE *file;
    char *line;
    size_t room;
};

char *proc_program_path(int32_t pid)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
    return g_file_read_link(link, NULL);
}

struct proc_maps *proc_maps_open(int32_t pid)
{
    char path[32];
    g_snprintf(path, sizeof path, "/proc/%d/maps", pid);
    struct proc_maps maps = {.file = fopen(path, "re")};
    return maps.file ? g_memdup2(&maps, sizeof maps) : NULL;
}

void proc_maps_close(struct proc_maps *maps)
{
    if (!maps)
        return;
    fclose(maps->file);
    free(maps->line);
    g_free(maps);
}

/* A line reads "start-end rwxp offset device inode path". */
bool proc_maps_next(struct proc_maps *maps, struct proc_mapping *mapping)
{
    while (maps && getline(&maps->line, &maps->room, maps->file) > 0) {
        char *path = strpbrk(maps->line, "/["), *rest;
        if (!path)
            continue;
        path[-1] = '\0';
        path[strcspn(path, "\n")] = '\0';
        mapping->start = strtoull(maps->line, &rest, 16);
        mapping->end = strtoull(rest + 1, &rest, 16);
        mapping->is_executable = rest[3] == 'x';
        mapping->offset = strtoull(rest + strlen(" rwxp"), &rest, 16);
        mapping->file_id = g_strstrip(rest);
        mapping->path = path;
        return true;
    }
    return false;
}

char *proc_original_path(const char *path)
{
    bool is_deleted = g_str_has_suffix(path, PROC_DELETED_SUFFIX);
    return g_strndup(path, strlen(path) - (is_deleted ? strlen(PROC_DELETED_SUFFIX) : 0));
}
