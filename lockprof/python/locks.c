#include "lockprof/python/locks.h"

#include "lockprof/base/known_names.h"
#include "lockprof/base/names.h"
#include "lockprof/profile/describe.h"
#include "lockprof/profile/frame_kinds.h"

static bool is_in(const struct profile_frame *frame, const char *part)
{
    return g_str_has_prefix(frame->module, MODULE_PYTHON_LIBRARY) &&
           g_str_has_prefix(frame->module + strlen(MODULE_PYTHON_LIBRARY), part);
}

static const char *well_known_lock(const struct profile_frame *frame)
{
    return is_in(frame, "logging/__init__.py") ? "logging lock"
           : is_in(frame, "importlib._bootstrap") || is_in(frame, "importlib/_bootstrap")
               ? "import lock"
               : NULL;
}

/* A method by which a condition, a semaphore or a lock of multiprocessing's is taken or released.
 */
static bool is_wrapper(const struct profile_frame *frame)
{
    return (is_in(frame, "threading.py") || is_in(frame, "multiprocessing/synchronize.py")) &&
           g_regex_match_simple("(__enter__|__exit__|acquire|release)$", frame->function,
                                G_REGEX_RAW, 0);
}

/* Before 3.10, a `with` ends at the last line inside it. */
static char *only_held_lock(struct sources *sources, const struct profile_frame *frame)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    python_locks_held(sources, frame, names);
    return names->len == 1 ? g_strdup(names->pdata[0]) : NULL;
}

char *python_wanted_lock(struct sources *sources, const struct python_call *calls, size_t count)
{
    /* A semaphore waits on a condition. It may be a signal, but not where `with` takes it. */
    bool is_semaphore = count > 1 && is_in(&calls[0].frame, "threading.py") &&
                        is_wrapper(&calls[1].frame) && !is_wrapper(&calls[0].frame);
    size_t at = is_semaphore;
    while (at < count && is_wrapper(&calls[at].frame))
        at++;
    /* Idle workers queue for the locks of multiprocessing's own queues. */
    if (at == count || is_in(&calls[at].frame, "multiprocessing/"))
        return NULL;
    const struct profile_frame *frame = &calls[at].frame;
    char *name =
        g_strdup(well_known_lock(frame))
            ?: python_lock_at(sources, frame, is_semaphore || is_in(frame, "threading.py"));
    return !name && at > 0 && g_str_has_suffix(calls[at - 1].frame.function, "__exit__")
               ? only_held_lock(sources, frame)
               : name;
}

static GArray *calls_in(const struct profile *profile, uint32_t stack)
{
    GArray *calls = g_array_new(FALSE, FALSE, sizeof(struct python_call));
    for (uint32_t depth = profile_stack_at(profile, stack)->depth; depth > 0; depth--) {
        struct python_call call = {.frame = *stack_frame_at(profile, stack, depth)};
        if (frame_is_python(&call.frame))
            g_array_append_val(calls, call);
    }
    return calls;
}

char *python_lock_of_stack(struct sources *sources, const struct profile *profile, uint32_t stack)
{
    g_autoptr(GArray) calls = calls_in(profile, stack);
    return python_wanted_lock(sources, (const void *)calls->data, calls->len);
}

GPtrArray *python_held_locks(struct sources *sources, const struct python_call *calls, size_t count)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < count; i++) {
        const struct profile_frame *frame = &calls[i].frame;
        guint first = names->len;
        python_locks_held(sources, frame, names);
        /* The code of imports has no source to read. */
        if (well_known_lock(frame) &&
            (names->len > first || g_str_has_suffix(frame->function, "_load_unlocked")))
            g_ptr_array_add(names, g_strdup(well_known_lock(frame)));
    }
    return names;
}

char *python_sleep_name(const struct profile *profile, uint32_t stack)
{
    g_autoptr(GArray) calls = calls_in(profile, stack);
    guint at = 0;
    while (at < calls->len &&
           !frame_is_python_work(&g_array_index(calls, struct python_call, at).frame))
        at++;
    if (calls->len == 0)
        return NULL;
    const struct profile_frame *site =
        &g_array_index(calls, struct python_call, at % calls->len).frame;
    return site_name_of(site->function, site->file, site->line);
}

const char *python_global_name(const char *name, enum lock_kind kind)
{
    if (!known_name(KNOWN_GIL_HOME, name, "") || strcmp(name, NAME_GIL) == 0)
        return name;
    return kind == LOCK_CONDITION ? NAME_GIL : kind == LOCK_MUTEX ? NAME_RUNTIME_MUTEX : name;
}
