#include "lockprof/profile/observation.h"

bool profile_is_only_observed(const struct profile *profile)
{
    return strcmp(profile->sampler, SAMPLER_OBSERVER) == 0;
}

double observed_span_ns(const struct profile *profile)
{
    int64_t observed_ns = profile->observation->totals.observed_ns;
    return (double)MIN(observed_ns, profile_duration_ns(profile) ?: observed_ns);
}

void profile_add_state_time(struct profile *profile, struct state_key key, struct estimate time_ns)
{
    struct observation *observation = profile->observation;
    struct state_time *sum =
        index_entry(&observation->time_index, observation->times, &key, sizeof key);
    estimate_add(&sum->time_ns, time_ns);
}

void profile_add_cause(struct profile *profile, const struct cause_key *key,
                       struct estimate wait_ns)
{
    struct observation *observation = profile->observation;
    struct cause_key own = *key;
    own.call = profile_intern_string(profile, key->call);
    own.file = profile_intern_string(profile, key->file);
    struct profile_cause *sum =
        index_entry(&observation->cause_index, observation->causes, &own, sizeof own);
    estimate_add(&sum->wait_ns, wait_ns);
}

void profile_add_observer_totals(struct profile *profile, struct observer_totals totals)
{
    struct observer_totals *sum = &profile->observation->totals;
    add_to(&sum->observed_ns, totals.observed_ns);
    add_to(&sum->capacity_ns, totals.capacity_ns);
    add_to(&sum->moments, totals.moments);
    add_to(&sum->cost_ns, totals.cost_ns);
    add_to(&sum->machine_ns, totals.machine_ns);
    add_to(&sum->unused_ns, totals.unused_ns);
}

const char *thread_state_name(enum thread_state state)
{
    static const char *const names[THREAD_STATE_COUNT] = {
        [STATE_UNEXPLAINED] = "unexplained",
        [STATE_RUNNING] = "running",
        [STATE_RUNNABLE] = "runnable",
        [STATE_SLEEPING] = "sleeping",
        [STATE_IO] = "io",
        [STATE_WAITING] = "waiting",
        [STATE_IDLE] = "idle",
        [STATE_FAULTING] = "page_faults",
        [STATE_THROTTLED] = "throttled",
    };
    return names[state];
}
