#include "lockprof/agent/series.h"

#include "lockprof/base/clock.h"
#include "lockprof/profile/order.h"

#include <math.h>

/* For this long a lock loses its series only to an incident: one that waits much more, and long. */
#define TENURE_NS (600 * SECOND_NS)
#define INCIDENT_FACTOR 2
#define INCIDENT_LEAST_NS 10e6
#define MOST_INCIDENTS_PER_ROUND 16
#define RECENT_HALF_LIFE_NS (60 * SECOND_NS)
#define SERVICE_EXPIRY_NS (3600 * SECOND_NS)

/* The delta of one round for a lock that has no series yet. */
struct candidate {
    struct service_series *service;
    char *name;
    enum wait_group group;
    struct lock_figures figures;
};

static void free_lock(void *pointer)
{
    g_free(((struct lock_series *)pointer)->name);
    g_free(pointer);
}

static void free_service(void *pointer)
{
    struct service_series *service = pointer;
    g_ptr_array_unref(service->locks);
    g_free(service->name);
    g_free(service);
}

struct series *series_new(void)
{
    struct series *series = g_new0(struct series, 1);
    series->services = g_ptr_array_new_with_free_func(free_service);
    return series;
}

struct series *series_copy(const struct series *series)
{
    struct series *copy = series_new();
    copy->updated_ns = series->updated_ns;
    for (guint i = 0; i < series->services->len; i++) {
        const struct service_series *original = service_series_at(series, i);
        struct service_series *service = g_memdup2(original, sizeof *original);
        service->name = g_strdup(original->name);
        service->locks = g_ptr_array_new_with_free_func(free_lock);
        for (guint k = 0; k < original->locks->len; k++) {
            struct lock_series *lock = g_memdup2(lock_series_at(original, k), sizeof *lock);
            lock->name = g_strdup(lock->name);
            g_ptr_array_add(service->locks, lock);
        }
        g_ptr_array_add(copy->services, service);
    }
    return copy;
}

void series_free(struct series *series)
{
    g_ptr_array_unref(series->services);
    g_free(series);
}

static bool is_other(const char *name)
{
    return strcmp(name, NAME_OTHER) == 0;
}

static void begin_round(struct series *series, int64_t now_ns)
{
    double decay = exp2((double)(series->updated_ns - now_ns) / RECENT_HALF_LIFE_NS);
    series->updated_ns = now_ns;
    for (guint i = series->services->len; i-- > 0;) {
        struct service_series *service = service_series_at(series, i);
        service->processes = service->last_overhead_ns = service->last_budget_ns = 0;
        for (guint k = 0; k < service->locks->len; k++) {
            struct lock_figures *lock = &lock_series_at(service, k)->figures;
            lock->waits_in_progress = lock->longest_in_progress_ns = 0;
            lock->recent_wait_ns *= decay;
        }
        if (now_ns - service->seen_ns > SERVICE_EXPIRY_NS)
            g_ptr_array_remove_index(series->services, i);
    }
}

static struct service_series *find_service(struct series *series, const char *name)
{
    guint named = 0;
    struct service_series *other = NULL;
    for (guint i = 0; i < series->services->len; i++) {
        struct service_series *service = service_series_at(series, i);
        if (strcmp(service->name, name) == 0)
            return service;
        if (is_other(service->name))
            other = service;
        else
            named++;
    }
    bool is_full = named >= SERIES_MAX_SERVICES;
    if (is_full && other)
        return other;
    struct service_series *service = g_new0(struct service_series, 1);
    service->name = g_strdup(is_full ? NAME_OTHER : name);
    service->admitted_ns = series->updated_ns;
    service->locks = g_ptr_array_new_with_free_func(free_lock);
    g_ptr_array_add(series->services, service);
    return service;
}

static struct service_series *add_service(struct series *series, const struct delta *delta)
{
    const struct profile_cost *cost = &delta->profile->cost;
    struct service_series *service = find_service(series, delta->service);
    service->seen_ns = series->updated_ns;
    service->processes += delta->processes;
    add_to(&service->samples, cost->samples);
    add_to(&service->overhead_ns, cost->overhead_ns);
    add_to(&service->budget_ns, cost->budget_ns);
    add_to(&service->last_overhead_ns, cost->overhead_ns);
    add_to(&service->last_budget_ns, cost->budget_ns);
    return service;
}

static struct lock_series *find_lock(const struct service_series *service, const char *name,
                                     enum wait_group group)
{
    for (guint i = 0; i < service->locks->len; i++) {
        struct lock_series *lock = lock_series_at(service, i);
        if (lock->group == group && strcmp(lock->name, name) == 0)
            return lock;
    }
    return NULL;
}

