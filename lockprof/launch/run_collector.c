#include "lockprof/launch/run_collector.h"

#include "lockprof/analysis/groups.h"
#include "lockprof/base/clock.h"
#include "lockprof/collect/blind_spots.h"
#include "lockprof/launch/endings.h"
#include "lockprof/symbols/symbols.h"
#include "shim/contract/runtime_dir.h"

#include <errno.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* An open segment can be read even if something removes it, but descriptors are limited. */
#define OPEN_WATCHES_MAX 200
#define GATHER_SLICE_US (20 * G_TIME_SPAN_MILLISECOND)
#define ROOM_NEEDED_BYTES 65536
/* Listing the hosts' files takes this small a part of the time. */
#define LISTING_REST_FACTOR 2000
#define INSPECTED_HOSTS_MAX 16 /* a script may start thousands */

/* Returns a descriptor, or a negative errno. */
static int claim(const char *directory, uint64_t run_token)
{
    struct statvfs volume;
    if (statvfs(directory, &volume) == 0 && volume.f_blocks > 0 &&
        volume.f_bavail * volume.f_frsize < ROOM_NEEDED_BYTES)
        return -ENOSPC;
    return runtime_dir_claim_run(directory, run_token);
}

static void claim_some_directory(struct run_collector *collector)
{
    char *directory = collector->settings.runtime_dir;
    collector->claim_fd = claim(directory, collector->run_token);
    if (collector->claim_fd >= 0)
        return;
    g_autofree char *problem = g_strdup_printf("The runtime directory %s cannot be used (%s)",
                                               directory, g_strerror(-collector->claim_fd));
    static const char *const spares[] = {"/dev/shm", "/tmp"};
    for (size_t i = 0; i < G_N_ELEMENTS(spares); i++) {
        collector->claim_fd = claim(spares[i], collector->run_token);
        if (collector->claim_fd >= 0) {
            g_strlcpy(directory, spares[i], SETTINGS_PATH_MAX);
            profile_add_note(collector->profile, "%s, so %s served instead.", problem, directory);
            return;
        }
    }
    profile_add_note(collector->profile, "%s; set runtime_dir to one that can.", problem);
}

void run_collector_begin(struct run_collector *collector, const struct settings *settings)
{
    *collector = (struct run_collector){
        .settings = *settings,
        .run_token = (uint64_t)g_random_int() << 32 | g_random_int() | 1,
        .profile = profile_new(),
        .symbols = symbols_new(),
        .watches =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)watch_close),

    };
    collector->profile->coverage = COVERAGE_SHIM; /* even if no process has anything to read */
    claim_some_directory(collector);
}

void run_collector_follow(struct run_collector *collector, int32_t command_pid)
{
    collector->command_pid = command_pid;
    collector->programs = programs_new(collector->profile, NULL);
    collector->endings = endings_start(collector->settings.runtime_dir, collector->run_token);
}

static void read_host(struct run_collector *collector, struct watch *watch)
{
    collector->hosts++;
    collector->entered_command |= watch_info(watch)->pid == collector->command_pid;
    g_autoptr(GError) error = NULL;
    if (watch_used_locks(watch) && !programs_read(collector->programs, watch, &error))
        profile_add_note(collector->profile, "One process is missing: %s.", error->message);
}

/* Returns true if the host had ended, and has now been read. */
static bool reap_if_ended(struct run_collector *collector, struct watch *watch)
{
    if (watch_alive(watch))
        return false;
    watch_saw_end(watch, endings_take_ns(collector->endings, watch_info(watch)->id));
    read_host(collector, watch);
    unlink(watch_info(watch)->path);
    return true;
}

static void read_survivor(struct run_collector *collector, struct watch *watch)
{
    read_host(collector, watch);
    collector->hosts_living += watch_used_locks(watch);
}

