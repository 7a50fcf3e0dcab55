#include "shim/identity/classes.h"

#include "shim/base/text.h"
#include "shim/identity/births.h"
#include "shim/identity/modules.h"
#include "shim/identity/shared_locks.h"
#include "shim/identity/sleep_sites.h"
#include "shim/identity/stacks.h"

#include <string.h>

ROOM_FOR(classes_room, struct classes);

__thread const struct shared_place *lent_place __attribute__((tls_model("initial-exec")));

struct identity {
    enum lock_kind kind;
    enum lock_origin origin;
    uint16_t stack;
    segment_address address;
    char name[SEGMENT_NAME_BYTES];
    bool is_marked; /* its locks are, so none of them is mixed up with a former one */
};

void classes_open(void)
{
    for (int kind = 0; kind < LOCK_KIND_COUNT; kind++) {
        class_at(kind)->kind = (uint8_t)kind;
        shim.segment->locks[kind].kind = kind;
        publish(shim.segment->locks[kind].ready, 1);
    }
}

static uint64_t key_of(const struct identity *identity)
{
    uint64_t key = hash_add(TABLE_LOCKS, (uint64_t)identity->is_marked << 32 |
                                             (uint64_t)identity->stack << 16 | identity->kind << 8 |
                                             identity->origin);
    return hash_bytes(hash_add(key, identity->address), identity->name, strlen(identity->name));
}

/* Returns the kind's [other] record if there is no room. */
static uint16_t intern_class(const struct identity *identity, enum fill fill)
{
    uint64_t key = key_of(identity);
    uint32_t index = index_find(key);
    if (index)
        return (uint16_t)index;
    if (!(index = table_append(TABLE_LOCKS, 1, fill)))
        return identity->kind;

    index_keep(TABLE_STACKS, identity->stack, index_epoch());
    class_at((uint16_t)index)->kind = identity->kind;
    class_at((uint16_t)index)->origin = identity->origin;
    struct segment_lock *record = &shim.segment->locks[index];
    record->kind = identity->kind;
    record->origin = identity->origin;
    record->stack = identity->stack;
    record->address = identity->address;
    record->instances = identity->origin == ORIGIN_GLOBAL;
    memcpy(record->name, identity->name, sizeof record->name);
    publish(record->ready, 1);
    index_add(TABLE_LOCKS, key, index);
    return (uint16_t)index;
}

static struct identity this_site(enum lock_kind kind, enum lock_origin origin, enum fill fill)
{
    uint16_t stack = origin == ORIGIN_SLEPT_AT ? stack_capture_with_python(SLEEP_FRAMES, fill)
                                               : stack_capture(SITE_FRAMES, fill);
    return (struct identity){kind, origin, .stack = stack};
}

static uint16_t intern_site(struct identity site, enum fill fill)
{
    return site.stack ? intern_class(&site, fill) : site.kind;
}

static segment_address global_address(const void *lock)
{
    /* The thread's known module is best left on the code that takes locks. */
    struct known_module known = self.module;
    segment_address address = module_address((uintptr_t)lock);
    self.module = known;
    return address >> SEGMENT_OFFSET_BITS ? address : 0;
}

/* A name is given without a kind, which is learnt when the lock is first used. */
static uint16_t intern_named(const char *name, enum lock_kind kind)
{
    struct identity identity = {kind, ORIGIN_NAMED, .stack = 0};
    memcpy(identity.name, name, sizeof identity.name - 1);
    return intern_class(&identity, FILL_ALL);
}

/* 0 if the birthplace's code is gone. */
static uint16_t intern_born(struct birthplace *place, enum lock_kind kind, enum fill fill)
{
    if (birthplace_is_unloaded(place))
        return 0;
    struct identity identity = {kind, ORIGIN_INITIALISED, .stack = birthplace_stack(place, fill)};
    uint16_t class = identity.stack ? intern_class(&identity, fill) : kind;
    if (class >= LOCK_KIND_COUNT)
        add_relaxed(shim.segment->locks[class].instances, birthplace_take_count(place));
    return class;
}

/* A word that threads share is named as a global if it is one. All else is named by its code. */
static uint16_t class_of_queue(wait_key queue, enum lock_kind kind, enum fill fill)
{
    const void *word = word_of_queue(queue);
    struct identity identity = {kind, ORIGIN_GLOBAL, .address = word ? global_address(word) : 0};
    process_flag(SEGMENT_USED_LOCKS);
    if (lent_site && lent_site->name)
        return intern_named(lent_site->name, kind);
    if (lent_site)
        return intern_class(&(struct identity){kind, ORIGIN_SLEPT_AT, .stack = lent_site->stack},
                            fill);
    return identity.address ? intern_class(&identity, fill)
                            : intern_site(this_site(kind, ORIGIN_SLEPT_AT, fill), fill);
}

/*
 * Only one of the processes that map a file initialises a lock in it, so all name it by its place
 * there. Anonymous memory is shared through fork alone, and children know the birthplace.
 */
static uint16_t intern_in_file(const struct shared_place *shared, enum lock_kind kind,
                               enum fill fill)
{
    struct identity identity = {kind, ORIGIN_NAMED, .stack = 0};
    memcpy(identity.name, shared->name, sizeof identity.name);
    uint16_t class = intern_class(&identity, fill);
    if (class >= LOCK_KIND_COUNT)
        store_relaxed(shim.segment->locks[class].instances, 1);
    return class;
}

/* One question about a lock's class. */
struct inquiry {
    const void *lock;
    enum lock_kind kind;
    enum fill fill;
    bool is_to_be_marked;
    struct known_class before; /* as the map had it */
};

