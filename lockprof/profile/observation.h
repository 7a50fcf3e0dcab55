/* Adds to a profile's observation, and reads it. */
#ifndef LOCKPROF_PROFILE_OBSERVATION_H
#define LOCKPROF_PROFILE_OBSERVATION_H

#include "lockprof/profile/observation_tables.h"
#include "lockprof/profile/profile.h"

#define SAMPLER_OBSERVER "observer" /* the sampler of a profile that has no other source */

bool profile_is_only_observed(const struct profile *profile);

/* The wall time that was observed: processes that ran side by side count once. */
double observed_span_ns(const struct profile *profile);

void profile_add_state_time(struct profile *profile, struct state_key key, struct estimate time_ns);
void profile_add_cause(struct profile *profile, const struct cause_key *key,
                       struct estimate wait_ns);
void profile_add_observer_totals(struct profile *profile, struct observer_totals totals);

/* "running", "runnable", "sleeping", "io", "waiting", "idle" or "unexplained". */
const char *thread_state_name(enum thread_state state);

#define state_time_at(profile, i) \
    (&g_array_index((profile)->observation->times, struct state_time, i))
#define profile_cause_at(profile, i) \
    (&g_array_index((profile)->observation->causes, struct profile_cause, i))

#endif
