/*
 * The work of the speed benchmarks. It reads one order a line, so that processes under different
 * profilers can take turns in short slices, and answers "OPERATIONS WALL_NS CPU_NS SLEEPS".
 *
 *     mutex|adaptive|read|write LOCKS MILLISECONDS     one thread, uncontended
 *     contended THREADS MILLISECONDS                   one lock, short work inside and outside
 *     convoy STEPS MILLISECONDS                        one lock, four threads, that long a hold
 *     frantic THREADS MILLISECONDS                     one lock and no work
 *     crowded LOCKS MILLISECONDS                       four threads that keep meeting, at each lock
 * in turn refused 1 MILLISECONDS                           tries of a mutex that another thread
 * holds scattered PAGES MILLISECONDS                     make, take and destroy a mutex on each
 *     deep FRAMES MILLISECONDS                         uncontended, under that many frames
 *     threads PAIRS MILLISECONDS                       short-lived threads, that many pairs each
 *     churn LOCKS MILLISECONDS                         make, take and destroy heap locks
 *     signal|post|wake|syscall 1 MILLISECONDS          calls that find no sleeper
 *     condition|futex CORES MILLISECONDS               two threads wake each other in turn
 */
#include "bench/sleep_batches.h"

#include <sys/resource.h>

#define MOST_LOCKS 10000
#define INSIDE_STEPS 200
#define OUTSIDE_STEPS 800
#define CROWDED_STEPS 3000

static struct {
    _Alignas(64) pthread_mutex_t plain[MOST_LOCKS];
    pthread_mutex_t adaptive;
    _Alignas(64) pthread_rwlock_t rwlock;
} locks = {.adaptive = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};

static int64_t operations;

static int64_t cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static long sleeps(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw;
}

static FRAME void take_mutexes(pthread_mutex_t *mutexes, long count)
{
    for (long i = 0, next = 0; i < BATCH; i++) {
        pthread_mutex_lock(&mutexes[next]);
        pthread_mutex_unlock(&mutexes[next]);
        next = next + 1 < count ? next + 1 : 0;
    }
}

static void mutex_batch(long count)
{
    take_mutexes(locks.plain, count);
}

static void adaptive_batch(long count)
{
    take_mutexes(&locks.adaptive, count > 0);
}

static void read_batch(long count)
{
    for (long i = 0; i < BATCH * (count > 0); i++) {
        pthread_rwlock_rdlock(&locks.rwlock);
        pthread_rwlock_unlock(&locks.rwlock);
    }
}

static void write_batch(long count)
{
    for (long i = 0; i < BATCH * (count > 0); i++) {
        pthread_rwlock_wrlock(&locks.rwlock);
        pthread_rwlock_unlock(&locks.rwlock);
    }
}

static FRAME void deep_batch(long frames)
{
    /* main, its callers and take_mutexes make five. */
    if (frames > 6)
        deep_batch(frames - 1);
    else
        take_mutexes(locks.plain, 1);
    KEEP_FRAME();
}

static void churn_batch(long count)
{
    static pthread_mutex_t *made[MOST_LOCKS];
    for (long i = 0; i < BATCH; i++) {
        pthread_mutex_t **place = &made[i % count];
        if (*place)
            pthread_mutex_destroy(*place);
        free(*place);
        if (!(*place = malloc(sizeof **place)))
            abort();
        pthread_mutex_init(*place, NULL);
        pthread_mutex_lock(*place);
        pthread_mutex_unlock(*place);
    }
}

static void scattered_batch(long pages)
{
    enum {
        PAGE = 4096,
        LINE = 64
    };
    static char *heap;
    static long next;
    if (!heap && !(heap = calloc(MOST_LOCKS, PAGE)))
        abort();
    for (long i = 0; i < BATCH; i++, next = next + 1 < pages ? next + 1 : 0) {
        pthread_mutex_t *mutex = (void *)(heap + next * PAGE + next % (PAGE / LINE) * LINE);
        pthread_mutex_init(mutex, NULL);
        pthread_mutex_lock(mutex);
        pthread_mutex_unlock(mutex);
        pthread_mutex_destroy(mutex);
    }
}

static void *keep_for_good(void *mutex)
{
    pthread_mutex_lock(mutex);
    return NULL;
}

