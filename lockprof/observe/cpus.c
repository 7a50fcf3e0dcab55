#include "lockprof/observe/cpus.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

static char *read_setting(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

static bool has_file(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    return access(path, F_OK) == 0;
}

/*
 * Version 2 has "QUOTA PERIOD" in one file, and version 1 a file for each. A group without the
 * controller has neither. NAN if it cannot be told.
 */
static double quota_of(const char *directory, bool is_version_2)
{
    const char *name = is_version_2 ? "cpu.max" : "cpu.cfs_quota_us";
    if (!has_file(directory, name))
        return errno == ENOENT && has_file(directory, "cgroup.procs") ? INFINITY : NAN;
    g_autofree char *first = read_setting(directory, name);
    if (g_str_has_prefix(first, is_version_2 ? "max " : "-1\n"))
        return INFINITY;
    g_autofree char *second = is_version_2 ? NULL : read_setting(directory, "cpu.cfs_period_us");
    char *rest;
    double quota = g_ascii_strtod(first, &rest), period = g_ascii_strtod(second ?: rest, NULL);
    return quota > 0 && period > 0 ? quota / period : NAN;
}

/* A container may have a mere branch mounted in its place. */
static bool is_top_group(const char *directory, bool is_version_2)
{
    return is_version_2
               ? has_file(directory, "cgroup.controllers") && !has_file(directory, "cgroup.type")
               : has_file(directory, "release_agent");
}

/* The fields of the line "ID:CONTROLLERS:PATH" that governs the CPU, or NULL. */
static GStrv cpu_line(const char *membership)
{
    g_auto(GStrv) lines = g_strsplit(membership, "\n", -1);
    g_auto(GStrv) unified = NULL;
    /* What follows the last line break has been cut short. */
    for (char **line = lines; line[0] && line[1]; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) != 3)
            continue;
        g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
        if (g_strv_contains((const char *const *)controllers, "cpu"))
            return g_steal_pointer(&fields);
        if (!controllers[0] && !unified)
            unified = g_steal_pointer(&fields);
    }
    return g_steal_pointer(&unified);
}

struct quota cgroup_quota(const char *membership, const char *root)
{
    g_auto(GStrv) fields = cpu_line(membership);
    if (!fields)
        return (struct quota){INFINITY, false};
    bool is_version_2 = !fields[1][0];
    char *path = fields[2];
    g_autofree char *top = g_build_filename(root, fields[1], NULL);
    struct quota quota = {INFINITY, is_top_group(top, is_version_2)};
    for (char *slash = path + strlen(path); slash; slash = strrchr(path, '/')) {
        *slash = '\0';
        g_autofree char *directory = g_build_filename(top, path, NULL);
        double cpus = quota_of(directory, is_version_2);
        quota.cpus = fmin(quota.cpus, cpus);
        quota.is_sure &= !isnan(cpus);
    }
    return quota;
}

/* In any namespace but the first, whose number is fixed, paths leave out the groups above it. */
struct quota quota_here(const char *membership)
{
    struct quota quota = cgroup_quota(membership, "/sys/fs/cgroup");
    g_autofree char *namespace = g_file_read_link("/proc/self/ns/cgroup", NULL);
    quota.is_sure &= g_strcmp0(namespace, "cgroup:[4026531835]") == 0;
    return quota;
}

int64_t cgroup_throttled_ns(const char *membership)
{
    g_auto(GStrv) fields = cpu_line(membership);
    int64_t sum_ns = 0;
    for (char *slash = fields ? strchr(fields[2], '\0') : NULL; slash;
         slash = strrchr(fields[2], '/')) {
        *slash = '\0';
        g_autofree char *directory = g_build_filename("/sys/fs/cgroup", fields[1], fields[2], NULL);
        g_autofree char *text = read_setting(directory, "cpu.stat");
        const char *key = fields[1][0] ? "\nthrottled_time " : "\nthrottled_usec ",
                   *line = strstr(text, key);
        sum_ns +=
            line ? g_ascii_strtoll(line + strlen(key), NULL, 10) * (fields[1][0] ? 1 : 1000) : 0;
    }
    return sum_ns;
}

double cpus_allowed(const int32_t *tids, size_t count, cpu_set_t *all)
{
    cpu_set_t any, own;
    CPU_ZERO(&any);
    for (size_t i = 0; i < count; i++)
        if (sched_getaffinity(tids[i], sizeof own, &own) == 0)
            CPU_OR(&any, &any, &own);
    if (CPU_COUNT(&any) == 0)
        return 0;
    *all = any;
    g_autofree char *directory = g_strdup_printf("/proc/%d", tids[0]);
    g_autofree char *membership = read_setting(directory, "cgroup");
    return fmin(CPU_COUNT(all), quota_here(membership).cpus);
}

GArray *machine_times_read(void)
{
    enum {
        IDLE = 3,
        IO_WAIT,
        FIELDS = 8
    }; /* further fields repeat parts of these */
    GArray *times = g_array_new(FALSE, TRUE, sizeof(struct machine_time));
    g_autofree char *text = read_setting("/proc", "stat");
    int64_t tick_ns = 1000000000 / sysconf(_SC_CLK_TCK);
    for (char *at = text; (at = strstr(at, "\ncpu"));) {
        guint64 cpu = g_ascii_strtoull(at + strlen("\ncpu"), &at, 10);
        if (cpu >= CPU_SETSIZE)
            break;
        g_array_set_size(times, MAX(times->len, cpu + 1));
        struct machine_time *time = &g_array_index(times, struct machine_time, cpu);
        for (int field = 0; field < FIELDS; field++) {
            int64_t time_ns = g_ascii_strtoll(at, &at, 10) * tick_ns;
            time->all_ns += time_ns;
            time->unused_ns += field == IDLE || field == IO_WAIT ? time_ns : 0;
        }
    }
    return times;
}

struct machine_time machine_time_between(const GArray *before, const GArray *after,
                                         const cpu_set_t *cpus)
{
    struct machine_time sum = {0};
    for (guint cpu = 0; cpu < MIN(before->len, after->len); cpu++) {
        struct machine_time from = g_array_index(before, struct machine_time, cpu);
        struct machine_time to = g_array_index(after, struct machine_time, cpu);
        if (!CPU_ISSET(cpu, cpus) || !from.all_ns || to.all_ns < from.all_ns)
            continue;
        sum.all_ns += to.all_ns - from.all_ns;
        sum.unused_ns += MAX(to.unused_ns - from.unused_ns, 0);
    }
    return sum;
}
