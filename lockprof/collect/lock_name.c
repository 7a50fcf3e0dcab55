#include "lockprof/collect/lock_name.h"

#include "lockprof/base/path.h"
#include "lockprof/collect/class_name.h"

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
                g_hash_table_insert(translator->names->global_modules, g_strdup(name),
                                    g_strdup(module_name_of(translator, lock->address)));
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

static uint32_t intern_lock(struct translator *translator, uint32_t index)
{
    const struct segment_lock *lock = &translator->copy->locks[index];
    bool has_callers = lock->origin == ORIGIN_SLEPT_AT && lock->stack;
    return profile_intern_sleep(translator->profile, lock_name(translator, index), lock->kind,
                                has_callers ? translate_stack(translator, lock->stack) : 0);
}

uint32_t translate_lock(struct translator *translator, uint32_t lock)
{
    return translate_once(translator, TABLE_LOCKS, lock, intern_lock);
}
