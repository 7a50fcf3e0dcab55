#include "shim/identity/class_map.h"

#include "shim/identity/address_map.h"
#include "shim/segment/index.h"

/* In the map, beside the class. */
#define IS_MARKED 0x8000

static ROOM_FOR(room, struct address_map);
#define map ((struct address_map *)room.start)

static uint16_t value_of(struct known_class known)
{
    return known.class | (known.is_marked ? IS_MARKED : 0);
}

struct known_class class_map_find(const void *lock)
{
    uint16_t value = address_map_find(map, lock);
    if (!index_keep(TABLE_LOCKS, value & ~IS_MARKED, UINT32_MAX)) {
        address_map_replace(map, lock, value, 0);
        value = 0;
    }
    return (struct known_class){value & ~IS_MARKED, value & IS_MARKED};
}

void class_map_set(const void *lock, struct known_class known)
{
    address_map_set(map, lock, value_of(known));
}

bool class_map_replace(const void *lock, struct known_class before, struct known_class known)
{
    return address_map_replace(map, lock, value_of(before), value_of(known));
}

void class_map_forget(const void *lock)
{
    address_map_forget(map, lock);
}

uint32_t class_map_places(void)
{
    uint32_t levels = load_relaxed(map->last_level) + 1;
    return ((1U << 2 * levels) - 1) / 3 * (MAP_WAYS << MAP_FIRST_LEVEL_BITS);
}

uint16_t class_map_class_in(uint32_t place)
{
    return load_relaxed(map->entries[place]) & (IS_MARKED - 1);
}

void class_map_forget_place(uint32_t place, uint16_t class)
{
    uint64_t entry = load_relaxed(map->entries[place]);
    if ((entry & (IS_MARKED - 1)) == class)
        __atomic_compare_exchange_n(&map->entries[place], &entry, 0, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED);
}
