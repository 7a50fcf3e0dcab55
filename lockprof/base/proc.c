#include "lockprof/base/proc.h"

#include <errno.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

struct proc_maps {
    FILE *file;
    char *line;
    size_t room;
};

/* A thread that we may not look into is taken to have one. */
static bool has_program(int32_t tid)
{
    char path[32], byte;
    g_snprintf(path, sizeof path, "/proc/%d/exe", tid);
    return readlink(path, &byte, 1) >= 0 || (errno != ENOENT && errno != ESRCH);
}

int32_t proc_live_thread(int32_t pid)
{
    if (has_program(pid))
        return pid;
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
    for (const char *name; threads && (name = g_dir_read_name(threads));) {
        int32_t tid = (int32_t)strtol(name, NULL, 10);
        if (has_program(tid))
            return tid;
    }
    return 0;
}

const char *proc_stat_field(const char *stat, int place)
{
    const char *field = strrchr(stat, ')');
    for (int i = 0; field && i < place; i++)
        field = strchr(field + 1, ' ');
    return field;
}

int64_t proc_start_time(int32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid), *text = NULL;
    if (!proc_live_thread(pid) || !g_file_get_contents(path, &text, NULL, NULL))
        return -1;
    const char *field = proc_stat_field(text, STAT_START_TIME);
    return field ? strtoll(field, NULL, 10) : -1;
}

bool proc_is_hidden(int32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid);
    return access(path, F_OK) != 0 && getpgid(pid) >= 0 && access("/proc/self/stat", F_OK) == 0;
}

char *proc_program_path(int32_t pid)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", proc_live_thread(pid));
    return g_file_read_link(link, NULL);
}

struct proc_maps *proc_maps_open(int32_t pid)
{
    char path[32];
    g_snprintf(path, sizeof path, "/proc/%d/maps", proc_live_thread(pid) ?: pid);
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
        mapping->is_shared = rest[4] == 's';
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

uint64_t proc_identity(int32_t pid)
{
    int64_t start_time = proc_start_time(pid);
    g_autofree char *boot = NULL;
    if (start_time < 0 ||
        !g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL))
        return 0;
    g_autofree char *text = g_strdup_printf("%s %d %" G_GINT64_FORMAT, boot, pid, start_time);
    return XXH3_64bits(text, strlen(text)) | 1;
}

static void add_children(GArray *pids, int32_t pid)
{
    g_autofree char *tasks = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) threads = g_dir_open(tasks, 0, NULL);
    for (const char *tid; threads && (tid = g_dir_read_name(threads));) {
        g_autofree char *path = g_build_filename(tasks, tid, "children", NULL), *text = NULL;
        g_file_get_contents(path, &text, NULL, NULL);
        char *rest = text;
        for (int32_t child; rest && (child = (int32_t)strtol(rest, &rest, 10)) > 0;)
            g_array_append_val(pids, child);
    }
}

GArray *proc_descendants(int32_t pid)
{
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(int32_t));
    add_children(pids, pid);
    for (guint i = 0; i < pids->len; i++)
        add_children(pids, g_array_index(pids, int32_t, i));
    return pids;
}
