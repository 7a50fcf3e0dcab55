/* Gives each lock its record in the segment: its own if it is global, else its class's. */
#ifndef SHIM_IDENTITY_CLASSES_H
#define SHIM_IDENTITY_CLASSES_H

#include "shim/base/wait_key.h"
#include "shim/identity/class_map.h"
#include "shim/segment/tables.h"
#include "shim/sharing/places.h"

/* The private half of a lock's record: indexes that must not be read back from the segment. */
struct class
{
    uint16_t wait_histogram;
    uint16_t hold_histogram;
    uint16_t series;
    uint8_t kind;
    uint8_t origin;
    uint8_t contended_instances; /* counted up to its largest value */
    uint64_t slow_wait_ns;       /* a longer wait is among its slowest */
    uint64_t stalls_paid_ns;     /* until when the stalls that it has logged use up its rate */
};

struct classes {
    struct class classes[SEGMENT_LOCKS];
};

extern hidden struct room classes_room;

static inline struct class *class_at(uint16_t index)
{
    return &((struct classes *)classes_room.start)->classes[index % SEGMENT_LOCKS];
}

/*
 * Each new lock's first waits are captured whatever the budget. Where many locks and their rows are
 * evicted and come back, that never ends. Call it in own work.
 */
static inline bool classes_overwhelm_the_budget(void)
{
    const struct lockprof_sampler *sampler = &shim.sampler;
    return unlikely(index_epoch() > 0) && table_extent(TABLE_LOCKS) > SEGMENT_LOCKS / 8 &&
           sampler->options.policy == LOCKPROF_POLICY_HYBRID && load_relaxed(process->is_overspent);
}

/* Writes the [other] records. */
void classes_open(void);

enum lock_use {
    USE_SAMPLED,
    USE_MAY_BE_CONTENDED, /* such as a condition's mutex */
    USE_CONTENDED,        /* only this lets the shim mark it */
};

/* The class of a queue, or of a lock that the caller is about to take, or holds. It may walk the
 * stack. */
struct known_class class_of(wait_key key, enum lock_kind kind, enum lock_use use);

/* A lock that the kernel keeps has no address. This describes it while it may be given a class. */
extern hidden __thread const struct shared_place *lent_place
    __attribute__((tls_model("initial-exec")));

static inline const struct shared_place *place_in_kernel(enum lock_kind kind)
{
    return kind == LOCK_FILE || kind == LOCK_SYSV ? lent_place : NULL;
}

void class_assign_name(const void *lock, const char *name);

#endif
