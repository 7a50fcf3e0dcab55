/*
 * Remembers where each heap lock was initialised, or what it was named: its birthplace. Nothing
 * here refers to a record that could be evicted, and a forked child inherits it all, so a lock's
 * class is the same whenever, and in whichever process, it is first sampled.
 */
#ifndef SHIM_IDENTITY_BIRTHS_H
#define SHIM_IDENTITY_BIRTHS_H

#include "shim/identity/address_map.h"
#include "shim/identity/marks.h"
#include "shim/segment/tables.h"

/* Enough to see past the wrappers of an unoptimised C++ library to the code that uses them. */
#define SITE_FRAMES 8

#define BIRTHPLACES 2048
#define RECENT_CALLER_BITS 9

/* A lock's value in the map is its birthplace, then its shape, then these. */
#define BIRTH_SHAPE_SHIFT 11
#define BIRTH_IS_CLASSED 0x4000 /* other tables may know this lock, and not a former one */
#define BIRTH_IS_MARKED 0x8000  /* it holds only while the lock bears the mark */
_Static_assert(BIRTHPLACES == 1 << BIRTH_SHAPE_SHIFT, "the parts must not overlap");

struct birthplace {
    uint64_t made;    /* locks; threads that make one at the same instant may count as one */
    uint64_t counted; /* how many of those the segment `counted_in` has been told of */
    uint64_t counted_in;
    uint64_t recorded_in; /* the segment whose modules `recorded` refers to, or 0 */
    uint64_t modules;     /* a hash of the modules that `frames` lay in */
    uint32_t depth;       /* 0 for a name */
    bool is_truncated;
    bool has_been_outlived; /* one of its locks gave way to another, with no call to either end */
    union {
        uintptr_t frames[SITE_FRAMES];
        char name[SEGMENT_NAME_BYTES];
    };
    segment_address recorded[SITE_FRAMES];
};

struct births {
    uint64_t recent_callers[1 << RECENT_CALLER_BITS]; /* a hash above the birthplace */
    uint32_t count;
    uint64_t keys[BIRTHPLACES]; /* each publishes its birthplace; 0 is none */
    struct birthplace places[BIRTHPLACES];
    struct address_map map;
};

extern hidden struct births *births; /* set before `process` is */

always_inline uint64_t births_hash_callers(uint64_t callers)
{
    return (callers + load_relaxed(shim.unloads)) * UINT64_C(0x9e3779b97f4a7c15);
}

/* The birthplace that these callers were found to be, if that is remembered. It may be none. */
always_inline bool births_recall(uint64_t callers, uint16_t *place)
{
    uint64_t hash = births_hash_callers(callers);
    uint64_t entry = load_relaxed(births->recent_callers[hash >> (64 - RECENT_CALLER_BITS)]);
    *place = (uint16_t)entry;
    return (entry ^ hash) >> 16 == 0;
}

always_inline uint16_t birth_of(const void *lock, enum lock_kind kind, uint16_t place)
{
    return (uint16_t)(place | lock_shape(lock, kind) << BIRTH_SHAPE_SHIFT);
}

always_inline void births_count(uint16_t place)
{
    struct birthplace *birthplace = &births->places[place];
    store_relaxed(birthplace->made, load_relaxed(birthplace->made) + 1);
}

/* The birthplace of the calling code, by a walk of the stack; 0 if there is no room for it. */
uint16_t births_find_place(void);
void births_remember(uint64_t callers, uint16_t place);

/* Notes a lock that has just been initialised. */
void births_note(const void *lock, enum lock_kind kind, uint16_t place);

/* False if there is no room for another name. */
bool births_note_name(const void *lock, const char name[SEGMENT_NAME_BYTES]);

struct birth {
    struct birthplace *place; /* NULL if it is unknown, or another lock has taken the address */
    bool is_fresh;            /* so whatever else is known of its address is a former lock's */
};

struct birth births_find(const void *lock, enum lock_kind kind);

/* Other tables now know of this lock, so its end or its successor must clear them. */
void births_note_classed(const void *lock, bool is_marked);

/* Whether its code was unloaded before this process's segment had heard of it. */
bool birthplace_is_unloaded(const struct birthplace *place);

/* Its stack in that segment; 0 if there is no room. */
uint16_t birthplace_stack(const struct birthplace *place, enum fill fill);

/* How many locks have been made there since this was last asked in this process. */
uint64_t birthplace_take_count(struct birthplace *place);

#endif
