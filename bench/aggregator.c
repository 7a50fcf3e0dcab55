/*
 * Times the aggregator on stacks of depth 50, with frames of 64 characters and thread ids of 32.
 * Every run is a fresh process, so that each pays for the memory it uses.
 */
#include <lockprof/aggregator.h>
#include <lockprof/random.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    DEPTH = 50,
    FRAME_NAMES = 5000,
    THREADS = 64,
    BATCH = 100,
    QUERIES = 1000,
    ROUNDS = 3
};

struct shape {
    const char *name;
    uint64_t distinct_stacks; /* to draw from */
    int shared_depth;         /* frames at the root that all stacks have in common */
    bool is_copied;           /* frames come in reused buffers, not from a table of symbols */
};

static const struct shape shapes[] = {
    {"1,000 stacks, repeated", 1000, 10, false},
    {"distinct in the last 10 frames", 1ULL << 50, 40, false},
    {"distinct from the root", 1ULL << 50, 0, false},
    {"the same, from reused buffers", 1ULL << 50, 0, true},
};
#define SHAPES (sizeof shapes / sizeof shapes[0])
static const int sample_counts[] = {100000, 1000000};

struct runs {
    double record_s[ROUNDS], top_ten_s[ROUNDS], peak_mb;
};

static char frame_names[FRAME_NAMES][65], thread_ids[THREADS][33];

/* Of the whole process, so liburcu's thread counts. */
static double cpu_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static uint64_t below(struct lockprof_random *random, uint64_t limit)
{
    return (uint64_t)(lockprof_random_uniform(random) * (double)limit);
}

static double record_batch_s(struct lockprof_aggregator *aggregator, const struct shape *shape,
                             struct lockprof_random *random)
{
    static char copies[BATCH][DEPTH][sizeof frame_names[0]];
    const char *frames[BATCH][DEPTH], *threads[BATCH];
    for (int i = 0; i < BATCH; i++) {
        struct lockprof_random stack = {.state = below(random, shape->distinct_stacks)};
        for (int at = 0; at < DEPTH; at++)
            frames[i][at] =
                frame_names[at < shape->shared_depth ? (uint64_t)at : below(&stack, FRAME_NAMES)];
        for (int at = 0; shape->is_copied && at < DEPTH; at++)
            frames[i][at] = memcpy(copies[i][at], frames[i][at], sizeof copies[i][at]);
        threads[i] = thread_ids[below(random, THREADS)];
    }
    double start_s = cpu_s();
    for (int i = 0; i < BATCH; i++)
        if (lockprof_aggregator_record(aggregator, threads[i], frames[i], DEPTH, 1) < 0)
            _exit(1);
    return cpu_s() - start_s;
}

static _Noreturn void measure(const struct shape *shape, int samples, int round, struct runs *runs)
{
    struct lockprof_random random = {.state = (uint64_t)round};
    struct lockprof_aggregator *aggregator = lockprof_aggregator_new();
    if (!aggregator)
        _exit(1);
    for (int done = 0; done < samples; done += BATCH)
        runs->record_s[round] += record_batch_s(aggregator, shape, &random);

    struct lockprof_weighted_stack top[10];
    double start_s = cpu_s();
    for (int i = 0; i < QUERIES; i++)
        if (lockprof_aggregator_top_k(aggregator, top, 10) != 10)
            _exit(1);
    runs->top_ten_s[round] = (cpu_s() - start_s) / QUERIES;

    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    runs->peak_mb = (double)usage.ru_maxrss / 1024;
    _exit(0);
}

static void measure_in_child(const struct shape *shape, int samples, int round, struct runs *runs)
{
    int status;
    pid_t child = fork();
    if (child == 0)
        measure(shape, samples, round, runs);
    if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0) {
        fprintf(stderr, "aggregator: the run of %d samples (%s) failed\n", samples, shape->name);
        exit(1);
    }
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_row(const struct shape *shape, int samples, struct runs *runs)
{
    qsort(runs->record_s, ROUNDS, sizeof(double), compare_doubles);
    qsort(runs->top_ten_s, ROUNDS, sizeof(double), compare_doubles);
    double median_s = runs->record_s[ROUNDS / 2];
    printf("%-30s %8d  %.3f (%.3f to %.3f) %10.0f %10.1f %8.0f\n", shape->name, samples, median_s,
           runs->record_s[0], runs->record_s[ROUNDS - 1], median_s / samples * 1e9,
           runs->top_ten_s[ROUNDS / 2] * 1e6, runs->peak_mb);
}

/* A yardstick for the machine: what it costs merely to hash the frames. */
static void print_hashing_time(int samples)
{
    volatile uint64_t hash = 0;
    double start_s = cpu_s();
    for (int i = 0; i < samples * DEPTH; i++)
        hash = XXH3_64bits(frame_names[i % FRAME_NAMES], strlen(frame_names[i % FRAME_NAMES]));
    (void)hash;
    printf("%-30s %8d  %.3f\n", "strlen and XXH3 alone", samples, cpu_s() - start_s);
}

int main(void)
{
    for (int i = 0; i < FRAME_NAMES; i++)
        snprintf(frame_names[i], sizeof frame_names[i], "%064d", i);
    for (int i = 0; i < THREADS; i++)
        snprintf(thread_ids[i], sizeof thread_ids[i], "%032d", i);
    struct runs *runs = mmap(NULL, 2 * SHAPES * sizeof *runs, PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (runs == MAP_FAILED)
        return 1;

    for (int round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < 2 * SHAPES; i++)
            measure_in_child(&shapes[i / 2], sample_counts[i % 2], round, &runs[i]);
    printf("%-30s %8s  %-22s %10s %10s %8s\n", "stacks", "samples", "CPU s: median (range)",
           "ns/sample", "top 10, us", "peak MB");
    for (size_t i = 0; i < 2 * SHAPES; i++)
        print_row(&shapes[i / 2], sample_counts[i % 2], &runs[i]);
    print_hashing_time(sample_counts[0]);
    return 0;
}
