#include "shim/identity/births.h"

#include "shim/identity/modules.h"
#include "shim/identity/stacks.h"
#include "shim/unwind/find_module.h"

#include <string.h>

/* A host may make up names without end, and they must leave room for code. */
#define MOST_WITH_NAMES (BIRTHPLACES / 2)

struct births *births;

static uint16_t find_key(uint64_t key)
{
    uint32_t count = load_relaxed(births->count);
    for (uint32_t place = 1; place <= count && place < BIRTHPLACES; place++)
        if (load_published(births->keys[place]) == key)
            return (uint16_t)place;
    return 0;
}

static uint16_t take_room(uint32_t limit)
{
    if (load_relaxed(births->count) + 1 >= limit)
        return 0;
    uint32_t place = add_relaxed(births->count, 1) + 1;
    return place < limit ? (uint16_t)place : 0;
}

/* Tells whether the same code still lies at these addresses. */
static uint64_t hash_modules(const uintptr_t *frames, size_t depth)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < depth; i++) {
        struct dl_find_object module;
        if (!find_module(frames[i] - 1, &module))
            continue;
        const char *name = module.dlfo_link_map->l_name;
        hash = hash_add(hash_add(hash, (uintptr_t)module.dlfo_map_start),
                        (uintptr_t)module.dlfo_map_end);
        hash = hash_bytes(hash, name, strlen(name));
    }
    return hash;
}

static void record_frames(const struct birthplace *place, segment_address *recorded)
{
    for (uint32_t i = 0; i < place->depth; i++)
        recorded[i] = module_address(place->frames[i] - 1) + 1;
}

uint16_t births_find_place(void)
{
    uintptr_t frames[SITE_FRAMES + STACK_OWN_FRAMES];
    bool is_truncated = false;
    size_t depth = stack_walk(frames, SITE_FRAMES, &is_truncated);
    uint64_t modules = hash_modules(frames, depth), key = modules;
    for (size_t i = 0; i < depth; i++)
        key = hash_add(key, frames[i]);
    uint16_t index = find_key(key |= 1);
    if (index || !depth || !(index = take_room(BIRTHPLACES)))
        return index;

    struct birthplace *place = &births->places[index];
    place->modules = modules;
    place->depth = (uint32_t)depth;
    place->is_truncated = is_truncated;
    memcpy(place->frames, frames, depth * sizeof *frames);
    /* Now, if there is a segment: the code may be unloaded before any of its locks is sampled. */
    if (process_phase() == PHASE_ACTIVE && thread_is_set_up()) {
        record_frames(place, place->recorded);
        place->recorded_in = process->segment_id;
    }
    publish(births->keys[index], key);
    return index;
}

void births_remember(uint64_t callers, uint16_t place)
{
    uint64_t hash = births_hash_callers(callers);
    store_relaxed(births->recent_callers[hash >> (64 - RECENT_CALLER_BITS)],
                  hash >> 16 << 16 | place);
}

void births_note(const void *lock, enum lock_kind kind, uint16_t place)
{
    if (!place) {
        address_map_forget(&births->map, lock);
        return;
    }
    births_count(place);
    address_map_set(&births->map, lock, kind == LOCK_UNKNOWN ? place : birth_of(lock, kind, place));
}

bool births_note_name(const void *lock, const char name[SEGMENT_NAME_BYTES])
{
    uint64_t key = hash_bytes(0, name, strlen(name)) | 1;
    uint16_t index = find_key(key);
    if (!index && (index = take_room(MOST_WITH_NAMES))) {
        memcpy(births->places[index].name, name, SEGMENT_NAME_BYTES);
        publish(births->keys[index], key);
    }
    births_note(lock, LOCK_UNKNOWN, index);
    return index != 0;
}

struct birth births_find(const void *lock, enum lock_kind kind)
{
    uint16_t value = address_map_find(&births->map, lock), index = value % BIRTHPLACES;
    if (!index)
        return (struct birth){NULL, false};
    struct birthplace *place = &births->places[index];
    bool has_lost_mark = value & BIRTH_IS_MARKED && !lock_is_marked(lock, kind);
    /* A name is given without a kind. */
    bool has_other_shape = place->depth && value % BIRTH_IS_CLASSED != birth_of(lock, kind, index);
    if (!has_lost_mark && !has_other_shape)
        return (struct birth){place, !(value & BIRTH_IS_CLASSED)};
    store_relaxed(place->has_been_outlived, true);
    return (struct birth){NULL, address_map_replace(&births->map, lock, value, 0)};
}

void births_note_classed(const void *lock, bool is_marked)
{
    uint16_t value = address_map_find(&births->map, lock);
    uint64_t dead = address_map_entry(lock, 0);
    if (value)
        address_map_replace(&births->map, lock, value,
                            value | BIRTH_IS_CLASSED | (is_marked ? BIRTH_IS_MARKED : 0));
    else /* An address that keeps its home passes for one of which nothing else is known. */
        __atomic_compare_exchange_n(address_map_home(&births->map, lock), &dead, 0, false,
                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

bool birthplace_is_unloaded(const struct birthplace *place)
{
    return place->recorded_in != process->segment_id &&
           hash_modules(place->frames, place->depth) != place->modules;
}

uint16_t birthplace_stack(const struct birthplace *place, enum fill fill)
{
    if (place->recorded_in == process->segment_id)
        return stack_intern(place->recorded, place->depth, place->is_truncated, fill);
    segment_address recorded[SITE_FRAMES];
    record_frames(place, recorded);
    return stack_intern(recorded, place->depth, place->is_truncated, fill);
}

uint64_t birthplace_take_count(struct birthplace *place)
{
    uint64_t made = load_relaxed(place->made);
    if (load_relaxed(place->counted_in) != process->segment_id &&
        __atomic_exchange_n(&place->counted_in, process->segment_id, __ATOMIC_RELAXED) !=
            process->segment_id)
        store_relaxed(place->counted, 0);
    uint64_t counted = __atomic_exchange_n(&place->counted, made, __ATOMIC_RELAXED);
    return made > counted ? made - counted : 0;
}
