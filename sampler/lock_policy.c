/*
 * The probabilities of contended events. Each is settled without looking at the event's own draw,
 * so steering adds no bias; a cap on the number of samples would. Long waits hold most of the
 * waiting, so luck in picking them would be the main error. They take turns instead: each adds its
 * probability to a counter, and is captured when that passes a whole number.
 */
#include "sampler/numbers.h"

#include <lockprof/sampler.h>

_Static_assert(sizeof(struct lockprof_lock_state) <= 40, "the state of a lock is promised small");

/* At multiplier 1, a lock has one wait tracked in this much time. */
#define TRACKING_INTERVAL_NS 40e3

/*
 * Hybrid raises the rate of a lock that is contended less often than this, in proportion. Tracking
 * is paced by the clock, and would otherwise leave no budget for captures.
 */
#define BUSY_GAP_NS 1e3

/* Longer than any kernel tick, so a coarse clock can tell that a lock has gone quiet. */
#define QUIET_NS 12000000

/* A wait raises its own probability only if a stack capture is negligible beside it. */
#define LONG_WAIT_THRESHOLDS 0.05
#define CERTAIN_WAIT_THRESHOLDS 50

/* At multiplier 1, a wait of this share of the threshold is certain to be captured. */
#define SIZE_SCALE_THRESHOLDS 0.25

/* No one sample stands for more than this share of a lock's long waits so far. */
#define LARGEST_SAMPLE_SHARE 0.03

/* Keeps a decaying average out of the denormal range, where arithmetic is slow. */
#define LEAST_MEAN_NS 1e-3

static double by_heat(const struct lockprof_sampler_options *options,
                      const struct lockprof_lock_state *lock, double hot, double warm, double cold)
{
    double mean_wait_ns = load_shared(lock->mean_wait_ns);
    if (mean_wait_ns > options->threshold_ns)
        return hot;
    return mean_wait_ns > options->threshold_ns * 0.1 ? warm : cold;
}

static double rate_pct(const struct lockprof_sampler *sampler,
                       const struct lockprof_lock_state *lock, double gap_ns)
{
    const struct lockprof_sampler_options *options = &sampler->options;
    uint32_t policy = options->policy;
    if (policy == LOCKPROF_POLICY_ALL)
        return 100;
    if (policy == LOCKPROF_POLICY_OVERHEAD)
        return load_shared(sampler->multiplier);
    if (policy == LOCKPROF_POLICY_FIXED || !lock)
        return options->base_rate_pct;
    if (load_shared(lock->events) < options->warmup_events)
        return 100;
    if (policy == LOCKPROF_POLICY_CONTENTION)
        return by_heat(options, lock, 100, options->base_rate_pct * options->warm_factor,
                       options->base_rate_pct);
    double priority = by_heat(options, lock, options->hot_priority, options->warm_priority,
                              options->cold_priority);
    return priority * load_shared(sampler->multiplier) * at_least(gap_ns * (1 / BUSY_GAP_NS), 1);
}

double lockprof_sampler_rate(const struct lockprof_sampler *sampler,
                             const struct lockprof_lock_state *lock)
{
    return at_most(rate_pct(sampler, lock, lock ? load_shared(lock->mean_gap_ns) : 0) * 0.01, 1);
}

/* The expected time between this lock's contended events. */
static double expected_gap_ns(const struct lockprof_sampler *sampler,
                              const struct lockprof_lock_state *lock, uint64_t now_ns)
{
    int64_t silence_ns = (int64_t)(now_ns - load_shared(lock->last_seen_ns));
    double gap_ns = load_shared(lock->mean_gap_ns);
    /* Only tracked events are seen, so a busy lock too is silent for a tracking interval or so. */
    bool is_quiet = (double)(silence_ns - QUIET_NS) * load_shared(sampler->multiplier) >
                    4 * TRACKING_INTERVAL_NS;
    return is_quiet ? at_least(gap_ns, (double)silence_ns) : gap_ns;
}

void lockprof_sampler_plan(const struct lockprof_sampler *sampler,
                           const struct lockprof_lock_state *lock, uint64_t now_ns,
                           struct lockprof_random *random, struct lockprof_plan *plan)
{
    double gap_ns = lock ? expected_gap_ns(sampler, lock, now_ns) : 0;
    double rate = at_most(rate_pct(sampler, lock, gap_ns) * 0.01, 1);
    *plan = (struct lockprof_plan){lockprof_random_uniform(random), rate, rate};
    if (sampler->options.policy != LOCKPROF_POLICY_HYBRID || !lock)
        return;
    double allowance_ns = gap_ns * load_shared(sampler->multiplier);
    plan->track_probability = clamp(allowance_ns * (1 / TRACKING_INTERVAL_NS), rate, 1);
}

static double probability_by_size(const struct lockprof_sampler *sampler, double size_ns)
{
    double thresholds = size_ns / sampler->options.threshold_ns;
    if (thresholds >= CERTAIN_WAIT_THRESHOLDS)
        return 1;
    return thresholds * (1 / SIZE_SCALE_THRESHOLDS) * load_shared(sampler->multiplier);
}

double lockprof_sampler_long_wait_ns(const struct lockprof_sampler *sampler)
{
    const struct lockprof_sampler_options *options = &sampler->options;
    bool is_hybrid = options->policy == LOCKPROF_POLICY_HYBRID;
    return is_hybrid ? options->threshold_ns * LONG_WAIT_THRESHOLDS : 0;
}

