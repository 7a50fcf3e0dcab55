/* Records four samples from two workers, then asks for the heaviest stacks. */
#include <lockprof/aggregator.h>

#include <stdio.h>

enum {
    MAX_FRAMES = 8
};

/* Overall if `thread` is NULL. */
static void print_top(const struct lockprof_aggregator *aggregator, const char *thread)
{
    struct lockprof_weighted_stack top;
    int status = thread ? lockprof_aggregator_thread_top(aggregator, thread, &top)
                        : lockprof_aggregator_top(aggregator, &top);
    printf("%s: ", thread ? thread : "overall");
    if (status < 0) {
        puts("none");
        return;
    }
    const char *frames[MAX_FRAMES];
    size_t depth = lockprof_stack_frames(top.stack, frames, MAX_FRAMES);
    putchar('[');
    for (size_t i = 0; i < depth && i < MAX_FRAMES; i++)
        printf("%s%s", i ? "," : "", frames[i]);
    printf("] %g\n", top.weight);
}

int main(void)
{
    struct lockprof_aggregator *aggregator = lockprof_aggregator_new();
    if (!aggregator)
        return 1;

    const struct {
        const char *thread, *frames[2];
    } samples[] = {
        {"worker-1", {"main", "physics"}},
        {"worker-1", {"main", "physics"}},
        {"worker-2", {"main", "render"}},
        {"worker-2", {"main", "physics"}},
    };
    int failed = 0;
    for (size_t i = 0; i < sizeof samples / sizeof samples[0] && !failed; i++)
        failed =
            lockprof_aggregator_record(aggregator, samples[i].thread, samples[i].frames, 2, 1) < 0;

    print_top(aggregator, NULL);
    print_top(aggregator, "worker-1");
    print_top(aggregator, "worker-2");
    print_top(aggregator, "worker-3");
    lockprof_aggregator_free(aggregator);
    return failed;
}
