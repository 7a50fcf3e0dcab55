#include "lockprof/collect/harvest.h"

#include "lockprof/symbols/symbols.h"
#include "shim/contract/runtime_dir.h"

#include <errno.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* An open segment can be read even if something removes it, but descriptors are limited. */
#define OPEN_WATCHES_MAX 200
#define GATHER_SLICE_US (20 * G_TIME_SPAN_MILLISECOND)
#define ROOM_NEEDED_BYTES 65536
#define NAMESAKE_NOTES_MAX 3

/* Returns a descriptor, or a negative errno. */
static int claim(const char *directory, uint64_t run_token)
{
    struct statvfs volume;
    if (statvfs(directory, &volume) == 0 && volume.f_blocks > 0 &&
        volume.f_bavail * volume.f_frsize < ROOM_NEEDED_BYTES)
        return -ENOSPC;
    return runtime_dir_claim_run(directory, run_token);
}

static void claim_some_directory(struct harvest *harvest)
{
    char *directory = harvest->settings.runtime_dir;
    harvest->claim_fd = claim(directory, harvest->run_token);
    if (harvest->claim_fd >= 0)
        return;
    g_autofree char *problem = g_strdup_printf("The runtime directory %s cannot be used (%s)",
                                               directory, g_strerror(-harvest->claim_fd));
    static const char *const spares[] = {"/dev/shm", "/tmp"};
    for (size_t i = 0; i < G_N_ELEMENTS(spares); i++) {
        harvest->claim_fd = claim(spares[i], harvest->run_token);
        if (harvest->claim_fd >= 0) {
            g_strlcpy(directory, spares[i], SETTINGS_PATH_MAX);
            profile_add_note(harvest->profile, "%s, so %s served instead.", problem, directory);
            return;
        }
    }
    profile_add_note(harvest->profile, "%s; set runtime_dir to one that can.", problem);
}

void harvest_begin(struct harvest *harvest, const struct settings *settings)
{
    *harvest = (struct harvest){
        .settings = *settings,
        .run_token = (uint64_t)g_random_int() << 32 | g_random_int() | 1,
        .profile = profile_new(),
        .symbols = symbols_new(),
        .watches =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)watch_close),
        .global_modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    claim_some_directory(harvest);
}

/*
 * Which namesakes meet depends on what was sampled, so renaming them would make a lock's name
 * differ from run to run. They stay one lock, and the profile says so.
 */
static void note_namesakes(struct harvest *harvest, const struct watch *watch)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, watch_global_modules(watch));
    for (void *name, *module; g_hash_table_iter_next(&each, &name, &module);) {
        const char *first = g_hash_table_lookup(harvest->global_modules, name);
        if (!first) {
            g_hash_table_insert(harvest->global_modules, g_strdup(name), g_strdup(module));
        } else if (strcmp(first, module) != 0 && harvest->namesakes_noted < NAMESAKE_NOTES_MAX) {
            guint notes_before = harvest->profile->notes->len;
            profile_add_note(harvest->profile,
                             "%s and %s each have a global %s, and they count as one lock; "
                             "stacks and threads tell them apart.",
                             first, (char *)module, (char *)name);
            harvest->namesakes_noted += harvest->profile->notes->len - notes_before;
        }
    }
}

static void read_host(struct harvest *harvest, struct watch *watch)
{
    harvest->hosts++;
    harvest->entered_command |= watch_info(watch)->pid == harvest->command_pid;
    g_autoptr(GError) error = NULL;
    if (watch_used_locks(watch) && !watch_read(watch, harvest->profile, &error))
        profile_add_note(harvest->profile, "One process is missing: %s.", error->message);
    note_namesakes(harvest, watch);
}

/* Returns true if the host had ended, and has now been read. */
static bool reap_if_ended(struct harvest *harvest, struct watch *watch)
{
    if (watch_alive(watch))
        return false;
    watch_saw_end(watch);
    read_host(harvest, watch);
    unlink(watch_info(watch)->path);
    return true;
}

static void read_survivor(struct harvest *harvest, struct watch *watch)
{
    read_host(harvest, watch);
    harvest->hosts_living += watch_used_locks(watch);
}

/* Anyone can see the token, so only root, whose hosts may change user, takes others' segments. */
static struct watch *open_own(struct harvest *harvest, const char *path, GError **error)
{
    struct segment_info *info = segments_find_path(path, error);
    struct watch *watch = NULL;
    if (info && (info->uid == geteuid() || geteuid() == 0))
        watch = watch_open(info, harvest->symbols, error);
    segment_info_free(info);
    return watch;
}

static void visit(struct harvest *harvest, const char *file_name, bool last)
{
    struct segment_name name;
    if (!runtime_dir_parse_name(file_name, &name) || name.run_token != harvest->run_token)
        return;
    g_autofree char *path = g_build_filename(harvest->settings.runtime_dir, file_name, NULL);
    if (g_hash_table_contains(harvest->watches, path))
        return;
    struct watch *watch = open_own(harvest, path, NULL);
    if (!watch) {
        if (last && access(path, R_OK) != 0 && errno == EACCES)
            profile_add_note(harvest->profile,
                             "A process that ran as another user is missing; root could read it.");
        return;
    }
    if (reap_if_ended(harvest, watch))
        watch_close(watch);
    else if (g_hash_table_size(harvest->watches) < OPEN_WATCHES_MAX)
        g_hash_table_insert(harvest->watches, g_steal_pointer(&path), watch);
    else {
        if (last)
            read_survivor(harvest, watch);
        watch_close(watch);
    }
}

static gboolean reap_entry(void *path, void *watch, void *harvest)
{
    (void)path;
    return reap_if_ended(harvest, watch);
}

static bool gather(struct harvest *harvest, bool last)
{
    g_hash_table_foreach_remove(harvest->watches, reap_entry, harvest);
    gint64 deadline_us = g_get_monotonic_time() + GATHER_SLICE_US;
    unsigned hosts_before = harvest->hosts;
    g_autoptr(GDir) directory = g_dir_open(harvest->settings.runtime_dir, 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        visit(harvest, name, last);
        if (!last && harvest->hosts > hosts_before && g_get_monotonic_time() > deadline_us)
            return true;
    }
    return false;
}

bool harvest_gather(struct harvest *harvest)
{
    return gather(harvest, false);
}

void harvest_finish(struct harvest *harvest)
{
    gather(harvest, true);
    GHashTableIter each;
    g_hash_table_iter_init(&each, harvest->watches);
    for (void *watch; g_hash_table_iter_next(&each, NULL, &watch);)
        if (!reap_if_ended(harvest, watch))
            read_survivor(harvest, watch);
    g_hash_table_remove_all(harvest->watches);
}

void harvest_clear(struct harvest *harvest)
{
    if (harvest->claim_fd >= 0)
        close(harvest->claim_fd);
    runtime_dir_sweep(&harvest->settings);
    g_hash_table_unref(harvest->watches);
    g_hash_table_unref(harvest->global_modules);
    symbols_free(harvest->symbols);
    profile_free(harvest->profile);
}
