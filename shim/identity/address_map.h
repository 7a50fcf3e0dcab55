/* A fixed-size map from a lock's address to 16 bits. Any thread may call these at any time. */
#ifndef SHIM_IDENTITY_ADDRESS_MAP_H
#define SHIM_IDENTITY_ADDRESS_MAP_H

#include "shim/base/support.h"

/*
 * Each level has four times the sets of the one before, and is touched only when a set of that one
 * is full. So memory follows the number of locks, though nothing is ever moved or resized.
 */
#define MAP_LEVELS 3
#define MAP_FIRST_LEVEL_BITS 9
#define MAP_WAY_BITS 3
#define MAP_WAYS (1 << MAP_WAY_BITS)

/* An entry is the address above its value. One whose value is 0 is free, though its address stays.
 */
struct address_map {
    uint32_t last_level; /* the deepest in use */
    _Alignas(64) uint64_t entries[((1 + 4 + 16) << MAP_FIRST_LEVEL_BITS) * MAP_WAYS];
};

always_inline uint64_t address_map_entry(const void *lock, uint16_t value)
{
    return (uint64_t)(uintptr_t)lock << 16 | value;
}

/* Where an address's entry lies if it can. An address has at most one entry. */
always_inline uint64_t *address_map_home(struct address_map *map, const void *lock)
{
    return &map->entries[hash_lock(lock, MAP_FIRST_LEVEL_BITS + MAP_WAY_BITS)];
}

/* 0 if the address is unknown. */
uint16_t address_map_find(struct address_map *map, const void *lock);

/* When the map is full this takes the place of another lock's entry. */
void address_map_set(struct address_map *map, const void *lock, uint16_t value);
/* The same, but only if the value is still `before`. False if another thread has changed it. */
bool address_map_replace(struct address_map *map, const void *lock, uint16_t before,
                         uint16_t value);

void address_map_forget(struct address_map *map, const void *lock);

#endif
