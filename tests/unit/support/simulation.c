#include "tests/unit/support/simulation.h"

#include <glib.h>
#include <math.h>

enum {
    STEP_NS = 250000,
    TICK_NS = 4000000, /* the coarsest clock that the sampler allows */
    TRACKING_COST_NS = 150,
    CAPTURE_COST_NS = 800,
};

void simulation_start(struct simulation *simulation, const struct simulated_lock *locks,
                      uint64_t seed)
{
    *simulation = (struct simulation){
        .load = 1, .busy_cores = 1, .random.state = seed, .now_ns = 1000 * (uint64_t)TICK_NS};
    for (; locks->wait_ns > 0; locks++)
        simulation->locks[simulation->lock_count++] = *locks;
}

void simulation_configure(struct simulation *simulation, enum lockprof_policy policy,
                          double target_pct)
{
    struct lockprof_sampler_options options;
    lockprof_sampler_default_options(&options, sizeof options);
    options.policy = policy;
    options.target_pct = target_pct;
    g_assert_cmpint(lockprof_sampler_configure(&simulation->sampler, &options), ==, 0);
}

static uint64_t coarse_now_ns(const struct simulation *simulation)
{
    return simulation->now_ns / TICK_NS * TICK_NS;
}

static double draw_wait_ns(const struct simulated_lock *lock, struct lockprof_random *random)
{
    double draw = lockprof_random_exponential(random);
    if (lock->shape == WAITS_PARETO)
        return lock->wait_ns * exp(draw / 1.3);
    bool is_spike = lock->shape == WAITS_SPIKED && lockprof_random_uniform(random) < 1.0 / 500;
    return lock->wait_ns * draw * (is_spike ? 1000 : 1);
}

/* Returns what the event cost. */
static double contend(struct simulation *simulation, int lock)
{
    const struct lockprof_sampler *sampler = &simulation->sampler;
    struct lockprof_lock_state *state = &simulation->states[lock];
    struct lockprof_plan plan;
    lockprof_sampler_plan(sampler, state, coarse_now_ns(simulation), &simulation->random, &plan);
    double wait_ns = draw_wait_ns(&simulation->locks[lock], &simulation->random);

    bool is_tracked = plan.draw < plan.track_probability;
    double weight = lockprof_sampler_weigh_in_turn(sampler, simulation->draws_lots ? NULL : state,
                                                   &plan, wait_ns);
    if (is_tracked)
        lockprof_sampler_observe(sampler, state, &plan, wait_ns, coarse_now_ns(simulation));
    sampled_total_add(&simulation->totals[lock].contentions, 1, weight);
    sampled_total_add(&simulation->totals[lock].wait_ns, wait_ns, weight);
    return is_tracked * TRACKING_COST_NS + (weight > 0) * CAPTURE_COST_NS;
}

/* Returns what `count` uncontended acquisitions cost. */
static double acquire(struct simulation *simulation, int lock, uint32_t count)
{
    struct lockprof_stream *stream = &simulation->streams[lock];
    struct sampled_total *total = &simulation->totals[lock].acquisitions;
    uint32_t *countdown = &simulation->countdowns[lock];
    double cost_ns = 0;
    while (count) {
        if (*countdown == 0)
            *countdown = lockprof_sampler_next_gap(&simulation->sampler, stream, 0,
                                                   coarse_now_ns(simulation), &simulation->random);
        uint32_t skipped = MIN(count, *countdown - 1);
        total->truth += skipped;
        *countdown -= skipped;
        count -= skipped;
        if (count) {
            double weight = 1.0 / stream->probability;
            sampled_total_add(total, 1, weight);
            lockprof_sampler_count_operations(&simulation->sampler, &simulation->states[lock],
                                              weight);
            cost_ns += CAPTURE_COST_NS;
            if (lockprof_sampler_is_least_rate(&simulation->sampler, weight))
                simulation->usage.least_rate_ns += CAPTURE_COST_NS;
            *countdown = 0;
            count--;
        }
    }
    return cost_ns;
}

static uint32_t take_due(double *due, double rate_per_s)
{
    *due += rate_per_s * STEP_NS * 1e-9;
    uint32_t count = (uint32_t)*due;
    *due -= count;
    return count;
}

static void step(struct simulation *simulation)
{
    double contended_ns = 0, uncontended_ns = 0, load = simulation->load;
    for (int i = 0; i < simulation->lock_count; i++) {
        const struct simulated_lock *lock = &simulation->locks[i];
        uint32_t count = take_due(&simulation->contentions_due[i], lock->contentions_per_s * load);
        while (count--)
            contended_ns += contend(simulation, i);
        count = take_due(&simulation->acquisitions_due[i], lock->acquisitions_per_s * load);
        uncontended_ns += acquire(simulation, i, count);
    }
    simulation->now_ns += STEP_NS;
    simulation->contended_cost_ns += contended_ns;
    simulation->uncontended_cost_ns += uncontended_ns;

    struct lockprof_usage *usage = &simulation->usage;
    usage->elapsed_ns += STEP_NS;
    usage->cpu_ns += STEP_NS * simulation->busy_cores;
    usage->contended_ns += contended_ns;
    usage->uncontended_ns += uncontended_ns;
    if (lockprof_sampler_steer_due(&simulation->sampler, usage->elapsed_ns,
                                   usage->contended_ns + usage->uncontended_ns)) {
        lockprof_sampler_steer(&simulation->sampler, usage);
        *usage = (struct lockprof_usage){0};
    }
}

double simulation_run(struct simulation *simulation, double duration_s)
{
    double before_ns = simulation->contended_cost_ns + simulation->uncontended_cost_ns;
    for (long steps = lround(duration_s * 1e9 / STEP_NS); steps > 0; steps--)
        step(simulation);
    double cost_ns = simulation->contended_cost_ns + simulation->uncontended_cost_ns - before_ns;
    return 100 * cost_ns / (duration_s * 1e9 * simulation->busy_cores);
}
