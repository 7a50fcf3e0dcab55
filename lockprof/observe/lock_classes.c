#include "lockprof/observe/lock_classes.h"

#include "lockprof/base/names.h"
#include "lockprof/collect/call_names.h"
#include "lockprof/observe/python_threads.h"
#include "lockprof/profile/describe.h"

enum {
    LEAST_SLEEPS_TO_JUDGE = 8,
};

struct known_class {
    struct lock_ref lock;
    uint32_t class_plus_one;
};

/* What the shim's waiters at a place waited for most. */
struct shim_lock {
    struct place {
        uint32_t kind;
        uint32_t is_site, index; /* of a frame, or else of a stack */
    } place;
    uint32_t class;
    int64_t wait_ns;
};

bool is_counted_by_shim(const struct naming *naming, const struct lock_ref *lock)
{
    if (lock->kind == LOCK_LOOP)
        return naming->shim_saw_loops;
    return lock->is_the_shims && covers_kind(naming->shim_coverage, lock->kind) &&
           !(lock->traits & TRAIT_RETAKE & ~naming->shim_coverage.traits);
}

const struct known_name *glibc_lock_of(const struct lock_ref *lock)
{
    if (lock->kind != LOCK_GLIBC)
        return NULL;
    bool is_loaders = lock->global.file && lock->global.file->role == ROLE_LOADER &&
                      lock->stack->primitive == PRIMITIVE_MUTEX;
    return is_loaders ? known_name(KNOWN_GLIBC_LOCK, "dlopen", "") : lock->stack->glibc_lock;
}

uint32_t waiter_stack(struct naming *naming, const struct lock_ref *lock)
{
    return name_stack(naming, lock->stack, lock->kind == LOCK_GLIBC);
}

static GArray *calls_of(struct naming *naming, const struct seen_stack *stack)
{
    GArray *calls = g_array_new(FALSE, FALSE, sizeof(struct module_call));
    for (unsigned i = stack->library_depth; i < stack->depth; i++) {
        const struct call_site *site = stack->frames[i];
        if (!site || site->location.file->role == ROLE_KERNEL)
            continue;
        struct module_call call = {naming_module(naming, site->location.file),
                                   site->location.offset};
        g_array_append_val(calls, call);
    }
    return calls;
}

/* By the innermost frame that is not plumbing, nor named as a lock call and shared by many. */
static char *site_name(struct naming *naming, const struct seen_stack *stack)
{
    g_autoptr(GArray) calls = calls_of(naming, stack);
    for (guint i = 0; i < calls->len; i++) {
        struct module_call call = g_array_index(calls, struct module_call, i);
        size_t count;
        const struct profile_frame *frames = module_frames(call.module, call.offset, &count);
        bool is_wrapper = i + 1 < calls->len &&
                          known_name(KNOWN_ACQUISITION, frames[0].function, "") &&
                          call_is_common(g_array_index(calls, struct module_call, i + 1));
        while (!is_wrapper && count-- > 0)
            if (!name_is_lock_plumbing(frames[count].function))
                return call_name(&frames[count], call);
    }
    return g_strdup(NAME_UNKNOWN);
}

static char *sleep_name(struct naming *naming, const struct lock_ref *lock)
{
    g_autoptr(GArray) calls = calls_of(naming, lock->stack);
    return sleep_class_name((void *)calls->data, calls->len, lock->kind);
}

/* A class goes by the alphabetically first of its sites, which is the same in the next run. */
static char *class_name(struct naming *naming, const struct seen_stack *stack)
{
    g_autofree char *site = site_name(naming, stack);
    const char *name = site;
    for (const char *earlier; (earlier = g_hash_table_lookup(naming->classes, name));)
        name = earlier;
    return g_strdup(name);
}

static void join_classes(struct naming *naming, const struct seen_stack *left,
                         const struct seen_stack *right)
{
    g_autofree char *a = class_name(naming, left), *b = class_name(naming, right);
    int order = strcmp(a, b);
    if (order != 0 && strcmp(a, NAME_UNKNOWN) != 0 && strcmp(b, NAME_UNKNOWN) != 0)
        g_hash_table_insert(naming->classes, g_strdup(order < 0 ? b : a),
                            g_strdup(order < 0 ? a : b));
}

void learn_classes(struct naming *naming, const struct ledger *ledger)
{
    for (guint i = 0; i < ledger->instances.entries->len; i++) {
        const struct instance *instance = tally_at(ledger->instances, struct instance, i);
        const struct lock_ref *first = &instance->locks[0];
        bool is_mutex_like = first->kind == LOCK_FUTEX && instance->has_several_sleepers &&
                             instance->sleeps >= LEAST_SLEEPS_TO_JUDGE &&
                             instance->sleeps_on_two == instance->sleeps;
        bool is_one_class = instance->alternates && !first->stack->python && !first->global.file &&
                            (first->kind == LOCK_MUTEX || first->kind == LOCK_RWLOCK);
        for (uint32_t j = 0; j < instance->stacks; j++) {
            if (is_mutex_like)
                g_hash_table_add(naming->mutex_like, (void *)instance->locks[j].stack);
            if (is_one_class && j > 0)
                join_classes(naming, first->stack, instance->locks[j].stack);
        }
    }
}

static struct shim_lock *shim_lock_at(struct naming *naming, uint32_t kind, uint32_t stack,
                                      bool by_site)
{
    uint32_t depth = stack_site_depth(naming->profile, stack);
    struct place place = {kind, false, stack};
    if (by_site && depth > 0)
        place =
            (struct place){kind, true, profile_stack_at(naming->profile, stack)->frames[depth - 1]};
    return index_entry(&naming->shim_locks.index, naming->shim_locks.entries, &place, sizeof place);
}

