#include "lockprof/collect/lock_name.h"

#include "lockprof/base/path.h"
#include "lockprof/collect/class_name.h"
#include "lockprof/python/locks.h"

#include <inttypes.h>

static const char *module_name_of(const struct translator *translator, segment_address address)
{
    return file_name_of(translator->copy->modules[address >> SEGMENT_OFFSET_BITS].path);
}

/* The symbol of a global lock, or NULL for any other lock. */
static const char *symbol_of(struct translator *translator, const struct segment_lock *lock)
{
    struct module *module =
        lock->origin == ORIGIN_GLOBAL ? translator_module(translator, lock->address) : NULL;
    return module ? module_lock_name(module, segment_address_offset(lock->address)) : NULL;
}

/* A library that is loaded twice has two records, but its locks are the same locks. */
static bool same_place(const struct translator *translator, segment_address a, segment_address b)
{
    return segment_address_offset(a) == segment_address_offset(b) &&
           translator->modules[a >> SEGMENT_OFFSET_BITS] ==
               translator->modules[b >> SEGMENT_OFFSET_BITS];
}

/* How much a global's name says. An offset is the last resort: it changes from build to build. */
enum detail {
    DETAIL_SYMBOL,
    DETAIL_MODULE,
    DETAIL_OFFSET
};

/* NULL for a lock that is not a global. */
static char *global_name(struct translator *translator, const struct segment_lock *lock,
                         enum detail detail)
{
    const char *symbol = symbol_of(translator, lock);
    if (!symbol || detail == DETAIL_SYMBOL)
        return g_strdup(symbol);
    const char *module = module_name_of(translator, lock->address);
    if (detail == DETAIL_MODULE)
        return g_strdup_printf("%s (%s)", symbol, module);
    return g_strdup_printf("%s (%s+0x%" PRIx64 ")", symbol, module,
                           segment_address_offset(lock->address));
}

/* From each name in this detail to its lock, or to NULL if different locks would share it. */
static GHashTable *sole_bearers(struct translator *translator, enum detail detail)
{
    GHashTable *bearers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t i = 0; i < translator->copy->header.counts[TABLE_LOCKS]; i++) {
        struct segment_lock *lock = &translator->copy->locks[i], *other;
        char *name = global_name(translator, lock, detail);
        if (!name)
            continue;
        bool is_shared = g_hash_table_lookup_extended(bearers, name, NULL, (void **)&other) &&
                         (!other || !same_place(translator, other->address, lock->address));
        g_hash_table_insert(bearers, name, is_shared ? NULL : lock);
    }
    return bearers;
}

/* Names every global at once, each in the least detail that keeps it apart from the others. */
static void name_globals(struct translator *translator)
{
    char **names = (char **)translator->names->locks->pdata;
    for (enum detail detail = DETAIL_SYMBOL; detail <= DETAIL_OFFSET; detail++) {
        g_autoptr(GHashTable) bearers = sole_bearers(translator, detail);
        bool all_named = true;
        for (uint32_t i = 0; i < translator->copy->header.counts[TABLE_LOCKS]; i++) {
            const struct segment_lock *lock = &translator->copy->locks[i];
            g_autofree char *name = names[i] ? NULL : global_name(translator, lock, detail);
            if (name && detail < DETAIL_OFFSET && !g_hash_table_lookup(bearers, name)) {
                all_named = false;
            } else if (name) {

                names[i] = g_steal_pointer(&name);
            }
        }
        if (all_named)
            return;
    }
}

static const char *lock_name(struct translator *translator, uint32_t index)
{
    const struct segment_copy *copy = translator->copy;
    const struct segment_lock *lock = &copy->locks[index];
    if (lock->origin == ORIGIN_OTHER)
        return NAME_OTHER;
    if (lock->origin == ORIGIN_NAMED)
        return lock->name[0] ? lock->name : NAME_UNKNOWN;

    GPtrArray *names = translator->names->locks;
    if (names->len < copy->header.counts[TABLE_LOCKS])
        g_ptr_array_set_size(names, (gint)copy->header.counts[TABLE_LOCKS]);
    if (!names->pdata[index] && symbol_of(translator, lock))
        name_globals(translator);
    if (!names->pdata[index])
        names->pdata[index] = class_name(translator, index);
    return names->pdata[index];
}

static bool has_python(const struct segment_copy *copy, uint32_t index)
{
    const struct segment_stack *stack = &copy->stacks[index];
    return stack->depth &&
           frame_address_is_python(copy->frames[stack->first_frame + stack->depth - 1]);
}

/* A semaphore that processes share has no stack of its own, and a name that was made up. */
static uint32_t python_stack_of(const struct segment_copy *copy, uint32_t index)
{
    const struct segment_lock *lock = &copy->locks[index];
    if (lock->kind != LOCK_SEMAPHORE)
        return 0;
    if (lock->origin != ORIGIN_NAMED || !lock->is_shared)
        return has_python(copy, lock->stack) ? lock->stack : 0;
    for (uint32_t i = 0; i < copy->header.counts[TABLE_ROWS]; i++)
        if (copy->rows[i].lock == index && has_python(copy, copy->rows[i].stack))
            return copy->rows[i].stack;
    for (uint32_t i = 0; i < copy->header.counts[TABLE_WAITERS]; i++)
        if (copy->waiters[i].lock == index && has_python(copy, copy->waiters[i].stack))
            return copy->waiters[i].stack;
    return 0;
}

static uint32_t intern_lock(struct translator *translator, uint32_t index)
{
    struct profile *profile = translator->profile;
    const struct segment_lock *lock = &translator->copy->locks[index];
    uint32_t python = python_stack_of(translator->copy, index);
    uint32_t stack = python ?: lock->origin == ORIGIN_SLEPT_AT ? lock->stack : 0;
    uint32_t callers = stack ? translate_stack(translator, stack) : 0;
    g_autofree char *python_lock =
        python ? python_lock_of_stack(translator_sources(translator), profile, callers) : NULL;
    if (python_lock)
        return profile_intern_lock(profile, python_lock, LOCK_MUTEX);
    g_autofree char *python_sleep = python ? python_sleep_name(profile, callers) : NULL;
    return profile_intern_sleep(
        profile, python_sleep ?: python_global_name(lock_name(translator, index), lock->kind),
        lock->kind, callers);
}

uint32_t translate_lock(struct translator *translator, uint32_t lock)
{
    return translate_once(translator, TABLE_LOCKS, lock, intern_lock);
}
