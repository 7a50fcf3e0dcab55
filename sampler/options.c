#include "sampler/numbers.h"

#include <lockprof/sampler.h>

#include <errno.h>
#include <string.h>

static const struct lockprof_sampler_options defaults = {
    .size = sizeof defaults,
    .policy = LOCKPROF_POLICY_HYBRID,
    .target_pct = 1,
    .base_rate_pct = 1,
    .min_rate_pct = 0.1,
    .max_rate_pct = 10,
    .threshold_ns = 1e6,
    .alpha = 0.1,
    .decay = 0.9,
    .decay_operations = 1000,
    .warmup_events = 10,
    .warm_factor = 10,
    .hot_priority = 10,
    .warm_priority = 3,
    .cold_priority = 0.5,
    .min_multiplier = 0.0001,
    .max_multiplier = 200,
    .uncontended_share_pct = 20,
    .steer_period_ns = 50e6,
    .damping = 0.5,
    .cpu_floor_pct = 50,
};

void lockprof_sampler_default_options(struct lockprof_sampler_options *options, size_t size)
{
    memset(options, 0, size);
    memcpy(options, &defaults, size < sizeof defaults ? size : sizeof defaults);
    options->size = (uint32_t)size;
}

const char *lockprof_policy_name(uint32_t policy)
{
    static const char names[LOCKPROF_POLICY_COUNT][12] = {"hybrid", "fixed", "contention",
                                                          "overhead", "all"};
    return policy < LOCKPROF_POLICY_COUNT ? names[policy] : NULL;
}

static bool options_valid(const struct lockprof_sampler_options *o)
{
    const double tiny = 1e-6, huge = 1e15;
    return o->policy < LOCKPROF_POLICY_COUNT && within(o->target_pct, tiny, 100) &&
           within(o->base_rate_pct, tiny, 100) && within(o->min_rate_pct, tiny, o->max_rate_pct) &&
           o->max_rate_pct <= 100 && within(o->threshold_ns, 1, huge) &&
           within(o->alpha, tiny, 1) && within(o->decay, 0, 1) &&
           within(o->decay_operations, 1, huge) && within(o->warmup_events, 0, 1e9) &&
           within(o->warm_factor, tiny, huge) && within(o->hot_priority, tiny, huge) &&
           within(o->warm_priority, tiny, huge) && within(o->cold_priority, tiny, huge) &&
           within(o->min_multiplier, tiny, o->max_multiplier) && o->max_multiplier <= huge &&
           within(o->uncontended_share_pct, tiny, 100) && within(o->steer_period_ns, 1, huge) &&
           within(o->damping, tiny, 1) && within(o->cpu_floor_pct, tiny, huge);
}

int lockprof_sampler_configure(struct lockprof_sampler *sampler,
                               const struct lockprof_sampler_options *options)
{
    struct lockprof_sampler_options full = defaults;
    if (options->size < offsetof(struct lockprof_sampler_options, target_pct))
        return -EINVAL;
    memcpy(&full, options, options->size < sizeof full ? options->size : sizeof full);
    full.size = sizeof full;
    if (!options_valid(&full))
        return -EINVAL;

    bool restart = sampler->options.size == 0 || sampler->options.policy != full.policy;
    sampler->options = full;
    if (restart) {
        sampler->multiplier = full.policy == LOCKPROF_POLICY_OVERHEAD
                                  ? clamp(full.base_rate_pct, full.min_rate_pct, full.max_rate_pct)
                                  : full.max_multiplier;
        sampler->uncontended_multiplier = full.max_multiplier;
        sampler->least_rate_scale = 1;
        sampler->has_overspent = 0;
    }
    return 0;
}
