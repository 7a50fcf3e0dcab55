#include "shim/identity/address_map.h"

static uint64_t *set_of(struct address_map *map, const void *lock, uint32_t level)
{
    if (level == 0)
        return &map->entries[(size_t)hash_lock(lock, MAP_FIRST_LEVEL_BITS) * MAP_WAYS];
    uint32_t first = (((1U << 2 * level) - 1) / 3) << MAP_FIRST_LEVEL_BITS;
    uint64_t hash = hash_add(level, (uintptr_t)lock);
    return &map->entries[(first + (hash >> (64 - MAP_FIRST_LEVEL_BITS - 2 * level))) * MAP_WAYS];
}

static bool is_for(uint64_t entry, const void *lock)
{
    return (entry ^ address_map_entry(lock, 0)) >> 16 == 0;
}

static uint64_t *find_entry(struct address_map *map, const void *lock)
{
    uint32_t last_level = load_relaxed(map->last_level);
    for (uint32_t level = 0; level <= last_level; level++) {
        uint64_t *set = set_of(map, lock, level);
        for (int way = 0; way < MAP_WAYS; way++)
            if (is_for(load_relaxed(set[way]), lock))
                return &set[way];
    }
    return NULL;
}

uint16_t address_map_find(struct address_map *map, const void *lock)
{
    const uint64_t *place = find_entry(map, lock);
    uint64_t entry = place ? load_relaxed(*place) : 0;
    return is_for(entry, lock) ? (uint16_t)entry : 0;
}

/* The first free place from the lock's home on, else another lock's. */
static uint64_t *find_free_place(struct address_map *map, const void *lock)
{
    size_t home_way = (size_t)(address_map_home(map, lock) - map->entries) % MAP_WAYS;
    uint64_t *set = NULL;
    for (uint32_t level = 0; level < MAP_LEVELS; level++) {
        if (level > load_relaxed(map->last_level))
            store_relaxed(map->last_level, level);
        set = set_of(map, lock, level);
        for (size_t way = home_way; way < home_way + MAP_WAYS; way++)
            if (!(uint16_t)load_relaxed(set[way % MAP_WAYS]))
                return &set[way % MAP_WAYS];
    }
    return &set[home_way];
}

/* Two threads may take one free place at once. The loser's lock is then unknown. */
void address_map_set(struct address_map *map, const void *lock, uint16_t value)
{
    uint64_t *place = find_entry(map, lock);
    store_relaxed(*(place ? place : find_free_place(map, lock)), address_map_entry(lock, value));
}

bool address_map_replace(struct address_map *map, const void *lock, uint16_t before, uint16_t value)
{
    uint64_t *place = find_entry(map, lock) ?: find_free_place(map, lock),
             old = load_relaxed(*place);
    /* Another thread may have taken the first free place since the search. */
    if (address_map_find(map, lock) != before)
        return false;
    return __atomic_compare_exchange_n(place, &old, address_map_entry(lock, value), false,
                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

void address_map_forget(struct address_map *map, const void *lock)
{
    uint64_t *place = find_entry(map, lock);
    if (place)
        store_relaxed(*place,
                      address_map_home(map, lock) == place ? address_map_entry(lock, 0) : 0);
}
