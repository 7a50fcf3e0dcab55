#include "lockprof/collect/segments.h"

#include "lockprof/base/proc.h"
#include "lockprof/base/text.h"
#include "lockprof/collect/process.h"
#include "lockprof/collect/segment_file.h"
#include "lockprof/profile/order.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

struct segment_info *segment_info_copy(const struct segment_info *info)
{
    struct segment_info *copy = g_memdup2(info, sizeof *info);
    copy->path = g_strdup(info->path);
    copy->command = g_strdup(info->command);
    return copy;
}

void segment_info_free(struct segment_info *info)
{
    if (!info)
        return;
    g_free(info->path);
    g_free(info->command);
    g_free(info);
}

/* Completes `known`, which has at least a path, from the segment's header. */
static struct segment_info *describe(const struct segment_info *known, GError **error)
{
    struct segment_file file;
    struct segment_header header;
    if (!segment_file_open(&file, known, O_RDONLY, &header, error))
        return NULL;
    struct segment_info *info = segment_info_copy(known);
    header.command[sizeof header.command - 1] = '\0';
    info->command = text_clean_line(header.command);
    info->id = header.id;
    info->pid = known->pid ? known->pid : MAX(header.pid, 0);
    info->uid = file.uid;
    info->start_unix_ns = (int64_t)MIN(header.start_unix_ns, INT64_MAX);
    info->alive = segment_file_has_live_host(&file);
    info->used_locks = header.flags & SEGMENT_USED_LOCKS;
    segment_file_close(&file);
    return info;
}

struct segment_info *segments_find_path(const char *path, GError **error)
{
    g_autofree char *file_name = g_path_get_basename(path);
    struct segment_info known = {.path = (char *)path};
    struct segment_name name;
    if (runtime_dir_parse_name(file_name, &name))
        known.run_token = name.run_token;
    return describe(&known, error);
}

static int oldest_first(const void *left, const void *right)
{
    const struct segment_info *a = *(void *const *)left, *b = *(void *const *)right;
    return ORDER_OF(a->start_unix_ns, b->start_unix_ns) ?: strcmp(a->path, b->path);
}

/* With a `pid` that is not 0, only its segments, and `*problem` says why one was left out. */
static GPtrArray *scan(const char *runtime_dir, int32_t pid, GError **problem, GError **error)
{
    DIR *directory = opendir(runtime_dir);
    if (!directory && errno != ENOENT) {
        fail(error, "cannot read the runtime directory %s: %s", runtime_dir, g_strerror(errno));
        return NULL;
    }
    GPtrArray *found = g_ptr_array_new_with_free_func((GDestroyNotify)segment_info_free);
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        struct segment_name name;
        if (!runtime_dir_parse_name(entry->d_name, &name) || (pid != 0 && name.pid != pid))
            continue;
        g_autofree char *path = g_build_filename(runtime_dir, entry->d_name, NULL);
        struct segment_info *info = segments_find_path(path, problem && !*problem ? problem : NULL);
        if (info)
            g_ptr_array_add(found, info);
    }
    if (directory)
        closedir(directory);
    g_ptr_array_sort(found, oldest_first);
    return found;
}

GPtrArray *segments_find_all(const char *runtime_dir, GError **error)
{
    return scan(runtime_dir, 0, NULL, error);
}

/* The last two places reach a deleted file: the first of them is for root alone. */
static struct segment_info *open_mapping(int32_t pid, const struct process_mapping *mapping,
                                         GError **error)
{
    int32_t tid = proc_live_thread(pid);
    g_autofree char *rooted = g_strdup_printf("/proc/%d/root%s", tid, mapping->path);
    g_autofree char *mapped = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
                                              mapping->start, mapping->end);
    g_autofree char *memory = g_strdup_printf("/proc/%d/mem", tid);
    char *places[] = {mapping->path, rooted, mapped, memory};

    g_autoptr(GError) cause = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        struct segment_info known = {.path = places[i],
                                     .offset = places[i] == memory ? mapping->start : 0,
                                     .id = mapping->name.id,
                                     .run_token = mapping->name.run_token,
                                     .pid = pid};
        struct segment_info *info = describe(&known, places[i] == rooted ? &cause : NULL);
        if (info)
            return info;
    }
    if (g_file_test(rooted, G_FILE_TEST_EXISTS))
        g_propagate_error(error, g_steal_pointer(&cause));
    else
        fail(error, "the segment of process %d, %s, has been deleted; root can still read it", pid,
             mapping->path);
    return NULL;
}

/* A process that execs leaves a segment for each program, and the last may be a mere wrapper's. */
static struct segment_info *likeliest(const GPtrArray *oldest_to_newest)
{
    const struct segment_info *best = NULL;
    for (guint i = 0; i < oldest_to_newest->len; i++) {
        const struct segment_info *info = oldest_to_newest->pdata[i];
        if (!best || 2 * info->alive + info->used_locks >= 2 * best->alive + best->used_locks)
            best = info;
    }
    return best ? segment_info_copy(best) : NULL;
}

static void explain_absence(const char *runtime_dir, int32_t pid, int reason, GError **error)
{
    if (proc_is_hidden(pid))
        fail(error,
             "process %d is hidden, as /proc is mounted with hidepid; run as its user, or as root",
             pid);
    else if (reason == EACCES)
        fail(error, "cannot look into process %d; run as its user, or as root", pid);
    else if (reason == ENODATA)
        fail(error,
             "process %d has the shim but no segment: it has used no lock since it was forked, or "
             "it could not write to its runtime directory",
             pid);
    else if (reason == ESRCH)
        fail(error,
             "process %d is not being profiled; start it with 'lockprof run', or with "
             "liblockprof-shim.so in LD_PRELOAD",
             pid);
    else
        fail(error, "there is no process %d, and no segment of it in %s; see 'lockprof list'", pid,
             runtime_dir);
}

static struct segment_info *find_pid(const char *runtime_dir, int32_t pid, GError **error)
{
    struct process_mapping mapping = {0};
    int reason = process_find_mapping(pid, &mapping);
    if (reason == 0) {
        struct segment_info *info = open_mapping(pid, &mapping, error);
        g_free(mapping.path);
        return info;
    }

    if (reason == ENODATA) {
        explain_absence(runtime_dir, pid, reason, error);
        return NULL;
    }

    g_autoptr(GError) problem = NULL;
    g_autoptr(GPtrArray) found = scan(runtime_dir, pid, &problem, error);
    if (!found)
        return NULL;
    if (found->len == 0 && problem)
        g_propagate_error(error, g_steal_pointer(&problem));
    else if (found->len == 0)
        explain_absence(runtime_dir, pid, reason, error);
    return likeliest(found);
}

struct segment_info *segments_find_operand(const char *runtime_dir, const char *operand,
                                           GError **error)
{
    gint64 pid;
    if (g_ascii_string_to_signed(operand, 10, 1, INT32_MAX, &pid, NULL))
        return find_pid(runtime_dir, (int32_t)pid, error);
    if (strchr(operand, '/') || g_str_has_suffix(operand, ".seg"))
        return segments_find_path(operand, error);
    fail(error, "'%s' is not a process id; 'lockprof list' shows them", operand);
    return NULL;
}

bool segment_find_host(struct segment_info *info)
{
    int32_t pid = info->alive ? process_find_host(info->pid, info->id) : 0;
    if (pid != 0)
        info->pid = pid;
    return pid != 0;
}
