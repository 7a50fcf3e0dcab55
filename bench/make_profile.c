/*
 * Writes a made-up profile with a given number of distinct stacks, 20 to 30 frames deep:
 *
 *     make_profile FILE STACKS [SEED [SLOWDOWN]]
 *
 * The stacks depend only on their number, so profiles with different seeds can be compared. The
 * seed varies the weights, and SLOWDOWN multiplies the wait of the hottest lock.
 */
#include "lockprof/pprof/pprof.h"

#include <math.h>
#include <stdio.h>

enum {
    LOCKS = 200,
    THREADS = 64,
    QUERIES = 12,
    FUNCTIONS = 20000,
    MIN_DEPTH = 20,
    MAX_DEPTH = 30,
    TICKS = 60,
    SAMPLES_PER_ROW = 8,
};

#define TICK_NS INT64_C(1000000000)
#define START_NS INT64_C(1700000000000000000)

struct maker {
    struct profile *profile;
    GRand *shapes, *weights;
    double slowdown;
    uint32_t lock_call, unlock_call;
    int64_t wait_ns[LOCKS];
};

static void add_names(struct maker *maker)
{
    struct profile *profile = maker->profile;
    char name[96], file[48];
    for (int i = 0; i < FUNCTIONS; i++) {
        snprintf(name, sizeof name, "store::Part%d::step_%d(store::Request const&)", i / 16, i);
        snprintf(file, sizeof file, "src/part%d.cc", i / 16);
        profile_intern_frame(profile,
                             &(struct profile_frame){name, file, "store", 10 + i % 16 * 30});
    }
    maker->lock_call = profile_intern_frame(
        profile, &(struct profile_frame){"std::mutex::lock()", "std_mutex.h", "store", 100});
    maker->unlock_call = profile_intern_frame(
        profile, &(struct profile_frame){"std::mutex::unlock()", "std_mutex.h", "store", 118});
    for (int i = 0; i < LOCKS; i++) {
        snprintf(name, sizeof name, "store::tables[%d].mutex", i);
        profile_intern_lock(profile, name, LOCK_MUTEX);
    }
    for (int i = 1; i <= THREADS; i++) {
        snprintf(name, sizeof name, "worker-%d", i);
        profile_intern_thread(profile, name, 1000 + i);
    }
    for (int i = 1; i <= QUERIES; i++) {
        snprintf(name, sizeof name, "q%d", i);
        profile_intern_labels(profile, &(struct profile_label){"query", name}, 1);
    }
}

/* As in a real program, each function calls only a few others, so stacks share their roots. */
static uint32_t add_stack(struct maker *maker, uint32_t leaf)
{
    uint32_t frames[MAX_DEPTH], known = maker->profile->stacks->len, stack;
    do {
        uint32_t depth = (uint32_t)g_rand_int_range(maker->shapes, MIN_DEPTH, MAX_DEPTH + 1);
        frames[0] = 0;
        for (uint32_t i = 1; i + 1 < depth; i++) {
            uint32_t callee = (uint32_t)g_rand_int_range(maker->shapes, 0, i < 6 ? 1 : 3);
            frames[i] = (frames[i - 1] * 7919 + callee * 104729 + 1) % FUNCTIONS;
        }
        frames[depth - 1] = leaf;
        stack = profile_intern_stack(maker->profile, frames, depth);
    } while (stack < known);
    return stack;
}

static struct estimate sampled(double value)
{
    return (struct estimate){llround(value), value * value / SAMPLES_PER_ROW};
}

static void add_to_histogram(struct histogram *histogram, double each_ns, double count)
{
    histogram_add(histogram, histogram_bucket((uint64_t)each_ns), llround(count));
    histogram->longest_ns = MAX(histogram->longest_ns, (int64_t)each_ns);
}

