#include "lockprof/python/stacks.h"

#include "lockprof/base/known_names.h"

/* Of the interpreter's frames at the leaf, if the one that runs bytecode is not among them. */
#define LEAF_FRAMES 6

static char *module_of(const char *file)
{
    if (strstr(file, "/site-packages/") || strstr(file, "/dist-packages/"))
        return g_strdup(MODULE_PYTHON_PACKAGE);
    g_auto(GStrv) parts =
        g_regex_split_simple("^(?:<frozen |.*/lib(?:64)?/python3\\.\\d+t?/)", file, G_REGEX_RAW, 0);
    return parts[0] && parts[1] ? g_strconcat(MODULE_PYTHON_LIBRARY,
                                              g_strchomp(g_strdelimit(parts[1], ">", ' ')), NULL)
                                : g_strdup(MODULE_PYTHON_PROGRAM);
}

struct profile_frame python_frame_of(struct sources *sources, const struct segment_code *code,
                                     GStringChunk *strings)
{
    g_autofree char *module = module_of(code->file);
    struct profile_frame frame = {code->function, g_string_chunk_insert_const(strings, code->file),
                                  g_string_chunk_insert_const(strings, module), code->line};
    /* Before 3.11, code does not know its class. */
    g_autofree char *qualified =
        strchr(code->function, '.') ? NULL : python_qualified_name(sources, &frame);
    frame.function = g_string_chunk_insert_const(strings, qualified ?: code->function);
    return frame;
}

static const struct profile_frame *frame_in(const struct profile *profile, const GArray *path,
                                            guint at)
{
    return profile_frame_at(profile, g_array_index(path, uint32_t, at));
}

static bool runs_bytecode(const struct profile_frame *frame)
{
    return known_name(KNOWN_INTERPRETER, frame->function, frame->module);
}

static bool is_inside(const struct profile_frame *frame)
{
    return known_name(KNOWN_PYTHON_INSIDES, frame->function, frame->module);
}

/* Where the frames begin that the innermost Python frame called. */
static guint leaf_start(const struct profile *profile, const GArray *path)
{
    guint at = path->len;
    while (at > 0 && !runs_bytecode(frame_in(profile, path, at - 1)))
        at--;
    if (at > 0)
        return at;
    at = path->len;
    for (guint inside = 0; at > 0 && inside < LEAF_FRAMES &&
                           strcmp(frame_in(profile, path, at - 1)->function, NAME_TRUNCATED) != 0;
         at--) {
        if (is_inside(frame_in(profile, path, at - 1)))
            inside++;
        else if (inside)
            break;
    }
    return at;
}

static void add_frame(struct profile *profile, GArray *whole, const struct profile_frame *frame)
{
    uint32_t id = profile_intern_frame(profile, frame);
    g_array_append_val(whole, id);
}

static void add_call(struct profile *profile, GArray *whole, const struct profile_frame *frame)
{
    if (strcmp(frame->module, MODULE_PYTHON_LIBRARY "asyncio/base_events.py") == 0) {
        profile_add_note(
            profile,
            "It runs asyncio, whose locks put no thread to sleep, so their waits are not here.");
        profile->gaps |= GAP_RUNTIME_LOCKS;
    }
    /* The interpreter has a few frames of its own making. */
    if (strcmp(frame->file, frame->function) != 0)
        add_frame(profile, whole, frame);
}

uint32_t python_weave(struct profile *profile, const GArray *path, const struct python_call *calls,
                      size_t count, bool is_cut)
{
    guint leaf = leaf_start(profile, path);
    int unmatched = 0;
    for (guint i = 0; i < leaf; i++)
        unmatched += runs_bytecode(frame_in(profile, path, i));
    for (size_t i = 0; i < count; i++)
        unmatched -= calls[i].is_entry;
    g_autoptr(GArray) whole = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    if (is_cut)
        add_frame(profile, whole, &(struct profile_frame){.function = NAME_TRUNCATED});
    /* Unless the two agree, the C frames between Python's could be misplaced, so they are left out.
     */
    for (guint i = 0; !is_cut && !unmatched && i < leaf; i++) {
        if (runs_bytecode(frame_in(profile, path, i))) {
            for (bool is_first = true; count > 0 && (is_first || !calls[count - 1].is_entry);
                 is_first = false)
                add_call(profile, whole, &calls[--count].frame);
        } else if (!is_inside(frame_in(profile, path, i))) {
            g_array_append_val(whole, g_array_index(path, uint32_t, i));
        }
    }
    while (count > 0)
        add_call(profile, whole, &calls[--count].frame);
    if (leaf < path->len)
        g_array_append_vals(whole, &g_array_index(path, uint32_t, leaf), path->len - leaf);
    return profile_intern_stack(profile, (const uint32_t *)(void *)whole->data, whole->len);
}
