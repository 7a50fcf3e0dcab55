#include "lockprof/agent/totals.h"

#include "lockprof/agent/deltas.h"
#include "lockprof/base/scratch.h"
#include "lockprof/fleet/batch.h"
#include "lockprof/profile/merge.h"
#include "lockprof/profile/observation.h"

enum {
    MOST_SERVICES = 256 /* the rest count under NAME_OTHER */
};

struct totals {
    struct process_table *processes;
    const struct overrules *overrules;
    GHashTable *services;
    GPtrArray *unjudged; /* deltas since the last pull */
    GPtrArray *sums;     /* deltas since the start */
    uint64_t lost_processes;
};

static void hear(void *context, const char *service, struct profile *delta, bool alive)
{
    struct totals *totals = context;
    if (g_hash_table_size(totals->services) < MOST_SERVICES)
        g_hash_table_add(totals->services, g_strdup(service));
    if (!g_hash_table_contains(totals->services, service))
        service = NAME_OTHER;
    /* Short processes would each bring rows of their own. */
    for (guint i = 0; !alive && i < delta->threads->len; i++)
        profile_thread_at(delta, i)->tid = 0;
    profile_merge(deltas_find(totals->unjudged, service, 0)->profile, delta);
}

struct totals *totals_new(const struct process_table_options *options,
                          const struct overrules *overrules)
{
    struct totals *totals = g_new0(struct totals, 1);
    struct process_table_options own = *options;
    own.hear = hear;
    own.context = totals;
    own.is_quiet = true;
    totals->processes = process_table_new(&own, NULL);
    totals->overrules = overrules;
    totals->services = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    totals->unjudged = deltas_new();
    totals->sums = deltas_new();
    return totals;
}

void totals_free(struct totals *totals)
{
    if (!totals)
        return;
    process_table_free(totals->processes);
    g_hash_table_unref(totals->services);
    g_ptr_array_unref(totals->unjudged);
    g_ptr_array_unref(totals->sums);
    g_free(totals);
}

void totals_discover(struct totals *totals)
{
    process_table_discover(totals->processes);
    deltas_bound(totals->unjudged);
}

/* What a class did while it was no lock must not turn into contention with it. */
static void forget_sleep(struct profile *sum, uint32_t index)
{
    struct profile_lock *lock = profile_lock_at(sum, index);
    g_clear_pointer(&lock->wait.weights, g_free);
    lock->wait.longest_ns = lock->measured_blame_ns = 0;
    for (guint i = 0; i < sum->rows->len; i++) {
        struct profile_row *row = profile_row_at(sum, i);
        if (row->key.lock == index)
            memset(row->metrics, 0, sizeof row->metrics);
    }
}

static bool is_wanted(const struct row_key *key, const void *wanted_locks)
{
    return key->lock == NO_LOCK || ((const bool *)wanted_locks)[key->lock];
}

/* A class that has once been a lock stays one, and grows only while it is judged to be one. */
static void add_judged(struct profile *sum, struct profile *delta)
{
    g_autofree bool *wanted = scratch_new(bool, delta->locks->len);
    g_autofree bool *has_rows = scratch_new(bool, delta->locks->len);
    for (guint i = 0; i < delta->rows->len; i++)
        has_rows[profile_row_at(delta, i)->key.lock] = true;
    for (guint i = 0; i < delta->locks->len; i++) {
        struct profile_lock *lock = profile_lock_at(delta, i);
        wanted[i] = true;
        if (!lock_kind_may_be_idle(lock->kind) && lock->group_is_fixed)
            continue;
        uint32_t known = profile_intern_lock(sum, lock->name, lock->kind);
        if (profile_is_lock(sum, known)) {
            /* With waits in progress alone, a stalled lock has no wakers to be judged by. */
            wanted[i] = lock->group == GROUP_LOCK || (lock->group == GROUP_OTHER && !has_rows[i]);
            continue;
        }
        if (lock->group == GROUP_LOCK)
            forget_sleep(sum, known);
        /* Between the two other groups no figure moves. */
        profile_lock_at(sum, known)->group_is_fixed = false;
        lock->group_is_fixed = true;
    }
    profile_merge_some(sum, delta, is_wanted, wanted);
}

void totals_read(struct totals *totals, const char *service, struct profile *into)
{
    deltas_forget_present(totals->sums);
    deltas_bound(totals->sums); /* first, so that what is new is named in this pull at least */
    process_table_read_all(totals->processes);
    deltas_judge(totals->unjudged, totals->overrules);
    for (guint i = 0; i < totals->unjudged->len; i++) {
        const struct delta *delta = delta_at(totals->unjudged, i);
        add_judged(deltas_find(totals->sums, delta->service, 0)->profile, delta->profile);
    }
    g_ptr_array_set_size(totals->unjudged, 0);

    for (guint i = 0; i < totals->sums->len; i++)
        if (!service || strcmp(delta_at(totals->sums, i)->service, service) == 0)
            add_judged(into, delta_at(totals->sums, i)->profile);
    totals->lost_processes += process_table_take_lost(totals->processes);
    note_lost_processes(into, (int64_t)totals->lost_processes);
}
