/* Holds measured overhead to the target by moving the multipliers. */
#include "sampler/numbers.h"

#include <lockprof/sampler.h>

/* Steering aims low, to leave room in the target for its own noise and for the fast path. */
#define AIM 0.7

/* A burst may spend this many periods' budgets of one core before it is cut short. */
#define BURST_PERIODS 2

/* Below this, a stream's gap can outlast a period, and overspending may only be that delay. */
#define PROMPT_STREAMS_MULTIPLIER 0.1

#define LEAST_RATE_SCALE 0.01
#define OVERHEAD_SMOOTHING 0.25

/* multiplier * allowed / spent when damping is 1; a share of that step otherwise. */
static double steered(double multiplier, double spent_ns, double allowed_ns, double damping)
{
    const double least_divisor = 0.25;
    return multiplier / at_least(1 + damping * (spent_ns / allowed_ns - 1), least_divisor);
}

/*
 * Where quiet locks are captured whole, a multiplier has no effect over several powers of ten.
 * Overspending that outlasts the steps that should have ended it shows that, and is cut faster.
 */
static double steered_hybrid(const struct lockprof_sampler_options *options, double multiplier,
                             double spent_ns, double allowed_ns, uint32_t *overspent_steps)
{
    double next = steered(multiplier, spent_ns, allowed_ns, options->damping);
    *overspent_steps = spent_ns * AIM > allowed_ns ? *overspent_steps + 1 : 0;
    if (*overspent_steps * options->damping >= 2)
        next = at_most(next, multiplier / 2);
    return clamp(next, options->min_multiplier, options->max_multiplier);
}

static void steer_hybrid(struct lockprof_sampler *sampler, const struct lockprof_usage *usage,
                         double budget_ns)
{
    const struct lockprof_sampler_options *options = &sampler->options;
    double share_ns = budget_ns * options->uncontended_share_pct / 100;
    double contended_ns = at_least(budget_ns - at_most(usage->uncontended_ns, share_ns), 1);
    double multiplier = steered_hybrid(options, sampler->multiplier, usage->contended_ns,
                                       contended_ns, &sampler->overspent_steps[0]);
    store_shared(sampler->multiplier, multiplier);

    /* Uncontended events get more than their share only when contended ones cannot use it. */
    if (multiplier >= options->max_multiplier)
        share_ns = at_least(budget_ns - usage->contended_ns, share_ns);
    if (sampler->uncontended_multiplier < PROMPT_STREAMS_MULTIPLIER)
        sampler->overspent_steps[1] = 0;
    /* The least rate is steered apart: a cut of the multiplier would only blind the others. */
    store_shared(sampler->least_rate_scale,
                 clamp(steered(sampler->least_rate_scale, usage->least_rate_ns, budget_ns / 2,
                               options->damping),
                       LEAST_RATE_SCALE, 1));
    double steered_ns = usage->uncontended_ns - at_least(usage->least_rate_ns - share_ns / 2, 0);
    store_shared(sampler->uncontended_multiplier,
                 steered_hybrid(options, sampler->uncontended_multiplier, steered_ns, share_ns,
                                &sampler->overspent_steps[1]));
    if (usage->uncontended_ns > share_ns)
        store_shared(sampler->has_overspent, 1);
}

void lockprof_sampler_steer(struct lockprof_sampler *sampler, const struct lockprof_usage *usage)
{
    const struct lockprof_sampler_options *options = &sampler->options;
    double divisor_ns = at_least(usage->cpu_ns, usage->elapsed_ns * options->cpu_floor_pct / 100);
    double spent_ns = usage->contended_ns + usage->uncontended_ns;
    if (!(divisor_ns > 0 && usage->contended_ns >= 0 && usage->uncontended_ns >= 0))
        return;
    sampler->overhead_pct +=
        OVERHEAD_SMOOTHING * (100 * spent_ns / divisor_ns - sampler->overhead_pct);

    double budget_ns = divisor_ns * options->target_pct / 100 * AIM;
    if (options->policy == LOCKPROF_POLICY_HYBRID)
        steer_hybrid(sampler, usage, budget_ns);
    else if (options->policy == LOCKPROF_POLICY_OVERHEAD)
        store_shared(sampler->multiplier,
                     clamp(steered(sampler->multiplier, spent_ns, budget_ns, options->damping),
                           options->min_rate_pct, options->max_rate_pct));
}

bool lockprof_sampler_steer_due(const struct lockprof_sampler *sampler, double elapsed_ns,
                                double spent_ns)
{
    const struct lockprof_sampler_options *options = &sampler->options;
    if (elapsed_ns >= options->steer_period_ns)
        return true;
    bool is_steered =
        options->policy == LOCKPROF_POLICY_HYBRID || options->policy == LOCKPROF_POLICY_OVERHEAD;
    return is_steered &&
           spent_ns >= BURST_PERIODS * options->steer_period_ns * options->target_pct / 100;
}
