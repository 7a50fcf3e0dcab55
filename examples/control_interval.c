/* Keeps a size sampler at 1% of the time while the program's allocation rate jumps tenfold. */
#include <lockprof/interval_controller.h>
#include <lockprof/size_sampler.h>

#include <stdio.h>

#define PERIOD_NS 1e9
#define CAPTURE_NS 5000 /* a real profiler would read a clock around each capture */

int main(void)
{
    struct lockprof_random random = {.state = 1};
    struct lockprof_interval_controller controller = {
        .interval = 4096, .min_interval = 1024, .max_interval = 1 << 30, .target_pct = 1};

    for (int second = 0; second < 8; second++) {
        struct lockprof_size_sampler sampler;
        if (lockprof_size_sampler_start(&sampler, controller.interval, &random) < 0)
            return 1;
        int allocations = second < 4 ? 200000 : 2000000;
        double spent_ns = 0;
        for (int i = 0; i < allocations; i++)
            if (lockprof_size_sampler_weigh(&sampler, 256, &random) > 0)
                spent_ns += CAPTURE_NS;

        printf("second %d: %7d allocations, interval %6.0f bytes, overhead %.2f%%\n", second,
               allocations, controller.interval, 100 * spent_ns / PERIOD_NS);
        if (lockprof_interval_controller_step(&controller, spent_ns, PERIOD_NS) < 0)
            return 1;
    }
    return 0;
}