/* A stalled lock has no wakers to be judged by, and must not drop out just then. */
static enum wait_group group_of(const struct candidate *candidate, const struct profile_lock *lock)
{
    bool is_stalled = candidate->figures.waits_in_progress > 0 && candidate->figures.wait_ns == 0;
    return is_stalled && lock->group == GROUP_OTHER && !is_other(candidate->name) &&
                   find_lock(candidate->service, candidate->name, GROUP_LOCK)
               ? GROUP_LOCK
               : lock->group;
}

/* Those that have a series get their figures at once, before any is weighed against a newcomer. */
static void add_or_propose(GArray *candidates, struct service_series *service,
                           const struct profile *profile)
{
    g_autofree struct lock_figures *figures = lock_figures_of(profile);
    for (guint i = 0; i < profile->locks->len; i++) {
        const struct profile_lock *lock = profile_lock_at(profile, i);
        glong length = MIN(g_utf8_strlen(lock->name, -1), SERIES_MAX_NAME_CHARS);
        g_autofree char *name = g_utf8_substring(lock->name, 0, length);
        struct candidate candidate = {.service = service, .name = name, .figures = figures[i]};
        candidate.group = group_of(&candidate, lock);
        struct lock_series *known = find_lock(service, name, candidate.group);
        if (known) {
            lock_figures_add(&known->figures, &figures[i]);
        } else if (candidate.group == GROUP_LOCK ||
                   (candidate.group == GROUP_OTHER && figures[i].wait_ns > 0)) {
            candidate.name = g_steal_pointer(&name);
            g_array_append_val(candidates, candidate);
        }
    }
}

/* Locks that nobody waits for get half of the room at most. One that waits may oust a quiet one. */
static bool make_room(struct series *series, const struct candidate *candidate, unsigned *incidents)
{
    double wait_ns = candidate->figures.recent_wait_ns, least_ns = wait_ns;
    bool is_incident = wait_ns >= INCIDENT_LEAST_NS && *incidents < MOST_INCIDENTS_PER_ROUND;
    guint named = 0,
          room = candidate->group == GROUP_LOCK ? SERIES_MAX_LOCKS : SERIES_MAX_OTHER_WAITS;
    struct service_series *home = NULL;
    struct lock_series *quietest = NULL;
    for (guint i = 0; i < series->services->len; i++) {
        struct service_series *service = service_series_at(series, i);
        for (guint k = 0; k < service->locks->len; k++) {
            struct lock_series *lock = lock_series_at(service, k);
            if (lock->group != candidate->group || is_other(lock->name))
                continue;
            named++;
            double own_ns = lock->figures.recent_wait_ns;
            if (own_ns < least_ns && (series->updated_ns - lock->admitted_ns >= TENURE_NS ||
                                      (is_incident && INCIDENT_FACTOR * own_ns < wait_ns))) {
                least_ns = own_ns;
                quietest = lock;
                home = service;
            }
        }
    }
    if (named < (wait_ns > 0 ? room : room / 2))
        return true;
    *incidents += quietest && series->updated_ns - quietest->admitted_ns < TENURE_NS;
    return quietest && g_ptr_array_remove(home->locks, quietest);
}

static void admit(struct series *series, const struct candidate *candidate, unsigned *incidents)
{
    const char *name = candidate->name;
    struct lock_series *lock = find_lock(candidate->service, name, candidate->group);
    if (!lock && !is_other(name) && !make_room(series, candidate, incidents))
        lock = find_lock(candidate->service, name = NAME_OTHER, candidate->group);
    if (!lock) {
        lock = g_new(struct lock_series, 1);
        *lock = (struct lock_series){g_strdup(name), candidate->group, series->updated_ns, {0}};
        g_ptr_array_add(candidate->service->locks, lock);
    }
    lock_figures_add(&lock->figures, &candidate->figures);
}

static int most_waited_first(const void *left, const void *right)
{
    double a = ((const struct candidate *)left)->figures.recent_wait_ns;
    double b = ((const struct candidate *)right)->figures.recent_wait_ns;
    return ORDER_OF(b, a);
}

void series_add(struct series *series, const GPtrArray *deltas, int64_t now_ns)
{
    begin_round(series, now_ns);
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    for (guint i = 0; i < deltas->len; i++)
        add_or_propose(candidates, add_service(series, delta_at(deltas, i)),
                       delta_at(deltas, i)->profile);
    g_array_sort(candidates, most_waited_first);
    unsigned incidents = 0;
    for (guint i = 0; i < candidates->len; i++) {
        const struct candidate *candidate = &g_array_index(candidates, struct candidate, i);
        admit(series, candidate, &incidents);
        g_free(candidate->name);
    }
}
