#include "lockprof/analysis/cpu_use.h"

#include "lockprof/profile/observation.h"

#include <math.h>

struct cpu_use cpu_use_of(const struct profile *profile)
{
    const struct observer_totals *totals = &profile->observation->totals;
    double observed_ns = (double)totals->observed_ns, running_ns = 0;
    if (observed_ns <= 0 || totals->capacity_ns <= 0)
        return (struct cpu_use){0};
    for (guint i = 0; i < profile->observation->times->len; i++)
        if (state_time_at(profile, i)->key.state == STATE_RUNNING)
            running_ns += (double)state_time_at(profile, i)->time_ns.value;
    struct cpu_use use = {(double)totals->capacity_ns / observed_ns,
                          .own = running_ns / observed_span_ns(profile)};
    use.free = fmax(use.allowed - use.own, 0);
    use.growth = fmax(use.allowed / use.own, 1);
    if (totals->machine_ns <= 0)
        return use;
    double unused_ns =
        fmin((double)totals->unused_ns + (double)totals->cost_ns, (double)totals->machine_ns);
    use.free = fmin(use.free, unused_ns / observed_ns);
    use.growth =
        fmin(use.growth, (double)totals->machine_ns / ((double)totals->machine_ns - unused_ns));
    return use;
}
