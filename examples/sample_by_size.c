/* Estimates the bytes that two call sites allocate, from about one sample every 64 KiB. */
#include <lockprof/size_sampler.h>

#include <stdio.h>

struct site {
    const char *name;
    double size_bytes;
    int period; /* it allocates once in this many rounds */
    double true_bytes, estimated_bytes;
};

int main(void)
{
    struct lockprof_random random = {.state = 1};
    struct lockprof_size_sampler sampler;
    if (lockprof_size_sampler_start(&sampler, 64 * 1024, &random) < 0)
        return 1;

    struct site sites[] = {{"strings", 48, 1, 0, 0}, {"images", 100000, 1000, 0, 0}};
    for (int round = 0; round < 4000000; round++) {
        for (struct site *site = sites; site < sites + 2; site++) {
            if (round % site->period)
                continue;
            double weight = lockprof_size_sampler_weigh(&sampler, site->size_bytes, &random);
            site->estimated_bytes += weight * site->size_bytes;
            site->true_bytes += site->size_bytes;
        }
    }
    for (const struct site *site = sites; site < sites + 2; site++)
        printf("%s: estimated %.1f MB, truly %.1f MB\n", site->name, site->estimated_bytes / 1e6,
               site->true_bytes / 1e6);
    return 0;
}