static void note_shim_wait(struct naming *naming, const struct row_key *key, int64_t wait_ns)
{
    uint32_t kind = profile_lock_at(naming->profile, key->lock)->kind;
    for (int by_site = 0; by_site < 2 && wait_ns > 0 && !(key->traits & TRAIT_OBSERVED);
         by_site++) {
        struct shim_lock *known = shim_lock_at(naming, kind, key->stack, by_site);
        if (wait_ns > known->wait_ns)
            *known = (struct shim_lock){known->place, key->lock, wait_ns};
    }
}

static void list_shim_waits(struct naming *naming)
{
    const struct profile *profile = naming->profile;
    naming->shim_locks = tally_new(sizeof(struct shim_lock));
    for (guint i = 0; i < profile->rows->len; i++) {
        const struct profile_row *row = profile_row_at(profile, i);
        note_shim_wait(naming, &row->key, metric_in_any_group(row->metrics, METRIC_WAIT_NS));
    }
    for (guint i = 0; i < profile->live_waits->len; i++) {
        const struct profile_wait *wait = profile_wait_at(profile->live_waits, i);
        note_shim_wait(naming, &wait->key, wait->span.duration_ns);
    }
}

/* Whether `callers`, which is cut short at its root, is the inner part of `stack`. */
static bool stack_ends_in(const struct profile *profile, uint32_t stack, uint32_t callers)
{
    struct profile_stack whole = *profile_stack_at(profile, stack),
                         part = *profile_stack_at(profile, callers);
    if (part.depth > 0 && frame_is_marker(profile_frame_at(profile, part.frames[0])))
        part = (struct profile_stack){part.frames + 1, part.depth - 1};
    return part.depth > 0 && part.depth <= whole.depth &&
           memcmp(whole.frames + whole.depth - part.depth, part.frames,
                  part.depth * sizeof *part.frames) == 0;
}

/* The shim knows names that cannot be seen from outside. Its waiters show which lock is meant. */
static uint32_t shim_class(struct naming *naming, const struct lock_ref *lock, const char *symbol)
{
    const struct profile *profile = naming->profile;
    for (guint i = 0; symbol && i < profile->locks->len; i++)
        if (profile_lock_at(profile, i)->kind == lock->kind &&
            strcmp(profile_lock_at(profile, i)->name, symbol) == 0)
            return i;
    for (guint i = 0; lock_kind_may_be_idle(lock->kind) && i < profile->locks->len; i++)
        if (profile_lock_at(profile, i)->kind == lock->kind &&
            stack_ends_in(profile, waiter_stack(naming, lock),
                          profile_lock_at(profile, i)->callers))
            return i;
    /* One wrapper may sleep for work and for a lock. */
    for (int by_site = 0; by_site < (lock_kind_may_be_idle(lock->kind) ? 1 : 2); by_site++) {
        const struct shim_lock *known =
            shim_lock_at(naming, lock->kind, waiter_stack(naming, lock), by_site);
        if (known->wait_ns > 0)
            return known->class;
    }
    return NO_LOCK;
}

/* A condition's words lie 40 bytes into it, and from glibc 2.41 on 32 bytes. */
static const char *global_name(struct naming *naming, const struct lock_ref *lock)
{
    struct module *module = naming_module(naming, lock->global.file);
    if (lock->kind != LOCK_CONDITION)
        return module_lock_name(module, lock->global.offset);
    const char *newer = module_lock_name(module, lock->global.offset - 32);
    return strstr(newer, "+0x") ? module_lock_name(module, lock->global.offset - 40) : newer;
}

static uint32_t find_class(struct naming *naming, const struct lock_ref *lock)
{
    const struct python_stack *python = lock->stack->python;
    bool is_python_lock = python && python->wanted && lock->stack->primitive == PRIMITIVE_SEMAPHORE;
    g_autofree char *name = NULL;
    if (lock->name)
        name = g_strdup(lock->name);
    else if (is_python_lock)
        name = g_strdup(python->wanted);
    else if (glibc_lock_of(lock))
        name = g_strdup(glibc_lock_of(lock)->what);
    else if (lock->kind == LOCK_GLIBC)
        name = g_strconcat("glibc lock", lock->stack->entry[0] ? " in " : "",
                           name_call(naming, lock->stack->entry), NULL);
    else if (lock->global.file)
        name = g_strdup(python_global_name(global_name(naming, lock), lock->kind));
    uint32_t class = is_counted_by_shim(naming, lock) ? shim_class(naming, lock, name) : NO_LOCK;
    if (class != NO_LOCK)
        return class;
    bool is_by_code = !name && lock_kind_may_be_idle(lock->kind);
    if (is_by_code && python && lock->kind == LOCK_SEMAPHORE)
        name = python_sleep_name(naming->profile, waiter_stack(naming, lock));
    if (!name)
        name = is_by_code ? sleep_name(naming, lock) : class_name(naming, lock->stack);
    return profile_intern_sleep(naming->profile, name, lock->kind,
                                is_by_code ? waiter_stack(naming, lock) : 0);
}

uint32_t class_of(struct naming *naming, const struct lock_ref *lock)
{
    if (!naming->locks.entries) {
        naming->locks = tally_new(sizeof(struct known_class));
        list_shim_waits(naming);
    }
    struct known_class *known =
        index_entry(&naming->locks.index, naming->locks.entries, lock, sizeof *lock);
    if (!known->class_plus_one)
        known->class_plus_one = 1 + find_class(naming, lock);
    return known->class_plus_one - 1;
}