static void refused_batch(long count)
{
    static pthread_mutex_t kept = PTHREAD_MUTEX_INITIALIZER;
    static bool is_kept;
    if (!is_kept)
        is_kept = pthread_join(start_thread_at(keep_for_good, &kept), NULL) == 0;
    for (long i = 0; i < BATCH * (count > 0); i++)
        if (pthread_mutex_trylock(&kept) == 0)
            abort();
}

static void *live_briefly(void *pairs)
{
    for (size_t i = 0; i < (size_t)pairs; i++) {
        pthread_mutex_lock(&locks.plain[i % 8]);
        pthread_mutex_unlock(&locks.plain[i % 8]);
    }
    return NULL;
}

static void threads_batch(long pairs)
{
    for (long done = 0; done < BATCH; done += pairs)
        pthread_join(start_thread_at(live_briefly, (void *)pairs), NULL);
}

static void compute(int steps)
{
    unsigned long value = 3;
    for (int step = 0; step < steps; step++) {
        value *= value;
        __asm__ volatile("" : "+r"(value));
    }
}

static int inside_steps, outside_steps;
static long locks_in_turn, turn;

static void *contend(void *number)
{
    int64_t count = 0;
    for (; keeps_going(); count++) {
        long now = __atomic_load_n(&turn, __ATOMIC_RELAXED);
        pthread_mutex_lock(&locks.plain[now]);
        compute(inside_steps);
        if (locks_in_turn > 1)
            __atomic_store_n(&turn, (now + 1) % locks_in_turn, __ATOMIC_RELAXED);
        pthread_mutex_unlock(&locks.plain[now]);
        compute(outside_steps);
    }
    __atomic_fetch_add(&operations, count, __ATOMIC_RELAXED);
    return number;
}

typedef void batch_function(long size);

static batch_function *batch_named(const char *name)
{
    static const struct {
        const char *name;
        batch_function *batch;
    } batches[] = {
        {"mutex", mutex_batch},     {"adaptive", adaptive_batch}, {"read", read_batch},
        {"write", write_batch},     {"deep", deep_batch},         {"churn", churn_batch},
        {"threads", threads_batch}, {"signal", signal_batch},     {"post", post_batch},
        {"wake", wake_batch},       {"syscall", syscall_batch},   {"condition", condition_batch},
        {"futex", futex_batch},     {"refused", refused_batch},   {"scattered", scattered_batch}};
    for (size_t i = 0; i < sizeof batches / sizeof *batches; i++)
        if (strcmp(name, batches[i].name) == 0)
            return batches[i].batch;
    return NULL;
}

int main(void)
{
    /* glibc skips its atomics until a process has started a thread. */
    run_threads(contend, 1, 0);

    char line[128];
    while (fgets(line, sizeof line, stdin)) {
        char *numbers = line + strcspn(line, " ");
        *numbers++ = '\0';
        long size = strtol(numbers, &numbers, 10), ms = strtol(numbers, NULL, 10);
        batch_function *batch = batch_named(line);
        bool is_crowded = strcmp(line, "crowded") == 0;
        bool is_convoy = is_crowded || strcmp(line, "convoy") == 0;
        if (size < 1 || size > (batch || is_convoy ? MOST_LOCKS : MOST_THREADS))
            return 2;
        bool is_frantic = strcmp(line, "frantic") == 0;
        locks_in_turn = is_crowded ? size : 1;
        turn = 0;
        inside_steps = is_crowded   ? CROWDED_STEPS
                       : is_convoy  ? (int)size
                       : is_frantic ? 0
                                    : INSIDE_STEPS;
        outside_steps = is_convoy ? inside_steps * 3 / 2 : is_frantic ? 0 : OUTSIDE_STEPS;

        operations = 0;
        long began_sleeps = sleeps();
        int64_t began_ns = now_ns(), began_cpu_ns = cpu_ns();
        if (!batch)
            run_threads(contend, is_convoy ? 4 : (size_t)size, ms * MS);
        for (; batch && now_ns() - began_ns < ms * MS; operations += BATCH)
            batch(size);
        printf("%lld %lld %lld %ld\n", (long long)operations, (long long)(now_ns() - began_ns),
               (long long)(cpu_ns() - began_cpu_ns), sleeps() - began_sleeps);
        fflush(stdout);
    }
    return 0;
}
