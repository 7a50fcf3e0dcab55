/*
 * Plants stalls among steady contention, and prints each as a line of JSON.
 *
 *     truth_stalls KIND COUNT LEAST_MS MOST_MS [stay]
 *
 * KIND is mutex, rwlock, semaphore, pipe (its holder is in a write), or shared (its victims are
 * other processes). With crowd, it stalls many locks more often than a log holds, and prints how
 * often.
 */
#include "tests/hosts/truth.h"

#include <fcntl.h>
#include <lockprof/labels.h>
#include <math.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    VICTIMS = 4
};

static struct {
    pthread_mutex_t mutex;
    pthread_rwlock_t rwlock;
    sem_t semaphore;
    bool is_over;
} * shared;
static const char *kind;
static int fifo;

static bool is_kind(const char *name)
{
    return strcmp(kind, name) == 0;
}

static inline __attribute__((always_inline)) void lock(bool is_reader)
{
    if (is_kind("rwlock"))
        (is_reader ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&shared->rwlock);
    else if (is_kind("semaphore"))
        sem_wait(&shared->semaphore);
    else
        pthread_mutex_lock(&shared->mutex);
}

static inline __attribute__((always_inline)) void unlock(void)
{
    if (is_kind("rwlock"))
        pthread_rwlock_unlock(&shared->rwlock);
    else if (is_kind("semaphore"))
        sem_post(&shared->semaphore);
    else
        pthread_mutex_unlock(&shared->mutex);
}

static FRAME void serve_request(int turn)
{
    lock(turn % 2);
    spin_ns(20 * US);
    unlock();
    KEEP_FRAME();
}

static void *serve(void *unused)
{
    lockprof_set_label("side", "victim");
    lockprof_set_trace_id("request-1");
    for (int turn = 0; !__atomic_load_n(&shared->is_over, __ATOMIC_RELAXED); turn++) {
        serve_request(turn);
        if (turn % 8 == 0)
            sleep_ns(200 * US);
    }
    return unused;
}

static char block[1 << 20];

static void *drain_later(void *ns)
{
    sleep_ns((int64_t)(intptr_t)ns);
    for (ssize_t left = sizeof block, got = 0; left > 0 && got >= 0; left -= got)
        got = read(fifo, block, (size_t)left);
    return NULL;
}

static void linger(const char *holder, int64_t ns)
{
    struct timespec start;
    clock_gettime(CLOCK_REALTIME, &start);
    int64_t began_ns = now_ns();
    if (is_kind("pipe")) {
        pthread_t reader = start_thread_at(drain_later, (void *)(intptr_t)ns);
        if (write(fifo, block, sizeof block) < 0)
            abort();
        pthread_join(reader, NULL);
    } else {
        sleep_ns(ns);
    }
    printf("{\"holder\": \"%s\", \"start_unix_ns\": %lld, \"length_ns\": %lld}\n", holder,
           (long long)start.tv_sec * 1000 * MS + start.tv_nsec, (long long)(now_ns() - began_ns));
}

static FRAME void rebuild_index(int64_t ns)
{
    lock(false);
    linger(__func__, ns);
    unlock();
    KEEP_FRAME();
}

static FRAME void reload_config(int64_t ns)
{
    lock(false);
    linger(__func__, ns);
    unlock();
    KEEP_FRAME();
}

enum {
    PAIRS = 16,
    ROUNDS = 32
};

static struct pair {
    _Alignas(64) pthread_mutex_t mutex;
    sem_t held, served;
} pairs[PAIRS];

static void *come_late(void *number)
{
    struct pair *pair = &pairs[(size_t)number];
    while (sem_wait(&pair->held) == 0) {
        pthread_mutex_lock(&pair->mutex);
        pthread_mutex_unlock(&pair->mutex);
        sem_post(&pair->served);
    }
    return NULL;
}

static FRAME void stall_once(struct pair *pair, int64_t ns)
{
    pthread_mutex_lock(&pair->mutex);
    AWAIT_WAITER(&pair->mutex, sem_post(&pair->held));
    sleep_ns(ns);
    pthread_mutex_unlock(&pair->mutex);
    sem_wait(&pair->served);
}

static void *stall_often(void *number)
{
    for (int round = 0; round < ROUNDS; round++)
        stall_once(&pairs[(size_t)number], 15 * MS);
    return NULL;
}

static FRAME void first_and_worst(void)
{
    stall_once(pairs, 300 * MS);
    KEEP_FRAME();
}

static FRAME void last_of_all(void)
{
    stall_once(pairs, 15 * MS);
    KEEP_FRAME();
}

static int crowd(void)
{
    for (size_t i = 0; i < PAIRS; i++)
        start_thread_at(come_late, (void *)i);
    first_and_worst();
    run_threads(stall_often, PAIRS, 0);
    last_of_all();
    printf("%d\n", PAIRS * ROUNDS + 2);
    return 0;
}

static void set_up(void)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE,
                  MAP_ANONYMOUS | (is_kind("shared") ? MAP_SHARED : MAP_PRIVATE), -1, 0);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, is_kind("shared"));
    pthread_mutex_init(&shared->mutex, &attributes);
    pthread_rwlock_init(&shared->rwlock, NULL);
    sem_init(&shared->semaphore, 0, 1);
    if (is_kind("pipe") && (mkfifo("journal", 0600) != 0 || (fifo = open("journal", O_RDWR)) < 0))
        abort();
}

int main(int argc, char **argv)
{
    if (argc < 5)
        return 2;
    kind = argv[1];
    if (is_kind("crowd"))
        return crowd();
    long count = strtol(argv[2], NULL, 10);
    double least_ms = strtod(argv[3], NULL), most_ms = strtod(argv[4], NULL);
    set_up();
    pthread_t threads[VICTIMS];
    for (int i = 0; i < VICTIMS; i++) {
        if (!is_kind("shared"))
            threads[i] = start_thread_at(serve, NULL);
        else if (fork() == 0)
            return serve(NULL) != NULL;
    }
    lockprof_set_label("side", "holder");
    lockprof_set_trace_id("job-7");
    sleep_ns(300 * MS);
    for (long i = 0; i < count; i++) {
        /* Most are short, as the hard ones are. */
        double place = pow((double)(i * 7 % count) / (double)(count > 1 ? count - 1 : 1), 4);
        (i % 2 ? reload_config
               : rebuild_index)((int64_t)(least_ms * pow(most_ms / least_ms, place) * MS));
        sleep_ns(30 * MS);
    }
    fflush(stdout);
    if (argc > 5)
        pause();
    __atomic_store_n(&shared->is_over, true, __ATOMIC_RELAXED);
    for (int i = 0; i < VICTIMS; i++) {
        if (is_kind("shared"))
            wait(NULL);
        else
            pthread_join(threads[i], NULL);
    }
    return 0;
}