/* Anyone can see the token, so only root, whose hosts may change user, takes others' segments. */
static struct watch *open_own(struct run_collector *collector, const char *path, GError **error)
{
    struct segment_info *info = segments_find_path(path, error);
    struct watch *watch = NULL;
    if (info && (info->uid == geteuid() || geteuid() == 0))
        watch = watch_open(info, collector->symbols, error);
    segment_info_free(info);
    return watch;
}

/* Names are looked up when a host has ended, and its files may have gone with it. */
static void keep_files(void *path, void *watch, void *collector)
{
    (void)path;
    if (watch_alive(watch))
        symbols_keep_process(((struct run_collector *)collector)->symbols, watch_info(watch)->pid);
}

/* Hosts load libraries as they go. */
static void keep_files_again(struct run_collector *collector)
{
    if (monotonic_ns() < collector->next_listing_ns)
        return;
    int64_t start_ns = thread_cpu_ns();
    g_hash_table_foreach(collector->watches, keep_files, collector);
    collector->next_listing_ns =
        monotonic_ns() + LISTING_REST_FACTOR * (thread_cpu_ns() - start_ns);
}

static void visit(struct run_collector *collector, const char *file_name, bool last)
{
    struct segment_name name;
    if (!runtime_dir_parse_name(file_name, &name) || name.run_token != collector->run_token)
        return;
    g_autofree char *path = g_build_filename(collector->settings.runtime_dir, file_name, NULL);
    if (g_hash_table_contains(collector->watches, path))
        return;
    struct watch *watch = open_own(collector, path, NULL);
    if (!watch) {
        if (last && access(path, R_OK) != 0 && errno == EACCES)
            profile_add_note(collector->profile,
                             "A process that ran as another user is missing; root could read it.");
        else if (last)
            profile_add_note(collector->profile,
                             "Some processes are missing: they could not make a segment in %s. If "
                             "it is small, set runtime_dir to a larger tmpfs.",
                             collector->settings.runtime_dir);
        return;
    }
    if (collector->hosts + g_hash_table_size(collector->watches) < INSPECTED_HOSTS_MAX &&
        watch_alive(watch))
        blind_spots_of_process(collector->profile, watch_info(watch)->pid);
    keep_files(path, watch, collector);
    if (reap_if_ended(collector, watch))
        watch_close(watch);
    else if (g_hash_table_size(collector->watches) < OPEN_WATCHES_MAX)
        g_hash_table_insert(collector->watches, g_steal_pointer(&path), watch);
    else {
        if (last)
            read_survivor(collector, watch);
        watch_close(watch);
    }
}

static gboolean reap_entry(void *path, void *watch, void *collector)
{
    (void)path;
    return reap_if_ended(collector, watch);
}

static bool gather(struct run_collector *collector, bool last)
{
    g_hash_table_foreach_remove(collector->watches, reap_entry, collector);
    gint64 deadline_us = g_get_monotonic_time() + GATHER_SLICE_US;
    unsigned hosts_before = collector->hosts;
    g_autoptr(GDir) directory = g_dir_open(collector->settings.runtime_dir, 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        visit(collector, name, last);
        if (!last && collector->hosts > hosts_before && g_get_monotonic_time() > deadline_us)
            return true;
    }
    return false;
}

bool run_collector_gather(struct run_collector *collector)
{
    keep_files_again(collector);
    return gather(collector, false);
}

void run_collector_finish(struct run_collector *collector)
{
    gather(collector, true);
    GHashTableIter each;
    g_hash_table_iter_init(&each, collector->watches);
    for (void *watch; g_hash_table_iter_next(&each, NULL, &watch);)
        if (!reap_if_ended(collector, watch))
            read_survivor(collector, watch);
    g_hash_table_remove_all(collector->watches);
    programs_join(g_steal_pointer(&collector->programs));
    groups_judge(collector->profile);
}

void run_collector_clear(struct run_collector *collector)
{
    if (collector->claim_fd >= 0)
        close(collector->claim_fd);
    endings_stop(collector->endings);
    runtime_dir_sweep(&collector->settings);
    g_hash_table_unref(collector->watches);

    symbols_free(collector->symbols);
    profile_free(collector->profile);
}
