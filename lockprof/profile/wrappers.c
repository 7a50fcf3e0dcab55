#include "lockprof/profile/wrappers.h"

#include "lockprof/profile/describe.h"
#include "lockprof/profile/own_code.h"

/* What one function was seen to do. Names are interned, so they compare as pointers. */
struct conduct {
    const char *first_caller;
    bool has_several_callers;
    bool keeps_its_lock; /* it was still running when a lock that it took was released */
    bool hands_over;     /* it was not */
    bool releases_for_caller;
    GHashTable *callers; /* on waiters' stacks; only of a function that hands over */
    GHashTable *users;   /* the callers for which it sleeps or wakes */
};

struct call {
    const char *function, *caller; /* either may be NULL */
};

static void conduct_free(void *data)
{
    struct conduct *conduct = data;
    if (conduct->callers)
        g_hash_table_unref(conduct->callers);
    if (conduct->users)
        g_hash_table_unref(conduct->users);
    g_free(conduct);
}

static struct conduct *conduct_of(GHashTable *conducts, const char *function)
{
    struct conduct *conduct = g_hash_table_lookup(conducts, function);
    if (!conduct)
        g_hash_table_insert(conducts, (void *)function, conduct = g_new0(struct conduct, 1));
    return conduct;
}

/* A stack's site and its caller. An offset names a call, not a function, so it is no evidence. */
static struct call call_at_site(const struct profile *profile, uint32_t stack)
{
    const uint32_t *frames = profile_stack_at(profile, stack)->frames;
    uint32_t depth = stack_site_depth(profile, stack);
    if (depth == 0 || profile_frame_is_plumbing(profile, frames[depth - 1]) ||
        frame_is_unnamed(profile_frame_at(profile, frames[depth - 1])))
        return (struct call){0};
    return (struct call){profile_frame_at(profile, frames[depth - 1])->function,
                         depth > 1 ? profile_frame_at(profile, frames[depth - 2])->function : NULL};
}

static bool stack_has(const struct profile *profile, uint32_t stack, const char *function)
{
    const struct profile_stack *path = profile_stack_at(profile, stack);
    for (uint32_t depth = path->depth; depth > 0; depth--)
        if (profile_frame_at(profile, path->frames[depth - 1])->function == function)
            return true;
    return false;
}

static void note_caller(struct conduct *conduct, const char *caller)
{
    conduct->has_several_callers |=
        caller && conduct->first_caller && caller != conduct->first_caller;
    conduct->first_caller = conduct->first_caller ?: caller;
}

/* Returns whether any function hands a lock over. */
static bool study_takers(const struct profile *profile, GHashTable *conducts)
{
    bool any = false;
    for (guint i = 0; i < profile->rows->len; i++) {
        const struct row_key *key = &profile_row_at(profile, i)->key;
        const char *taker = call_at_site(profile, key->acquired_at).function;
        if (!taker || stack_is_marker(profile, key->stack))
            continue;
        struct conduct *conduct = conduct_of(conducts, taker);
        bool keeps = stack_has(profile, key->stack, taker);
        conduct->keeps_its_lock |= keeps;
        conduct->hands_over |= !keeps;
        any |= !keeps;
    }
    return any;
}

static bool is_taking_wrapper(const struct conduct *conduct)
{
    return conduct && conduct->hands_over && !conduct->keeps_its_lock;
}

static void study_waiters(const struct profile *profile, GHashTable *conducts)
{
    for (guint i = 0; i < profile->rows->len; i++) {
        const struct profile_row *row = profile_row_at(profile, i);
        if (!row->metrics[METRIC_WAIT_NS].value && !row->metrics[METRIC_CALL_NS].value)
            continue;
        struct call call = call_at_site(profile, row->key.stack);
        struct conduct *conduct = g_hash_table_lookup(conducts, call.function);
        if (!is_taking_wrapper(conduct) || !call.caller)
            continue;
        conduct->callers = conduct->callers ?: g_hash_table_new(NULL, NULL);
        g_hash_table_add(conduct->callers, (void *)call.caller);
        note_caller(conduct, call.caller);
    }
}

/* A wrapper that ends in a tail call is not on the stack; the site is then the real holder. */
static void study_releasers(const struct profile *profile, GHashTable *conducts)
{
    for (guint i = 0; i < profile->rows->len; i++) {
        const struct row_key *key = &profile_row_at(profile, i)->key;
        const struct conduct *taker =
            g_hash_table_lookup(conducts, call_at_site(profile, key->acquired_at).function);
        struct call release = call_at_site(profile, key->stack);
        if (!is_taking_wrapper(taker) || !taker->callers || !release.function)
            continue;
        struct conduct *conduct = conduct_of(conducts, release.function);
        conduct->keeps_its_lock |= g_hash_table_contains(taker->callers, release.function);
        conduct->releases_for_caller |= g_hash_table_contains(taker->callers, release.caller);
        note_caller(conduct, release.caller);
    }
}

/* Returns whether there are any sleeps or wakes. */
static bool study_sleeps(const struct profile *profile, GHashTable *conducts)
{
    bool any = false;
    for (guint i = 0; i < profile->rows->len; i++) {
        const struct row_key *key = &profile_row_at(profile, i)->key;
        if (!lock_kind_may_be_idle(profile_lock_at(profile, key->lock)->kind))
            continue;
        struct call call = call_at_site(profile, key->stack);
        if (!call.caller || stack_is_marker(profile, key->stack))
            continue;
        struct conduct *conduct = conduct_of(conducts, call.function);
        conduct->users = conduct->users ?: g_hash_table_new(NULL, NULL);
        any |= g_hash_table_add(conduct->users, (void *)call.caller);
    }
    return any;
}

static bool is_wrapper(const struct conduct *conduct)
{
    if (conduct->users && g_hash_table_size(conduct->users) >= WRAPPER_CALLERS)
        return true;
    return conduct->has_several_callers && !conduct->keeps_its_lock &&
           (conduct->hands_over || conduct->releases_for_caller);
}

static void find_wrappers(const struct profile *profile, const struct profile *marked)
{
    g_autoptr(GHashTable) conducts = g_hash_table_new_full(NULL, NULL, NULL, conduct_free);
    bool has_takers = study_takers(profile, conducts);
    if (!study_sleeps(profile, conducts) && !has_takers)
        return;
    study_waiters(profile, conducts);
    study_releasers(profile, conducts);
    g_autoptr(GHashTable) wrappers = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter each;
    g_hash_table_iter_init(&each, conducts);
    for (void *function, *conduct; g_hash_table_iter_next(&each, &function, &conduct);)
        if (is_wrapper(conduct))
            g_hash_table_add(wrappers, function);
    for (guint i = 0; g_hash_table_size(wrappers) && i < marked->frames->len; i++)
        if (g_hash_table_contains(wrappers, profile_frame_at(marked, i)->function))
            profile_mark_plumbing(marked, i);
}

void profile_find_wrappers(const struct profile *profile)
{
    find_wrappers(profile, profile);
}

void profile_inherit_wrappers(const struct profile *part, const struct profile *whole)
{
    find_wrappers(whole, part);
}
