#include "lockprof/observe/seen_stack.h"

#include <xxhash.h>

enum {
    MOST_WHOLE_STACKS = 30000,
    MOST_STACKS = 60000,
    STATIC_LIBRARY_FRAMES = 6, /* how deep into a static program's libc a sleep may be */
};

const struct seen_stack ownerless_stack = {NAME_UNKNOWN_HOLDER, HOLDER_NOT_KEPT, .entry = ""};
const struct seen_stack uncaught_stack = {NAME_UNKNOWN_HOLDER, HOLDER_UNCAUGHT, .entry = ""};
const struct seen_stack absent_owner_stack = {NAME_UNKNOWN_HOLDER, HOLDER_ABSENT, .entry = ""};
const struct seen_stack ended_owner_stack = {NAME_UNKNOWN_HOLDER, HOLDER_ENDED, .entry = ""};
const struct seen_stack forked_owner_stack = {NAME_UNKNOWN_HOLDER, HOLDER_FORKED, .entry = ""};
const struct seen_stack wake_up_stack = {.marker = NAME_WAKE_UP, .entry = ""};

static enum primitive primitive_of(const char *function)
{
    return known_value(KNOWN_PRIMITIVE, function, "");
}

static const char *function_of(const struct call_site *site)
{
    return site ? location_symbol((struct location){site->location.file, site->location.offset - 1})
                : "";
}

/* In a static program only names tell the library's frames: those up to the lock function. */
static unsigned static_library_depth(const struct seen_stack *stack)
{
    bool is_glibc_lock = primitive_of(function_of(stack->frames[0])) == PRIMITIVE_GLIBC;
    unsigned depth = 0;
    for (unsigned i = 0; i < MIN(stack->depth, STATIC_LIBRARY_FRAMES); i++) {
        const char *function = function_of(stack->frames[i]);
        if (primitive_of(function) || (is_glibc_lock && known_name(KNOWN_GLIBC_LOCK, function, "")))
            depth = i + 1;
        else if (depth > is_glibc_lock)
            break;
    }
    return depth;
}

static unsigned library_depth(const struct seen_stack *stack)
{
    unsigned depth = 0;
    while (depth < stack->depth &&
           (stack->frames[depth] ? stack->frames[depth]->location.file->role != ROLE_OTHER
                                 : depth > 0))
        depth++;
    return depth || stack->is_musl ? depth : static_library_depth(stack);
}

/* The innermost frame that says anything decides: malloc under fprintf waits for an arena. */
static void consider(struct seen_stack *stack, const char *function)
{
    stack->primitive = stack->primitive ?: primitive_of(function);
    stack->glibc_lock = stack->glibc_lock ?: known_name(KNOWN_GLIBC_LOCK, function, "");
}

/* A stripped library hides functions that end in a tail call, but the call to it names them. */
static void recognise(struct seen_stack *stack)
{
    unsigned depth = stack->library_depth = library_depth(stack);
    stack->entry = "";
    stack->may_pass_shim = depth == stack->depth && !stack->is_whole;
    for (unsigned i = 0; i < stack->depth; i++)
        stack->may_pass_shim |=
            stack->frames[i] && stack->frames[i]->location.file->role == ROLE_SHIM;
    for (unsigned i = 0; i < depth; i++) {
        const struct call_site *site = stack->frames[i];
        const char *callee = site && i > 0 ? location_symbol(site->callee) : "";
        if (site && site->rule.cfa.base == BASE_SP)
            stack->library_bytes += (uint64_t)site->rule.cfa.offset;
        else if (site && site->frame_bytes > 0)
            stack->library_bytes += (uint64_t)site->frame_bytes;
        consider(stack, callee);
        consider(stack, function_of(site));
        if (function_of(site)[0]) {
            stack->entry = function_of(site);
            stack->entry_file = site->location.file;
        }
    }
    const struct call_site *caller = depth < stack->depth ? stack->frames[depth] : NULL;
    bool enters_library =
        caller && caller->follows_call &&
        (stack->is_musl || (depth > 0 && caller->callee.file != caller->location.file));
    if (enters_library && location_symbol(caller->callee)[0]) {
        stack->entry = location_symbol(caller->callee);
        stack->entry_file = caller->callee.file;
        consider(stack, stack->entry);
    }
}

static guint hash_stack(const void *key)
{
    const struct seen_stack *stack = key;
    return (guint)XXH3_64bits_withSeed(stack->frames, stack->depth * sizeof(void *),
                                       (uintptr_t)stack->python);
}

static gboolean stacks_equal(const void *left, const void *right)
{
    const struct seen_stack *a = left, *b = right;
    return a->python == b->python && a->depth == b->depth && a->is_whole == b->is_whole &&
           a->is_musl == b->is_musl && memcmp(a->frames, b->frames, a->depth * sizeof(void *)) == 0;
}

GHashTable *seen_stacks_new(void)
{
    return g_hash_table_new_full(hash_stack, stacks_equal, g_free, NULL);
}

static struct seen_stack *intern_innermost(GHashTable *stacks, const struct stack_walk *walk,
                                           unsigned depth, guint limit)
{
    size_t size = depth * sizeof(void *);
    struct seen_stack *stack = g_malloc0(sizeof *stack + size);
    stack->depth = depth;
    stack->is_whole = walk->end == END_OUTERMOST && depth == walk->depth;
    stack->is_musl = walk->skipped_leaf || !walk->frames[0]->rule.exists;
    memcpy(stack->frames, walk->frames, size);
    struct seen_stack *known = g_hash_table_lookup(stacks, stack);
    if (known || g_hash_table_size(stacks) >= limit) {
        g_free(stack);
        return known;
    }
    recognise(stack);
    g_hash_table_add(stacks, stack);
    return stack;
}

struct seen_stack *seen_stacks_intern(GHashTable *stacks, const struct stack_walk *walk)
{
    if (walk->depth == 0)
        return NULL;
    return intern_innermost(stacks, walk, walk->depth, MOST_WHOLE_STACKS)
               ?: intern_innermost(stacks, walk, MIN(walk->depth, 2 * STATIC_LIBRARY_FRAMES),
                                   MOST_STACKS);
}

struct seen_stack *seen_stacks_add_python(GHashTable *stacks, struct seen_stack *plain,
                                          const struct python_stack *python)
{
    static const struct seen_stack empty = {.is_whole = true, .entry = ""};
    if (!python)
        return plain;
    struct seen_stack *stack =
        g_memdup2(plain ?: &empty, sizeof *stack + (plain ? plain->depth : 0) * sizeof(void *));
    stack->python = python;
    struct seen_stack *known = g_hash_table_lookup(stacks, stack);
    if (known || g_hash_table_size(stacks) >= MOST_WHOLE_STACKS) {
        g_free(stack);
        return known ?: plain;
    }
    g_hash_table_add(stacks, stack);
    return stack;
}
