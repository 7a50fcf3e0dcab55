#include "lockprof/observe/naming.h"

#include "lockprof/observe/python_threads.h"
#include "lockprof/symbols/demangle.h"

void naming_init(struct naming *naming, struct symbols *symbols)
{
    *naming = (struct naming){
        .symbols = symbols,
        .classes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .mutex_like = g_hash_table_new(NULL, NULL),
        .instances = g_hash_table_new(NULL, NULL),
        .modules = g_hash_table_new(NULL, NULL),
        .stacks = {g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)},
    };
}

void naming_clear(struct naming *naming)
{
    GHashTable *tables[] = {naming->classes, naming->mutex_like, naming->instances,
                            naming->modules, naming->stacks[0],  naming->stacks[1]};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    tally_clear(&naming->locks);
    tally_clear(&naming->shim_locks);
}

void naming_begin(struct naming *naming, struct profile *profile)
{
    bool has_shim = profile->sampler[0] && !profile_is_only_observed(profile);
    naming->profile = profile;
    naming->shim_coverage = has_shim ? profile->coverage : (struct coverage){0};
    naming->shim_saw_loops = false;
    for (guint i = 0; has_shim && i < profile->rows->len; i++) {
        const struct row_key *key = &profile_row_at(profile, i)->key;
        naming->shim_saw_loops |= profile_lock_at(profile, key->lock)->kind == LOCK_LOOP &&
                                  !(key->traits & TRAIT_OBSERVED);
    }
    g_hash_table_remove_all(naming->modules);
    g_hash_table_remove_all(naming->stacks[0]);
    g_hash_table_remove_all(naming->stacks[1]);
    tally_clear(&naming->locks);
    tally_clear(&naming->shim_locks);
}

struct module *naming_module(struct naming *naming, const struct code_file *file)
{
    struct module *module = g_hash_table_lookup(naming->modules, file);
    if (module)
        return module;
    if (file->file)
        symbols_keep_file(naming->symbols, file->file, &file->identity);
    module = symbols_module(naming->symbols, &file->identity);
    g_hash_table_insert(naming->modules, (void *)file, module);
    const char *problem = module_problem(module);
    if (problem)
        profile_add_note(naming->profile, "%s", problem);
    return module;
}

const char *name_call(struct naming *naming, const char *symbol)
{
    static const char *const prefixes[] = {"GI_", "libc_", "new_"};
    g_autofree char *unversioned = g_strndup(symbol, strcspn(symbol, "@"));
    g_autofree char *plain = demangle(unversioned);
    const char *name = plain + strspn(plain, "_");
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        name += g_str_has_prefix(name, prefixes[i]) ? strlen(prefixes[i]) : 0;
        name += strspn(name, "_");
    }
    return profile_intern_string(naming->profile, strcmp(name, "cfree") == 0 ? "free" : name);
}

static void append_frame(struct naming *naming, GArray *path, const struct profile_frame *frame)
{
    uint32_t id = profile_intern_frame(naming->profile, frame);
    g_array_append_val(path, id);
}

/* A function that ended in a tail call, or whose frame was missed, is known from the call to it. */
static void append_calls(struct naming *naming, GArray *path, const struct call_site *const *frames,
                         unsigned depth)
{
    static const struct profile_frame unknown = {.function = NAME_UNKNOWN};
    const struct profile_frame *callee = NULL;
    while (depth-- > 0) {
        const struct call_site *site = frames[depth];
        if (!site)
            callee = callee ?: &unknown;
        if (site && site->rule.is_signal && site->location.file->role == ROLE_KERNEL)
            append_frame(naming, path, &(struct profile_frame){.function = NAME_SIGNAL});
        if (!site || site->location.file->role == ROLE_KERNEL ||
            site->location.file->role == ROLE_SHIM)
            continue;
        struct module *module = naming_module(naming, site->location.file);
        size_t count;
        const struct profile_frame *named = module_frames(module, site->location.offset, &count);
        if (callee && strcmp(callee->function, named[0].function) != 0)
            append_frame(naming, path, callee);
        for (size_t i = 0; i < count; i++)
            append_frame(naming, path, &named[i]);
        callee = site->follows_call ? module_callee(module, site->location.offset) : NULL;
    }
    if (callee)
        append_frame(naming, path, callee);
}

uint32_t name_frames(struct naming *naming, const struct call_site *const *frames, unsigned depth)
{
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    append_calls(naming, path, frames, depth);
    return profile_intern_stack(naming->profile, (void *)path->data, path->len);
}

uint32_t name_site(struct naming *naming, const struct call_site *site)
{
    return site ? name_frames(naming, &site, 1) : 0;
}

static uint32_t intern_stack(struct naming *naming, const struct seen_stack *stack, bool with_entry)
{
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    if (!stack->is_whole)
        append_frame(naming, path, &(struct profile_frame){.function = NAME_TRUNCATED});
    unsigned hidden = stack->library_depth < stack->depth ? stack->library_depth : 0;
    append_calls(naming, path, stack->frames + hidden, stack->depth - hidden);
    if (stack->entry[0] && (hidden || stack->is_musl)) {
        const char *entry = name_call(naming, stack->entry);
        /* In a static program, the call to the library has named it already. */
        uint32_t leaf = g_array_index(path, uint32_t, path->len - 1);
        if (stack->frames[hidden] && stack->entry_file == stack->frames[hidden]->location.file &&
            strcmp(name_call(naming, profile_frame_at(naming->profile, leaf)->function), entry) ==
                0)
            g_array_set_size(path, path->len - 1);
        g_autofree char *module = g_path_get_basename(stack->entry_file->identity.path);
        if (with_entry)
            append_frame(naming, path, &(struct profile_frame){entry, .module = module});
    }
    if (stack->python)
        return python_weave(naming->profile, path, stack->python->calls, stack->python->count,
                            stack->python->is_cut);
    return profile_intern_stack(naming->profile, (void *)path->data, path->len);
}

uint32_t name_stack(struct naming *naming, const struct seen_stack *stack, bool with_entry)
{
    if (stack->marker)
        return stack == &wake_up_stack || stack->reason == UNKNOWN_HOLDER_COUNT
                   ? profile_intern_marker(naming->profile, stack->marker)
                   : unknown_holder_stack(naming->profile, stack->reason);
    uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(naming->stacks[with_entry], stack));
    if (!known) {
        known = 1 + intern_stack(naming, stack, with_entry);
        g_hash_table_insert(naming->stacks[with_entry], (void *)stack, GUINT_TO_POINTER(known));
    }
    return known - 1;
}
