#include "shim/blame/instances.h"

#include "shim/blame/blame.h"
#include "shim/identity/classes.h"
#include "shim/identity/shared_locks.h"
#include "shim/recording/rows.h"
#include "shim/sharing/board.h"

ROOM_FOR(instances_room, struct instances);

/* Later locks of a class get no warm-up, or a million short-lived ones would all be captured. */
#define WARMED_INSTANCES 16

/* What such a lock's time between waits is taken to be until it is measured. */
#define PRESUMED_GAP_NS 1e5F

/* And what it is taken to have waited, so that its first waits are not all captured either. */
#define PRESUMED_WAIT_NS 1e8

static struct instance *find_idlest(wait_key key)
{
    struct instance *set = instance_set(key), *idlest = NULL;
    for (struct instance *way = set; way < set + INSTANCE_WAYS; way++) {
        if (blame_has_waiters(way))
            continue;
        if (!load_relaxed(way->key) || !load_relaxed(way->class))
            return way;
        if (!idlest || way->sampling.last_seen_ns < idlest->sampling.last_seen_ns)
            idlest = way;
    }
    return idlest;
}

static void start_sampling(struct instance *instance, uint16_t class, uint64_t now_ns)
{
    uint8_t *count = &class_at(class)->contended_instances;
    bool is_thrifty = classes_overwhelm_the_budget();
    if (load_relaxed(*count) < WARMED_INSTANCES && !is_thrifty) {
        add_relaxed(*count, 1);
        instance->sampling = (struct lockprof_lock_state){0};
        return;
    }
    double class_wait_ns = shim.segment->locks[class].wait_ns + (is_thrifty ? PRESUMED_WAIT_NS : 0);
    instance->sampling = (struct lockprof_lock_state){
        .last_seen_ns = now_ns,
        .mean_gap_ns = PRESUMED_GAP_NS,
        .events = UINT32_MAX,
        .long_waits_ns = class_wait_ns > 0 ? class_wait_ns : 0,
    };
}

static void find_sharing(struct instance *instance, const void *lock, enum lock_kind kind)
{
    struct shared_place place = place_in_kernel(kind) ? *lent_place : (struct shared_place){0};
    instance->places_changes = load_relaxed(shared_places_changes);
    bool is_shared =
        (lock ? lock_find_shared_place(lock, kind, &place) : place.key) && board_open();
    store_relaxed(instance->shared_key, place.key);
    store_relaxed(instance->is_shared, is_shared);
}

static void describe(struct instance *instance, wait_key key, enum lock_kind kind,
                     enum lock_use use, bool is_new, uint64_t now_ns)
{
    uint32_t unloads = load_relaxed(shim.unloads);
    bool is_same_lock = !is_new && !instance_is_of_former_lock(instance, key, kind);
    struct known_class known = class_of(key, kind, use);
    instance->was_contended = use == USE_CONTENDED;
    instance->unloads = unloads;
    instance->is_marked = known.is_marked;
    instance->has_spare_byte = lock_spare_byte(lock_of_key(key), kind);
    find_sharing(instance, lock_of_key(key), kind);
    if (is_same_lock && known.class == load_relaxed(instance->class))
        return;
    instance->wait_ns = 0;
    instance->track_probability = 1;
    store_relaxed(instance->thinned_until_ns, 0);
    store_relaxed(instance->is_brief, false);
    start_sampling(instance, known.class, now_ns);
    store_relaxed(instance->class, known.class);
}

static void record_rest(struct instance *instance, uint64_t *rest_ns, enum row_role role)
{
    if (!load_relaxed(*rest_ns))
        return;
    struct sample sample = {
        .class = load_relaxed(instance->class),
        .role = role,
        .weight = 1,
        .time_ns = __atomic_exchange_n(rest_ns, 0, __ATOMIC_RELAXED),
    };
    uint64_t counted_ns = __atomic_exchange_n(&instance->counted_rest_ns, 0, __ATOMIC_RELAXED);
    if (!instance->is_shared && counted_ns < sample.time_ns) {
        double estimated = 1 - (double)counted_ns / (double)sample.time_ns;
        sample.doubt = (1 - instance->track_probability) * estimated * estimated;
    }
    if (sample.class)
        rows_add_for_lock(&sample);
}

void instance_record_wake_up(struct instance *instance)
{
    record_rest(instance, &instance->wake_up_ns, ROLE_WAKE_UP);
    record_rest(instance, &instance->dead_holder_ns, ROLE_DEAD_HOLDER);
    record_rest(instance, &instance->unseen_holder_ns,
                instance->is_shared ? ROLE_UNPROFILED_HOLDER : ROLE_UNSEEN_HOLDER);
}

/* Eviction may have made room for a lock that had found none. */
static bool may_leave_other(const struct instance *instance)
{
    return load_relaxed(instance->class) < LOCK_KIND_COUNT &&
           table_has_room(TABLE_LOCKS, 1, FILL_ALL);
}

struct instance *instance_for(wait_key key, enum lock_kind kind, enum lock_use use, uint64_t now_ns)
{
    struct instance *instance = instance_find(key);
    if (instance && instance_is_current(instance, key, kind) && !may_leave_other(instance) &&
        (instance->was_contended || use != USE_CONTENDED))
        return instance;

    bool is_new = !instance;
    if (is_new && !(instance = find_idlest(key)))
        return NULL;
    instance_record_wake_up(instance);
    if (is_new) {
        wait_key occupant = load_relaxed(instance->key);
        if (!__atomic_compare_exchange_n(&instance->key, &occupant, key, false, __ATOMIC_RELAXED,
                                         __ATOMIC_RELAXED) &&
            occupant != key)
            return NULL;
        store_relaxed(instance->scan_until_ns, 0);
        if (!blame_has_waiters(instance))
            blame_charge(instance, now_ns, 0);
    }
    describe(instance, key, kind, use, is_new, now_ns);
    return instance;
}

void instance_forget(wait_key key)
{
    struct instance *instance = instance_find(key);
    if (instance) {
        instance_record_wake_up(instance);
        store_relaxed(instance->class, 0);
    }
}

void instances_visit_classes(void (*visit)(uint16_t class))
{
    struct instances *instances = instances_room.start;
    for (int set = 0; set < 1 << INSTANCE_SET_BITS; set++)
        for (int way = 0; way < INSTANCE_WAYS; way++)
            visit(load_relaxed(instances->sets[set][way].class));
}
