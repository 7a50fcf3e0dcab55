/* What the shim does in another way on an older glibc: finding modules, and waits with a clock. */
#include "hazard.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>

#define DELAY_MS 5

SCENARIO(says_its_c_library)
{
    say("version %s", gnu_get_libc_version());
    bear_witness();
}

static void *load(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    REQUIRE(library != NULL);
    return library;
}

SCENARIO(waits_in_a_loaded_library)
{
    start_rival();
    void (*call)(void (*)(void)) = dlsym(load(library_path("plugin")), "plugin_call");
    call(contend_on_witness);
}

static void take_a_lock(void)
{
    take_and_release(&witness);
}

/* Each is a copy, in the working directory, of the same library. */
SCENARIO(waits_in_the_last_of_many_libraries)
{
    start_rival();
    for (int i = 0; i < 400; i++) {
        char path[32];
        snprintf(path, sizeof path, "./plugin%d.so", i);
        void (*call)(void (*)(void)) = dlsym(load(path), "plugin_call");
        call(i < 399 ? take_a_lock : contend_on_witness);
    }
}

static atomic_bool is_unloading_done;

/* Each new lock is looked for among the modules. */
static void *make_locks(void *unused)
{
    while (!is_unloading_done) {
        pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
        time_out_on(&mutex);
    }
    return unused;
}

SCENARIO(locks_while_libraries_come_and_go)
{
    bear_witness();
    pthread_t maker = start_thread(make_locks, NULL);
    for (int i = 0; i < 200; i++)
        QUIETLY(dlclose(load(library_path("plugin"))));
    is_unloading_done = true;
    join_thread(maker);
}

static struct timespec deadline;

static const struct timespec *soon(void)
{
    deadline = after_ms(CLOCK_MONOTONIC, DELAY_MS);
    return &deadline;
}

static void require_time_out(int result)
{
    struct timespec now = after_ms(CLOCK_MONOTONIC, 1);
    REQUIRE(result == ETIMEDOUT);
    REQUIRE(now.tv_sec > deadline.tv_sec ||
            (now.tv_sec == deadline.tv_sec && now.tv_nsec >= deadline.tv_nsec));
}

static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

static void hold_rwlock(void)
{
    QUIETLY(pthread_rwlock_wrlock(&rwlock));
}

/* A portable program looks these up, and uses them if they are there. The shim's always are. */
SCENARIO(looks_for_waits_with_a_clock)
{
    typedef int lock_wait(void *, clockid_t, const struct timespec *);
    bear_witness();
    lock_wait *mutex_wait = dlsym(RTLD_DEFAULT, "pthread_mutex_clocklock");
    if (!mutex_wait)
        return;
    lock_wait *read_wait = dlsym(RTLD_DEFAULT, "pthread_rwlock_clockrdlock");
    lock_wait *write_wait = dlsym(RTLD_DEFAULT, "pthread_rwlock_clockwrlock");
    lock_wait *semaphore_wait = dlsym(RTLD_DEFAULT, "sem_clockwait");
    int (*condition_wait)(void *, void *, clockid_t, const struct timespec *) =
        dlsym(RTLD_DEFAULT, "pthread_cond_clockwait");

    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    QUIETLY(pthread_mutex_lock(&mutex));
    require_time_out(mutex_wait(&mutex, CLOCK_MONOTONIC, soon()));
    REQUIRE(mutex_wait(&mutex, CLOCK_PROCESS_CPUTIME_ID, soon()) == EINVAL);

    in_thread(hold_rwlock);
    require_time_out(read_wait(&rwlock, CLOCK_MONOTONIC, soon()));
    require_time_out(write_wait(&rwlock, CLOCK_MONOTONIC, soon()));

    sem_t semaphore;
    QUIETLY(sem_init(&semaphore, 0, 0));
    require_time_out(semaphore_wait(&semaphore, CLOCK_MONOTONIC, soon()) == -1 ? errno : 0);

    for (clockid_t clock = CLOCK_REALTIME; clock <= CLOCK_MONOTONIC; clock++) {
        pthread_condattr_t attributes;
        pthread_cond_t condition;
        QUIETLY(pthread_condattr_init(&attributes));
        QUIETLY(pthread_condattr_setclock(&attributes, clock));
        QUIETLY(pthread_cond_init(&condition, &attributes));
        require_time_out(condition_wait(&condition, &mutex, CLOCK_MONOTONIC, soon()));
    }
}
