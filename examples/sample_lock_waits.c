/* Estimates the total wait on two locks with the default policy, on a made-up clock. */
#include <lockprof/sampler.h>

#include <stdio.h>

#define EVENT_GAP_NS 5000
#define CAPTURE_NS 1000 /* a real profiler would read a clock around each capture */

struct lock {
    const char *name;
    double mean_wait_ns;
    struct lockprof_lock_state state;
    double true_ns, estimated_ns;
};

/* Returns what the event cost the profiler. */
static double contend(const struct lockprof_sampler *sampler, struct lock *lock, uint64_t now_ns,
                      struct lockprof_random *random)
{
    struct lockprof_plan plan;
    lockprof_sampler_plan(sampler, &lock->state, now_ns, random, &plan);
    double wait_ns = lock->mean_wait_ns * lockprof_random_exponential(random);
    lock->true_ns += wait_ns;
    if (plan.draw < plan.track_probability)
        lockprof_sampler_observe(sampler, &lock->state, &plan, wait_ns, now_ns);
    double weight = lockprof_sampler_weigh(sampler, &plan, wait_ns);
    lock->estimated_ns += weight * wait_ns;
    return weight > 0 ? CAPTURE_NS : 0;
}

int main(void)
{
    struct lockprof_random random = {.state = 1};
    struct lockprof_sampler sampler = {0};
    struct lockprof_sampler_options options;
    lockprof_sampler_default_options(&options, sizeof options);
    options.target_pct = 0.5;
    if (lockprof_sampler_configure(&sampler, &options) < 0)
        return 1;

    struct lock locks[] = {{.name = "cache", .mean_wait_ns = 2e3},
                           {.name = "journal", .mean_wait_ns = 2e6}};
    struct lockprof_usage usage = {0};
    for (uint64_t event = 1; event <= 1000000; event++) {
        struct lock *lock = &locks[event % 1000 == 0];
        usage.contended_ns += contend(&sampler, lock, event * EVENT_GAP_NS, &random);
        usage.cpu_ns = usage.elapsed_ns += EVENT_GAP_NS;
        if (lockprof_sampler_steer_due(&sampler, usage.elapsed_ns, usage.contended_ns)) {
            lockprof_sampler_steer(&sampler, &usage);
            usage = (struct lockprof_usage){0};
        }
    }

    for (const struct lock *lock = locks; lock < locks + 2; lock++)
        printf("%s: estimated %.2f s, truly %.2f s\n", lock->name, lock->estimated_ns / 1e9,
               lock->true_ns / 1e9);
    printf("overhead %.2f%%\n", sampler.overhead_pct);
    return 0;
}
