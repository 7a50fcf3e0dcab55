#include "lockprof/collect/watch.h"

#include "lockprof/base/clock.h"
#include "lockprof/base/proc.h"
#include "lockprof/collect/inheritance.h"
#include "lockprof/collect/process.h"
#include "lockprof/collect/reading.h"
#include "lockprof/collect/stored_bookmark.h"

#include <fcntl.h>
#include <time.h>

struct watch {
    struct segment_info *info;
    struct segment_file file;
    struct host_names names;
    struct bookmark bookmark;
    bool shares_clock;
    int64_t lived_until_ns; /* at least, by CLOCK_MONOTONIC; 0 if it was never seen alive */
    int64_t clock_step_ns;  /* how far the wall clock has been set since the host started */
};

struct watch *watch_open(const struct segment_info *info, struct symbols *symbols, GError **error)
{
    struct segment_file file;
    struct segment_header header;
    if (!segment_file_open(&file, info, O_RDONLY, &header, error))
        return NULL;
    struct watch *watch = g_new0(struct watch, 1);
    watch->info = segment_info_copy(info);
    watch->file = file;
    host_names_init(&watch->names, symbols);
    watch->names.uid = file.uid;
    bookmark_init(&watch->bookmark);
    if (watch_alive(watch) && segment_find_host(watch->info)) {
        watch->names.pid = watch->info->pid;
        watch->names.process.identity = proc_identity(watch->info->pid);
        watch->shares_clock = process_shares_clock(watch->info->pid);
    }
    watch->names.process.pid = watch->info->pid;
    return watch;
}

void watch_close(struct watch *watch)
{
    if (!watch)
        return;
    segment_file_close(&watch->file);
    segment_info_free(watch->info);
    host_names_clear(&watch->names);
    bookmark_clear(&watch->bookmark);
    g_free(watch);
}

const struct segment_info *watch_info(const struct watch *watch)
{
    return watch->info;
}

bool watch_alive(struct watch *watch)
{
    int64_t asked_ns = monotonic_ns();
    watch->info->alive = segment_file_has_live_host(&watch->file);
    if (watch->info->alive)
        watch->lived_until_ns = asked_ns;
    else
        watch->names.pid = 0;
    return watch->info->alive;
}

void watch_saw_end(struct watch *watch, int64_t ended_ns)
{
    watch->lived_until_ns = MAX(watch->lived_until_ns, ended_ns);
}

bool watch_used_locks(const struct watch *watch)
{
    struct segment_header header;
    return segment_file_read_header(&watch->file, &header) && (header.flags & SEGMENT_USED_LOCKS);
}

/* The wall clock can be set, so it serves only if the host has another monotonic clock. */
static int64_t host_age_ns(struct watch *watch, const struct segment_header *header)
{
    int64_t wall_age_ns = read_clock_ns(CLOCK_REALTIME) - (int64_t)header->start_unix_ns;
    if (!watch->shares_clock)
        return wall_age_ns;
    int64_t age_ns = monotonic_ns() - (int64_t)header->start_monotonic_ns;
    int64_t step_ns = (wall_age_ns - age_ns) / MILLISECOND_NS * MILLISECOND_NS;
    if (step_ns > watch->clock_step_ns + SECOND_NS || step_ns < watch->clock_step_ns - SECOND_NS)
        watch->clock_step_ns = step_ns;
    return age_ns;
}

static void set_times(struct watch *watch, struct reading *reading)
{
    const struct segment_header *header = &reading->copy->header;
    int64_t until_ns = MAX(reading->before.elapsed_ns, (int64_t)header->last_active_ns);
    if (watch->lived_until_ns) {
        int64_t since_ns = reading->host_alive ? 0 : monotonic_ns() - watch->lived_until_ns;
        int64_t age_ns = host_age_ns(watch, header) - since_ns;
        until_ns = MAX(until_ns, age_ns);
    }
    int64_t epoch_ns = add_saturating((int64_t)header->start_unix_ns, watch->clock_step_ns);
    reading->until_ns = CLAMP(until_ns, 1, COPY_VALUE_MAX);
    reading->epoch_ns = CLAMP(epoch_ns, 0, COPY_VALUE_MAX);
}

static void follow_evictions(struct watch *watch, const struct segment_copy *copy)
{
    bookmark_fit(&watch->bookmark, copy);
    for (uint32_t i = 0; i < watch->names.locks->len; i++)
        if (bookmark_lock_was_evicted(&watch->bookmark, copy, i))
            g_clear_pointer(&watch->names.locks->pdata[i], g_free);
    host_names_trim(&watch->names);
    bookmark_follow_evictions(&watch->bookmark, copy);
}

bool watch_read(struct watch *watch, struct profile *profile, GError **error)
{
    bool alive = watch_alive(watch);
    struct segment_copy *copy = segment_copy_new(&watch->file);
    if (!copy)
        return fail(error, "the segment of process %d, %s, has been cut short or overwritten",
                    watch->info->pid, watch->info->path);
    follow_evictions(watch, copy);
    struct reading reading = {
        .copy = copy,
        .bookmark = &watch->bookmark,
        .profile = profile,
        .translator = {.names = &watch->names, .copy = copy, .profile = profile},
        .deltas = g_new0(struct lock_delta, copy->header.counts[TABLE_LOCKS]),
        .before = watch->bookmark.totals,
        .host_alive = alive,
        .inherited = bookmark_inherited(&watch->bookmark, copy),
    };
    set_times(watch, &reading);
    reading_add_rows(&reading);
    reading_add_locks(&reading);
    reading_add_process(&reading);
    reading_add_timeline(&reading);
    reading_add_waits(&reading);
    reading_add_stalls(&reading);
    if (profile && copy->damaged)
        profile_add_note(profile, "The segment held values that make no sense, and they were left "
                                  "out. The process may have overwritten its own memory.");
    translator_clear(&reading.translator);
    g_free(reading.deltas);
    segment_copy_free(copy);
    return true;
}

GBytes *watch_save_bookmark(const struct watch *watch)
{
    return bookmark_encode(&watch->bookmark, watch->file.id);
}

bool watch_restore_bookmark(struct watch *watch, GBytes *bookmark, GError **error)
{
    return bookmark_decode(&watch->bookmark, watch->file.id, bookmark, error);
}