static bool is_long(const struct lockprof_sampler *sampler, double wait_ns)
{
    double long_wait_ns = lockprof_sampler_long_wait_ns(sampler);
    return long_wait_ns > 0 && wait_ns >= long_wait_ns;
}

double lockprof_sampler_weigh(const struct lockprof_sampler *sampler,
                              const struct lockprof_plan *plan, double wait_ns)
{
    double probability = plan->capture_probability;
    if (is_long(sampler, wait_ns))
        probability = clamp(probability_by_size(sampler, wait_ns), probability, 1);
    return plan->draw < probability ? 1 / probability : 0;
}

static double probability_in_lock(const struct lockprof_sampler *sampler,
                                  const struct lockprof_lock_state *lock, double size_ns)
{
    double total_ns = lock ? load_shared(lock->long_waits_ns) : 0;
    double by_share = total_ns > 0 ? size_ns / (total_ns * LARGEST_SAMPLE_SHARE) : 0;
    return at_most(at_least(probability_by_size(sampler, size_ns), by_share), 1);
}

/* Where an uncaptured event's draw lies among those with its fate: as random as a new one. */
static double spare_draw(const struct lockprof_plan *plan)
{
    bool is_tracked = plan->draw < plan->track_probability;
    double least = is_tracked ? plan->capture_probability : plan->track_probability;
    return (plan->draw - least) / ((is_tracked ? plan->track_probability : 1) - least);
}

double lockprof_sampler_weigh_in_turn(const struct lockprof_sampler *sampler,
                                      struct lockprof_lock_state *lock,
                                      const struct lockprof_plan *plan, double wait_ns)
{
    if (!lock || !is_long(sampler, wait_ns))
        return lockprof_sampler_weigh(sampler, plan, wait_ns);

    store_shared(lock->long_waits_ns, load_shared(lock->long_waits_ns) + wait_ns);
    double probability = probability_in_lock(sampler, lock, wait_ns);
    /* One that the lock's rate has picked stands for itself, and the turns cover all the others. */
    if (plan->draw < plan->capture_probability || probability >= 1)
        return 1;

    /*
     * The first phase is random, which gives every later wait its probability exactly. Readers of a
     * rwlock wake together, and a lost update would give two of them the same turn.
     */
    double old = load_shared(lock->phase), phase, kept;
    do {
        phase = (old == 0 ? spare_draw(plan) : old) + probability;
        kept = phase > 1 ? phase - 1 : phase;
    } while (!__atomic_compare_exchange(&lock->phase, &old, &kept, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED));
    return phase > 1 ? 1 / probability : 0;
}

static void move_average(float *mean, double value, double alpha)
{
    double old = load_shared(*mean);
    store_shared(*mean, (float)at_least(old + alpha * (value - old), LEAST_MEAN_NS));
}

void lockprof_sampler_observe(const struct lockprof_sampler *sampler,
                              struct lockprof_lock_state *lock, const struct lockprof_plan *plan,
                              double wait_ns, uint64_t now_ns)
{
    const struct lockprof_sampler_options *options = &sampler->options;
    uint32_t events = load_shared(lock->events);
    move_average(&lock->mean_wait_ns, wait_ns, events == 0 ? 1 : options->alpha);
    if (events == 0 || events < options->warmup_events)
        store_shared(lock->events, events + 1);

    /* A new lock counts as quiet. Each tracked event stands for 1 / probability events. */
    uint64_t last_seen_ns = load_shared(lock->last_seen_ns);
    if (last_seen_ns == 0)
        store_shared(lock->mean_gap_ns, QUIET_NS);
    else if (now_ns >= last_seen_ns)
        move_average(&lock->mean_gap_ns, (double)(now_ns - last_seen_ns) * plan->track_probability,
                     options->alpha);
    store_shared(lock->last_seen_ns, now_ns ? now_ns : 1);
    lockprof_sampler_count_operations(sampler, lock, 1 / plan->track_probability);
}

static double power(double base, uint64_t exponent)
{
    double result = 1;
    for (; exponent && base > 1e-30; exponent /= 2) {
        if (exponent % 2)
            result *= base;
        base *= base;
    }
    return exponent ? 0 : result;
}

void lockprof_sampler_count_operations(const struct lockprof_sampler *sampler,
                                       struct lockprof_lock_state *lock, double count)
{
    const struct lockprof_sampler_options *options = &sampler->options;
    double operations = load_shared(lock->operations) + count;
    if (operations >= options->decay_operations) {
        uint64_t decays = (uint64_t)at_most(operations / options->decay_operations, 1e15);
        operations -= (double)decays * options->decay_operations;
        double mean_wait_ns = load_shared(lock->mean_wait_ns) * power(options->decay, decays);
        store_shared(lock->mean_wait_ns, (float)at_least(mean_wait_ns, LEAST_MEAN_NS));
    }
    store_shared(lock->operations, (float)operations);
}

double lockprof_sampler_blame_probability(const struct lockprof_sampler *sampler,
                                          const struct lockprof_lock_state *lock, double blame_ns)
{
    /* The other policies track only the waits they capture, so what is left is thin already. */
    if (sampler->options.policy != LOCKPROF_POLICY_HYBRID)
        return 1;
    return at_least(probability_in_lock(sampler, lock, blame_ns),
                    lockprof_sampler_rate(sampler, lock));
}
