#include "lockprof/collect/takers.h"

#include <glib.h>
#include <stdbool.h>

/* "Often" is this share of the busiest function's calls: no round ratio, which a mix might have. */
#define OFTEN 0.037

/* With fewer samples, that a function was not seen to take a lock says little. */
#define WELL_SAMPLED 64

struct place {
    const char *function; /* both are interned, so equal strings are one pointer */
    const char *name;
    double calls[SIGHTING_COUNT];
};

struct lock {
    GArray *places;
    GPtrArray *functions; /* those that take it often, in order; made on demand */
    uint64_t samples;
    struct lock *namesake;
};

struct takers {
    GStringChunk *strings;
    GHashTable *locks;
    GHashTable *general; /* names of places that take locks of different sorts; made on demand */
};

static void free_lock(void *data)
{
    struct lock *lock = data;
    g_array_unref(lock->places);
    g_clear_pointer(&lock->functions, g_ptr_array_unref);
    g_free(lock);
}

struct takers *takers_new(void)
{
    struct takers *takers = g_new0(struct takers, 1);
    takers->strings = g_string_chunk_new(1024);
    takers->locks = g_hash_table_new_full(NULL, NULL, NULL, free_lock);
    return takers;
}

void takers_free(struct takers *takers)
{
    g_string_chunk_free(takers->strings);
    g_hash_table_unref(takers->locks);
    g_clear_pointer(&takers->general, g_hash_table_unref);
    g_free(takers);
}

#define for_each_place(place, lock)                                     \
    for (struct place * (place) = (struct place *)(lock)->places->data; \
         (place) < (struct place *)(lock)->places->data + (lock)->places->len; (place)++)

void takers_add(struct takers *takers, uint64_t key, const struct taker *taker)
{
    struct lock *lock = g_hash_table_lookup(takers->locks, GSIZE_TO_POINTER(key));
    if (!lock) {
        lock = g_new0(struct lock, 1);
        /* With room from the start, its data is never NULL. */
        lock->places = g_array_sized_new(FALSE, FALSE, sizeof(struct place), 1);
        g_hash_table_insert(takers->locks, GSIZE_TO_POINTER(key), lock);
    }
    lock->samples += taker->samples;
    struct place added = {g_string_chunk_insert_const(takers->strings, taker->function),
                          g_string_chunk_insert_const(takers->strings, taker->name),
                          {0}};
    added.calls[taker->sighting] = taker->calls;
    for_each_place (place, lock) {
        if (place->name == added.name && place->function == added.function) {
            place->calls[taker->sighting] += taker->calls;
            return;
        }
    }
    g_array_append_val(lock->places, added);
}

static double calls_by(const struct lock *lock, const char *function)
{
    double holds = 0, waits = 0;
    for_each_place (place, lock) {
        if (place->function == function) {
            holds += place->calls[SIGHTING_ACQUISITION] + place->calls[SIGHTING_RELEASE];
            waits += place->calls[SIGHTING_WAIT];
        }
    }
    return MAX(holds, waits);
}

static bool is_taken_by(const struct lock *lock, const char *function)
{
    for_each_place (place, lock)
        if (place->function == function)
            return true;
    return false;
}

void takers_link(struct takers *takers, uint64_t earlier_key, uint64_t later_key)
{
    struct lock *earlier = g_hash_table_lookup(takers->locks, GSIZE_TO_POINTER(earlier_key));
    struct lock *later = g_hash_table_lookup(takers->locks, GSIZE_TO_POINTER(later_key));
    if (!earlier || !later)
        return;
    for_each_place (place, earlier)
        if (is_taken_by(later, place->function))
            earlier->namesake = later;
}

static int order_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static const GPtrArray *frequent_functions(struct lock *lock)
{
    if (lock->functions)
        return lock->functions;
    double most = 0;
    for_each_place (place, lock)
        most = MAX(most, calls_by(lock, place->function));
    lock->functions = g_ptr_array_new();
    for_each_place (place, lock)
        if (calls_by(lock, place->function) >= most * OFTEN &&
            !g_ptr_array_find(lock->functions, place->function, NULL))
            g_ptr_array_add(lock->functions, (void *)place->function);
    g_ptr_array_sort(lock->functions, order_strings);
    return lock->functions;
}

static double calls_at(const struct place *place, bool is_release)
{
    return is_release ? place->calls[SIGHTING_RELEASE]
                      : MAX(place->calls[SIGHTING_ACQUISITION], place->calls[SIGHTING_WAIT]);
}

static const char *first_place(const struct lock *lock, const char *function, bool is_release)
{
    double most = 0;
    for_each_place (place, lock)
        if (place->function == function)
            most = MAX(most, calls_at(place, is_release));
    const char *first = NULL;
    for_each_place (place, lock)
        if (place->function == function && most > 0 &&
            calls_at(place, is_release) >= most * OFTEN &&
            (!first || strcmp(place->name, first) < 0))
            first = place->name;
    return first;
}

static const char *name_by(struct lock *lock, guint rank)
{
    const char *function = frequent_functions(lock)->pdata[rank];
    /* Behind a wrapper only a wait shows where a function takes the lock, and there may be none. */
    bool prefers_release = lock->functions->len > 1;
    return first_place(lock, function, prefers_release)
               ?: first_place(lock, function, !prefers_release);
}

/* Whether each of two locks with one first function has others, and they share none of those. */
static bool are_unlike(const struct lock *a, const struct lock *b)
{
    for (guint i = 1; i < a->functions->len; i++)
        if (g_ptr_array_find(b->functions, a->functions->pdata[i], NULL))
            return false;
    return a->functions->len > 1 && b->functions->len > 1;
}

/* A place that takes two unlike locks, as a helper or a std::scoped_lock does, names neither. */
static GHashTable *find_general_places(struct takers *takers)
{
    GHashTable *general = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) bearers =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, takers->locks);
    for (struct lock *lock; g_hash_table_iter_next(&iterator, NULL, (void **)&lock);) {
        void *name = lock->samples >= WELL_SAMPLED ? (void *)name_by(lock, 0) : NULL;
        if (!name)
            continue;
        GPtrArray *others = g_hash_table_lookup(bearers, name);
        if (!others)
            g_hash_table_insert(bearers, name, others = g_ptr_array_new());
        for (guint i = 0; i < others->len && !g_hash_table_contains(general, name); i++)
            if (are_unlike(lock, others->pdata[i]))
                g_hash_table_add(general, name);
        g_ptr_array_add(others, lock);
    }
    return general;
}

const char *takers_name(struct takers *takers, uint64_t key)
{
    struct lock *lock = g_hash_table_lookup(takers->locks, GSIZE_TO_POINTER(key));
    if (!lock)
        return NULL;
    lock = lock->namesake ?: lock;
    if (!takers->general)
        takers->general = find_general_places(takers);
    const char *name = name_by(lock, 0);
    bool is_general = g_hash_table_contains(takers->general, name);
    return is_general && lock->functions->len > 1 ? name_by(lock, 1) : name;
}