/* Ties a lock to its class, unless another thread has done so during this one's walk. */
static struct known_class adopt(const struct inquiry *inquiry, uint16_t class, bool is_new_instance)
{
    struct known_class known = {class, inquiry->is_to_be_marked};
    /* A lock in [other] is not tied to it: being contended may yet earn it a record. */
    if (class < LOCK_KIND_COUNT) {
        class_map_forget(inquiry->lock);
    } else if (!class_map_replace(inquiry->lock, inquiry->before, known)) {
        struct known_class theirs = class_map_find(inquiry->lock);
        if (theirs.class && class_at(theirs.class)->kind == inquiry->kind &&
            theirs.is_marked >= known.is_marked)
            known = theirs;
        else
            class_map_set(inquiry->lock, known);
    } else if (is_new_instance) {
        add_relaxed(shim.segment->locks[class].instances, 1);
    }
    if (inquiry->is_to_be_marked)
        lock_set_mark(inquiry->lock, inquiry->kind);
    births_note_classed(inquiry->lock, inquiry->is_to_be_marked);
    return known;
}

static struct identity this_taker(const struct inquiry *inquiry)
{
    struct identity taker = this_site(inquiry->kind, ORIGIN_FIRST_TAKEN, inquiry->fill);
    taker.is_marked = inquiry->is_to_be_marked;
    return taker;
}

/*
 * Until a lock is marked, its class may be that of a former lock at its address. So its waits go to
 * a class of their own. The command gives the first that one's name if they have the same takers.
 */
static struct known_class class_by_taker(const struct inquiry *inquiry, uint16_t unmarked_class)
{
    struct known_class known =
        adopt(inquiry, intern_site(this_taker(inquiry), inquiry->fill), true);
    if (unmarked_class && known.class >= LOCK_KIND_COUNT) {
        store_relaxed(shim.segment->locks[unmarked_class].marked_as, known.class);
        add_relaxed(shim.segment->locks[unmarked_class].instances_marked, 1);
    }
    return known;
}

/* Whether this code has waited for locks that no call made, and those do follow that place's. */
static bool is_in_doubt(const struct inquiry *inquiry, const struct birthplace *place)
{
    if (!inquiry->is_to_be_marked || !load_relaxed(place->has_been_outlived))
        return false;
    struct identity taker = this_taker(inquiry);
    return taker.stack && index_find(key_of(&taker));
}

static struct known_class find_class(struct inquiry *inquiry, const struct shared_place *shared)
{
    const void *lock = inquiry->lock;
    enum lock_kind kind = inquiry->kind;
    struct birth birth = births_find(lock, kind);
    struct known_class known = inquiry->before = class_map_find(lock);
    const struct class *class = class_at(known.class);
    bool is_tied =
        known.class && !birth.is_fresh && (!known.is_marked || lock_is_marked(lock, kind));
    if (is_tied && class->kind == LOCK_UNKNOWN)
        return adopt(inquiry, intern_named(shim.segment->locks[known.class].name, kind), true);
    is_tied &= class->kind == kind;
    if (is_tied && (known.is_marked || !inquiry->is_to_be_marked))
        return known;
    if (is_tied && class->origin == ORIGIN_FIRST_TAKEN)
        return class_by_taker(inquiry, known.class);
    if (birth.place && birth.place->depth && is_in_doubt(inquiry, birth.place)) {
        births_note(lock, kind, 0);
        return class_by_taker(inquiry, 0);
    }
    if (is_tied)
        return adopt(inquiry, known.class, false);
    if (birth.place && !birth.place->depth)
        return adopt(inquiry, intern_named(birth.place->name, kind), true);

    struct identity global = {kind, ORIGIN_GLOBAL,
                              .address = shared->name[0] ? 0 : global_address(lock)};
    if (shared->name[0] || global.address) {
        births_note_classed(lock, false);
        return (struct known_class){shared->name[0] ? intern_in_file(shared, kind, inquiry->fill)
                                                    : intern_class(&global, inquiry->fill),
                                    false};
    }
    uint16_t born = birth.place ? intern_born(birth.place, kind, inquiry->fill) : 0;
    return born ? adopt(inquiry, born, false) : class_by_taker(inquiry, 0);
}

struct known_class class_of(wait_key key, enum lock_kind kind, enum lock_use use)
{
    const void *lock = lock_of_key(key);
    enum fill fill = use == USE_SAMPLED ? FILL_HALF : FILL_ALL;
    if (lock_kind_may_be_idle(kind) && kind != LOCK_BARRIER)
        return (struct known_class){class_of_queue(key, kind, fill), false};
    if (!lock) {
        uint16_t class = place_in_kernel(kind) ? intern_in_file(lent_place, kind, fill) : kind;
        process_flag(SEGMENT_USED_LOCKS);
        store_relaxed(shim.segment->locks[class].is_shared, 1);
        return (struct known_class){class, false};
    }
    struct shared_place shared;
    bool is_shared = lock_find_shared_place(lock, kind, &shared);
    if (!is_shared)
        shared.name[0] = '\0';
    struct inquiry inquiry = {lock, kind, fill,
                              .is_to_be_marked =
                                  use == USE_CONTENDED && lock_may_be_marked(lock, kind)};
    struct known_class known = find_class(&inquiry, &shared);
    if (is_shared)
        store_relaxed(shim.segment->locks[known.class].is_shared, 1);
    return known;
}

/* A name that finds no room among the birthplaces is kept in the segment, and so ends at a fork. */
void class_assign_name(const void *lock, const char *name)
{
    struct identity identity = {LOCK_UNKNOWN, ORIGIN_NAMED, .stack = 0};
    text_copy(identity.name, sizeof identity.name, name);
    class_map_forget(lock);
    uint16_t class = births_note_name(lock, identity.name) ? 0 : intern_class(&identity, FILL_HALF);
    if (class)
        class_map_set(lock, (struct known_class){class, false});
}
