#include "lockprof/aggregator/names.h"

#define CACHE_LINE_BYTES 64

/* How many lookups each stage of the pipeline runs behind the one before. */
#define LAG ((size_t)4)
#define IN_FLIGHT (4 * LAG)

static inline struct interner_key key_of(const char *text)
{
    return interner_key(text, strlen(text));
}

arena_ref names_find(const struct interner *names, const char *text)
{
    return interner_find(names, key_of(text));
}

arena_ref names_get(struct interner *names, const char *text)
{
    struct interner_key key = key_of(text);
    return interner_get(names, key, key.size + 1);
}

struct lookup {
    struct interner_key key;
    arena_ref ref; /* of the first record with the key's hash, or 0 */
    const struct interner_record *record;
};

static inline void fetch_text(const char *text)
{
    __builtin_prefetch(text);
    __builtin_prefetch((const void *)((uintptr_t)text + CACHE_LINE_BYTES));
}

static inline void fetch_slot(struct interner_table *table, struct lookup *lookup, const char *text)
{
    lookup->key = key_of(text);
    __builtin_prefetch(&table->slots[lookup->key.hash & table->mask]);
}

static inline void fetch_record(const struct interner *names, struct interner_table *table,
                                struct lookup *lookup)
{
    size_t at = lookup->key.hash;
    lookup->ref = interner_probe(table, lookup->key.hash, &at);
    lookup->record = lookup->ref ? interner_record(names, lookup->ref) : NULL;
    if (lookup->record)
        fetch_text((const char *)lookup->record);
}

static inline arena_ref confirm(struct interner *names, const struct lookup *lookup)
{
    if (lookup->record && interner_matches(lookup->record, lookup->key))
        return lookup->ref;
    return interner_add(names, lookup->key, lookup->key.size + 1);
}

/*
 * A lookup may miss the cache at its text, its slot and its record. In a pipeline, the work on
 * others hides those misses. An index below zero wraps, and so is past `count`.
 */
__attribute__((flatten)) bool names_get_all(struct interner *names, const char *const *texts,
                                            size_t count, arena_ref *refs)
{
    struct interner_table *table = interner_table(names);
    struct lookup lookups[IN_FLIGHT];
    for (size_t i = 0; i < count + 2 * LAG; i++) {
        size_t ahead = i + LAG, behind = i - LAG, last = i - 2 * LAG;
        if (ahead < count)
            fetch_text(texts[ahead]);
        if (i < count)
            fetch_slot(table, &lookups[i % IN_FLIGHT], texts[i]);
        if (behind < count)
            fetch_record(names, table, &lookups[behind % IN_FLIGHT]);
        if (last < count && !(refs[last] = confirm(names, &lookups[last % IN_FLIGHT])))
            return false;
    }
    return true;
}
