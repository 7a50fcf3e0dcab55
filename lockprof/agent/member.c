#include "lockprof/agent/member.h"

#include "lockprof/agent/log.h"
#include "lockprof/agent/packed_bookmark.h"
#include "lockprof/base/path.h"

#include <unistd.h>

struct member *member_new(void)
{
    struct member *member = g_new0(struct member, 1);
    member->handle = -1;
    member->found_us = g_get_monotonic_time();
    return member;
}

void member_release_handle(struct member *member)
{
    if (member->handle >= 0)
        close(member->handle);
    member->handle = -1;
}

void member_free(void *pointer)
{
    struct member *member = pointer;
    member_release_handle(member);
    watch_close(member->watch);
    g_bytes_unref(member->bookmark);
    g_free(member->service);
    g_free(member);
}

static char *service_of_process(const struct segment_info *info, const char *chosen)
{
    if (chosen)
        return g_strdup(chosen);
    g_autofree char *program = program_name_of(info->command);
    return g_strdup(*program ? program : NAME_UNKNOWN);
}

static struct watch *open_path(const char *path, struct symbols *symbols, GError **error)
{
    struct segment_info *info = segments_find_path(path, error);
    struct watch *watch = info ? watch_open(info, symbols, error) : NULL;
    segment_info_free(info);
    return watch;
}

bool member_open(struct member *member, const char *path, const char *service,
                 struct symbols *symbols, GError **error)
{
    member->watch = open_path(path, symbols, error);
    if (!member->watch && member->handle >= 0) {
        g_autofree char *held = g_strdup_printf("/proc/self/fd/%d", member->handle);
        member->watch = open_path(held, symbols, NULL);
    }
    if (!member->watch)
        return false;
    g_clear_error(error);
    member_release_handle(member);
    member->service = service_of_process(watch_info(member->watch), service);
    member->unreadable = false;
    return true;
}

bool member_resume(struct member *member)
{
    g_autoptr(GBytes) bookmark = g_steal_pointer(&member->bookmark);
    g_autoptr(GError) error = NULL;
    member->was_read = bookmark != NULL;
    if (!bookmark || packed_bookmark_restore(member->watch, bookmark, &error))
        return true;
    /* To start over would count much of it twice. */
    agent_log("process %d: %s; what it did while no agent ran is left out",
              watch_info(member->watch)->pid, error->message);
    watch_read(member->watch, NULL, NULL);
    return false;
}
