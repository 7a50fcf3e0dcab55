#include "lockprof/collect/family.h"

#include "lockprof/base/clock.h"
#include "lockprof/base/proc.h"

#include <unistd.h>

enum {
    MOST_WATCHES = 400, /* each keeps a descriptor open */
    REST_FACTOR = 200,  /* a search is followed by a rest so many times as long */
};

struct family {
    int32_t pid;
    bool includes_itself, is_full;
    int64_t since_unix_ns; /* 0 for their whole lives */
    int64_t rests_until_ns;
    const char *runtime_dir;
    struct symbols *symbols;
    GPtrArray *watches;
};

static bool is_watched(const struct family *family, int32_t pid)
{
    for (guint i = 0; i < family->watches->len; i++)
        if (watch_info(family->watches->pdata[i])->pid == pid &&
            watch_alive(family->watches->pdata[i]))
            return true;
    return false;
}

static void adopt(struct family *family, int32_t pid)
{
    if (pid == getpid() || is_watched(family, pid))
        return;
    g_autofree char *id = g_strdup_printf("%d", pid);
    struct segment_info *info = segments_find_operand(family->runtime_dir, id, NULL);
    /* A child has its parent's segment mapped until it makes its own. */
    bool is_own = info && info->alive && segment_find_host(info) && info->pid == pid;
    family->is_full |= is_own && family->watches->len >= MOST_WATCHES;
    struct watch *watch = is_own && family->watches->len < MOST_WATCHES
                              ? watch_open(info, family->symbols, NULL)
                              : NULL;
    if (watch && info->start_unix_ns < family->since_unix_ns)
        watch_read(watch, NULL, NULL);
    if (watch)
        g_ptr_array_add(family->watches, watch);
    segment_info_free(info);
}

static void search(struct family *family)
{
    int64_t began_ns = thread_cpu_ns();
    g_autoptr(GArray) pids = proc_descendants(family->pid);
    if (family->includes_itself)
        adopt(family, family->pid);
    for (guint i = 0; i < pids->len; i++)
        adopt(family, g_array_index(pids, int32_t, i));
    family->rests_until_ns =
        monotonic_ns() + MIN(REST_FACTOR * (thread_cpu_ns() - began_ns), SECOND_NS);
}

struct family *family_new(int32_t pid, bool includes_itself, bool is_from_now,
                          const char *runtime_dir, struct symbols *symbols)
{
    struct family *family = g_new(struct family, 1);
    *family =
        (struct family){pid,
                        includes_itself,
                        .since_unix_ns = is_from_now ? read_clock_ns(CLOCK_REALTIME) : 0,
                        .runtime_dir = runtime_dir,
                        .symbols = symbols,
                        .watches = g_ptr_array_new_with_free_func((GDestroyNotify)watch_close)};
    search(family);
    family->rests_until_ns = 0;
    return family;
}

void family_free(struct family *family)
{
    if (family)
        g_ptr_array_unref(family->watches);
    g_free(family);
}

void family_poll(struct family *family)
{
    if (family && monotonic_ns() >= family->rests_until_ns)
        search(family);
}

unsigned family_read(struct family *family, struct profile *profile, const char *command)
{
    if (!family)
        return 0;
    search(family);
    unsigned count = family->watches->len;
    struct programs *programs = programs_new(profile, command);
    for (guint i = 0; i < family->watches->len;) {
        struct watch *watch = family->watches->pdata[i];
        bool is_alive = watch_alive(watch);
        g_autoptr(GError) error = NULL;
        if (!programs_read(programs, watch, &error))
            profile_add_note(profile, "One process is missing: %s.", error->message);
        if (is_alive)
            i++;
        else
            g_ptr_array_remove_index(family->watches, i);
    }
    programs_join(programs);
    if (family->is_full)
        profile_add_note(profile, "Only %d descendants with the shim were read.", MOST_WATCHES);
    return count;
}