/* A waiter and the holder that it waited for. */
static void add_pair(struct maker *maker)
{
    struct profile *profile = maker->profile;
    struct row_key key = {.lock = (uint32_t)(LOCKS * pow(g_rand_double(maker->shapes), 4))};
    key.thread = (uint32_t)g_rand_int_range(maker->shapes, 1, THREADS + 1);
    key.labels = (uint32_t)g_rand_int_range(maker->shapes, 0, QUERIES + 1);
    double each_ns = 2000 / pow(1 - g_rand_double(maker->shapes), 0.8);
    each_ns *= key.lock == 0 ? maker->slowdown : 1;
    double count = g_rand_double_range(maker->weights, 50, 150);
    struct estimate wait = sampled(count * each_ns);

    key.stack = add_stack(maker, maker->lock_call);
    struct profile_row *row = profile_row_for(profile, &key);
    row->metrics[METRIC_CONTENTIONS] = sampled(count);
    row->metrics[METRIC_WAIT_NS] = wait;

    key.stack = add_stack(maker, maker->unlock_call);
    row = profile_row_for(profile, &key);
    row->metrics[METRIC_BLAME_NS] = wait;
    row->metrics[METRIC_HOLD_NS] = sampled(count * each_ns / 2);
    row->metrics[METRIC_ACQUISITIONS] = sampled(count * 10);

    struct profile_lock *lock = profile_lock_at(profile, key.lock);
    add_to_histogram(&lock->wait, each_ns, count);
    add_to_histogram(&lock->hold, each_ns / 20, count * 10);
    lock->instances = 1;
    lock->measured_blame_ns += wait.value;
    lock->samples += 2 * SAMPLES_PER_ROW;
    profile->cost.samples += 2 * SAMPLES_PER_ROW;
    maker->wait_ns[key.lock] += wait.value;
}

static void add_timeline(struct maker *maker, int64_t start_ns)
{
    struct profile *profile = maker->profile;
    for (int i = 0; i < TICKS; i++) {
        struct span span = {start_ns + i * TICK_NS, TICK_NS};
        double wobble = g_rand_double_range(maker->weights, 0.9, 1.1);
        struct profile_tick tick = {span, TICK_NS, llround(TICK_NS / 100.0 * wobble), 2 / wobble};
        profile_add_span(profile, span);
        g_array_append_val(profile->ticks, tick);
        profile->cost.budget_ns = profile->cost.cpu_ns += tick.budget_ns;
        profile->cost.overhead_ns += tick.overhead_ns;
        for (uint32_t lock = 0; lock < LOCKS; lock++) {
            double share = g_rand_double_range(maker->weights, 0.8, 1.2) / TICKS;
            struct profile_lock_tick entry = {
                span, lock, llround((double)maker->wait_ns[lock] * share), 3 * tick.multiplier};
            if (entry.wait_ns)
                g_array_append_val(profile->lock_ticks, entry);
        }
    }
}

int main(int argc, char **argv)
{
    long stacks = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    long seed = argc > 3 ? strtol(argv[3], NULL, 10) : 1;
    double slowdown = argc > 4 ? strtod(argv[4], NULL) : 1;
    if (stacks < 2 || stacks > 10000000 || seed < 0 || seed > 1000000 || !(slowdown > 0)) {
        fprintf(stderr, "usage: make_profile FILE STACKS [SEED [SLOWDOWN]]\n");
        return 2;
    }
    g_autoptr(GRand) shapes = g_rand_new_with_seed(0);
    g_autoptr(GRand) weights = g_rand_new_with_seed((guint32)seed);
    struct profile *profile = profile_new();
    struct maker maker = {
        .profile = profile, .shapes = shapes, .weights = weights, .slowdown = slowdown};
    profile->sampler = profile_intern_string(profile, "hybrid");
    profile->target_overhead_pct = 1;
    profile->used_locks = true;
    profile_add_command(profile, "store --made-up");
    add_names(&maker);
    for (long i = 0; i < stacks / 2; i++)
        add_pair(&maker);
    add_timeline(&maker, START_NS + seed * 2 * TICKS * TICK_NS);

    g_autoptr(GError) error = NULL;
    if (!pprof_save(profile, argv[1], &error))
        fprintf(stderr, "make_profile: %s\n", error->message);
    profile_free(profile);
    return error ? 2 : 0;
}
