#include "lockprof/collect/holders.h"
#include "lockprof/collect/lock_owner.h"

/* What the host's threads have seen of one lock (shim/recording/sightings.h). */
struct seen {
    uint64_t instance;
    uint64_t at_ns;
    int32_t tid;
    int32_t reader_tid; /* one that holds it for reading, and has itself waited longest */
    uint64_t reader_since_ns;
};

struct holders {
    const struct segment_copy *copy;
    int32_t pid;
    GHashTable *locks; /* struct seen, by its instance */
};

static struct seen *seen_of(struct holders *holders, uint64_t instance)
{
    struct seen *seen = g_hash_table_lookup(holders->locks, &instance);
    if (!seen) {
        seen = g_new0(struct seen, 1);
        seen->instance = instance;
        g_hash_table_add(holders->locks, seen);
    }
    return seen;
}

static void keep_newest(struct seen *seen, uint64_t at_ns, int32_t tid)
{
    if (at_ns > seen->at_ns || (at_ns == seen->at_ns && !tid))
        seen->at_ns = at_ns, seen->tid = tid;
}

static void add_sighting(struct holders *holders, const struct segment_waiter *waiter,
                         struct segment_sighting sighting)
{
    enum sighting_kind kind = sighting.at_ns % SIGHTING_KINDS;
    struct seen *seen = seen_of(holders, sighting.instance);
    if (kind != SIGHTING_READING) {
        keep_newest(seen, sighting.at_ns, kind == SIGHTING_TAKEN ? waiter->tid : 0);
    } else if (waiter->since_ns &&
               (!seen->reader_tid || waiter->since_ns < seen->reader_since_ns)) {
        seen->reader_tid = waiter->tid;
        seen->reader_since_ns = waiter->since_ns;
    }
}

struct holders *holders_new(const struct segment_copy *copy, int32_t pid)
{
    struct holders *holders = g_new(struct holders, 1);
    *holders = (struct holders){copy, pid,
                                g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
    for (uint32_t i = 0; i < copy->header.counts[TABLE_WAITERS]; i++) {
        const struct segment_waiter *waiter = &copy->waiters[i];
        /* The shim of version 1 looked only when the wait began. */
        if (waiter->since_ns)
            keep_newest(seen_of(holders, waiter->instance),
                        waiter->owner_seen_ns ?: waiter->since_ns, waiter->owner_tid);
        for (int j = 0; j < WAITER_SIGHTINGS; j++)
            if (waiter->sightings[j].instance)
                add_sighting(holders, waiter, waiter->sightings[j]);
    }
    return holders;
}

void holders_free(struct holders *holders)
{
    g_hash_table_unref(holders->locks);
    g_free(holders);
}

int32_t holders_find(const struct holders *holders, const struct segment_waiter *waiter)
{
    const struct segment_lock *lock = &holders->copy->locks[waiter->lock];
    const struct seen *seen = g_hash_table_lookup(holders->locks, &waiter->instance);
    if (lock->kind != LOCK_MUTEX && lock->kind != LOCK_RWLOCK)
        return 0;
    int32_t tid = lock_owner_read(holders->pid, waiter->instance, lock->kind);
    /* What other processes did with a shared lock left no sighting here. */
    if (tid == OWNER_UNKNOWN)
        tid = lock->is_shared ? 0 : seen->tid;
    /* It has just got the lock, unless it saw itself hold it when it began to wait. */
    if (tid == waiter->tid && waiter->owner_tid != tid)
        return 0;
    return tid > 0 ? tid : seen->reader_tid;
}

segment_address holders_find_site(const struct holders *holders, int32_t tid, uint64_t instance)
{
    for (uint32_t i = 0; tid && i < holders->copy->header.counts[TABLE_WAITERS]; i++) {
        const struct segment_waiter *waiter = &holders->copy->waiters[i];
        if (waiter->tid != tid || !waiter->since_ns || waiter->held_ns < waiter->since_ns)
            continue;
        for (uint64_t j = 0; j < MIN(waiter->held_count, WAITER_HOLDS); j++)
            if (waiter->held[j].instance == instance)
                return waiter->held[j].site;
    }
    return 0;
}
