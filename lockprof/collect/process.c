#include "lockprof/collect/process.h"

#include "lockprof/base/path.h"
#include "lockprof/base/proc.h"

#include <errno.h>
#include <stdlib.h>

static char *read_entry(const char *directory, int32_t id, const char *entry)
{
    g_autofree char *path = g_strdup_printf("%s/%d/%s", directory, id, entry);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_steal_pointer(&text) : NULL;
}

/* The last id on the NSpid line is the one in the task's own namespace. */
static int32_t own_id(const char *directory, int32_t id)
{
    g_autofree char *status = read_entry(directory, id, "status");
    char *line = status ? strstr(status, "\nNSpid:") : NULL;
    if (!line)
        return id;
    line[1 + strcspn(line + 1, "\n")] = '\0';
    const char *last = strrchr(line, '\t');
    return last ? (int32_t)strtol(last, NULL, 10) : id;
}

int32_t process_own_id(int32_t id)
{
    return own_id("/proc", id);
}

/* The next number among a directory's entries, or 0 at its end. */
static int32_t next_id(GDir *directory)
{
    for (const char *name; directory && (name = g_dir_read_name(directory));)
        if (g_ascii_isdigit(name[0]))
            return (int32_t)strtol(name, NULL, 10);
    return 0;
}

static bool is_own_segment(const struct proc_mapping *seen, int32_t own_pid,
                           struct process_mapping *mapping)
{
    g_autofree char *path = proc_original_path(seen->path);
    if (!runtime_dir_parse_name(file_name_of(path), &mapping->name) || mapping->name.pid != own_pid)
        return false;
    mapping->start = seen->start;
    mapping->end = seen->end;
    mapping->path = g_steal_pointer(&path);
    return true;
}

int process_find_mapping(int32_t pid, struct process_mapping *mapping)
{
    struct proc_maps *maps = proc_maps_open(pid);
    if (!maps)
        return errno == EACCES || errno == EPERM ? EACCES : ENOENT;
    int32_t own_pid = process_own_id(pid);
    int result = ESRCH;
    for (struct proc_mapping seen; result != 0 && proc_maps_next(maps, &seen);) {
        if (is_own_segment(&seen, own_pid, mapping))
            result = 0;
        else if (strstr(seen.path, "/liblockprof-shim"))
            result = ENODATA;
    }
    proc_maps_close(maps);
    return result;
}

static bool has_segment(int32_t pid, uint64_t segment_id)
{
    struct process_mapping mapping = {0};
    bool found = process_find_mapping(pid, &mapping) == 0 && mapping.name.id == segment_id;
    g_free(mapping.path);
    return found;
}

int32_t process_find_host(int32_t own_pid, uint64_t segment_id)
{
    if (has_segment(own_pid, segment_id))
        return own_pid;
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    for (int32_t pid; (pid = next_id(processes)) != 0;)
        if (pid != own_pid && own_id("/proc", pid) == own_pid && has_segment(pid, segment_id))
            return pid;
    return 0;
}

GHashTable *process_thread_ids(int32_t pid)
{
    GHashTable *ids = g_hash_table_new(NULL, NULL);
    g_autofree char *directory = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) tasks = g_dir_open(directory, 0, NULL);
    for (int32_t tid; (tid = next_id(tasks)) != 0;)
        g_hash_table_insert(ids, GINT_TO_POINTER(own_id(directory, tid)), GINT_TO_POINTER(tid));
    return ids;
}

char *process_thread_name(int32_t pid, int32_t tid)
{
    g_autofree char *directory = g_strdup_printf("/proc/%d/task", pid);
    char *name = read_entry(directory, tid, "comm");
    if (name && g_str_has_suffix(name, "\n"))
        name[strlen(name) - 1] = '\0';
    return name;
}

bool process_shares_clock(int32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/ns/time", proc_live_thread(pid));
    g_autofree char *theirs = g_file_read_link(path, NULL);
    g_autofree char *ours = g_file_read_link("/proc/self/ns/time", NULL);
    return g_strcmp0(theirs, ours) == 0;
}
