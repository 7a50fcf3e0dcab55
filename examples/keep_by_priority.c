/* Keeps 2,000 of a million requests. The slow ones come last, where truncating would lose them. */
#include <lockprof/priority_buffer.h>

#include <stdio.h>

enum {
    CAPACITY = 2000,
    REQUESTS = 1000000
};

struct request {
    int route;
    double latency_s;
};

int main(void)
{
    static const char *const routes[] = {"search", "export"};
    static struct lockprof_priority_entry entries[CAPACITY];
    static struct request kept[CAPACITY];
    struct lockprof_random random = {.state = 1};
    struct lockprof_priority_buffer buffer;
    if (lockprof_priority_buffer_start(&buffer, entries, CAPACITY) < 0)
        return 1;

    double true_s[2] = {0}, estimated_s[2] = {0};
    for (int i = 0; i < REQUESTS; i++) {
        struct request request = {.route = i >= REQUESTS - 100};
        request.latency_s = (request.route ? 5 : 0.001) * lockprof_random_exponential(&random);
        true_s[request.route] += request.latency_s;
        int slot = lockprof_priority_buffer_offer(&buffer, request.latency_s, &random);
        if (slot >= 0)
            kept[slot] = request;
    }

    for (uint32_t slot = 0; slot < buffer.count; slot++)
        estimated_s[kept[slot].route] +=
            kept[slot].latency_s * lockprof_priority_buffer_weight(&buffer, slot);
    for (int route = 0; route < 2; route++)
        printf("%s: estimated %.1f s, truly %.1f s\n", routes[route], estimated_s[route],
               true_s[route]);
    return 0;
}
