#include "lockprof/agent/label_sets.h"

#include "lockprof/agent/bounds.h"
#include "lockprof/base/guard.h"

#include <xxhash.h>

enum {
    MOST_SERVICES = 256, /* the rest share their room with pulls of all */
    MOST_WHOLE_SETS = 50,
    MOST_LOCK_SETS = 100,
};

/* The hashes of the sets that one service has been served with. */
struct served {
    GHashTable *whole;
    GHashTable *lock_alone;
};

struct label_sets {
    GMutex mutex; /* guards the rest */
    GHashTable *services;
};

static void free_served(void *pointer)
{
    struct served *served = pointer;
    g_hash_table_unref(served->whole);
    g_hash_table_unref(served->lock_alone);
    g_free(served);
}

struct label_sets *label_sets_new(void)
{
    struct label_sets *sets = g_new(struct label_sets, 1);
    g_mutex_init(&sets->mutex);
    sets->services = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_served);
    return sets;
}

void label_sets_free(struct label_sets *sets)
{
    g_hash_table_unref(sets->services);
    g_mutex_clear(&sets->mutex);
    g_free(sets);
}

static struct served *served_for(struct label_sets *sets, const char *service)
{
    if (!service || (g_hash_table_size(sets->services) >= MOST_SERVICES &&
                     !g_hash_table_contains(sets->services, service)))
        service = "";
    struct served *served = g_hash_table_lookup(sets->services, service);
    if (!served) {
        served = g_new(struct served, 1);
        *served = (struct served){g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
        g_hash_table_insert(sets->services, g_strdup(service), served);
    }
    return served;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return XXH3_64bits_withSeed(text, strlen(text), hash);
}

static bool admit(GHashTable *known, guint room, const struct profile *profile,
                  const struct row_key *key)
{
    const struct profile_lock *lock = profile_lock_at(profile, key->lock);
    const struct profile_labels *labels = profile_labels_at(profile, key->labels);
    uint64_t hash = hash_text((uint64_t)lock->kind << 16 | key->mode, lock->name);
    hash = hash_text(hash, profile_thread_at(profile, key->thread)->name);
    for (uint32_t i = 0; i < labels->count; i++)
        hash = hash_text(hash_text(hash, labels->pairs[i].key), labels->pairs[i].value);
    if (g_hash_table_size(known) < room)
        g_hash_table_add(known, GSIZE_TO_POINTER(hash));
    return g_hash_table_contains(known, GSIZE_TO_POINTER(hash));
}

static void fold_rows(struct label_sets *sets, const char *service, struct profile *profile)
{
    GUARD(&sets->mutex);
    for (guint i = 0; i < profile->rows->len; i++) {
        struct profile_row *row = profile_row_at(profile, i);
        struct row_key *key = &row->key;
        if (!profile_is_lock(profile, key->lock) || (row->metrics[METRIC_CONTENTIONS].value == 0 &&
                                                     row->metrics[METRIC_WAIT_NS].value == 0))
            continue;
        struct served *served = served_for(sets, service);
        if (admit(served->whole, MOST_WHOLE_SETS, profile, key))
            continue;
        *key = (struct row_key){.lock = key->lock, .stack = key->stack, .mode = key->mode};
        if (!admit(served->lock_alone, MOST_LOCK_SETS, profile, key))
            *key = (struct row_key){.lock = profile_intern_lock(profile, NAME_OTHER, LOCK_UNKNOWN),
                                    .stack = key->stack};
    }
}

void label_sets_bound(struct label_sets *sets, const char *service, struct profile **profile)
{
    profile_sort_heaviest_first(*profile);
    fold_rows(sets, service, *profile);
    profile_rebuild(profile);
}
