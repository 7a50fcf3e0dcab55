#include "shim/interpose/self_check.h"

#include "shim/base/definitions.h"
#include "shim/glibc/fast_path.h"
#include "shim/interpose/next.h"
#include "shim/interpose/wrap_mutex.h"
#include "shim/runtime/clock.h"
#include "shim/runtime/countdowns.h"
#include "shim/runtime/process.h"

#include <errno.h>
#include <string.h>

static bool are_same(const pthread_mutex_t *left, const pthread_mutex_t *right)
{
    return memcmp(left->__size, right->__size, sizeof left->__size) == 0;
}

/* Even one whose deadline has long passed. The first spares a system call, where glibc allows. */
static bool waiter_leaves_word(pthread_mutex_t *held)
{
    for (time_t second = -1; second <= 0 && held->__data.__lock == MUTEX_HELD; second++)
        if (next(pthread_mutex_timedlock)(held, &(struct timespec){second, 0}) != ETIMEDOUT)
            return false;
    return held->__data.__lock == MUTEX_HELD_WITH_WAITERS;
}

/* Both sides must leave the same bytes at every step. */
static bool protocols_agree(pthread_mutex_t start)
{
    pthread_mutex_t own = start, real = start;
    if (!mutex_take(&own) || next(pthread_mutex_lock)(&real) != 0 || !are_same(&own, &real))
        return false;
    if (mutex_give_up(&own) || next(pthread_mutex_unlock)(&real) != 0 || !are_same(&own, &real))
        return false;

    return mutex_take(&own) && next(pthread_mutex_trylock)(&own) == EBUSY &&
           waiter_leaves_word(&own) && mutex_give_up(&own) && own.__data.__lock == MUTEX_FREE;
}

static bool lifetimes_agree(void)
{
    pthread_mutex_t own, real;
    mutex_make_plain(&own);
    if (next(pthread_mutex_init)(&real, NULL) != 0 || !are_same(&own, &real))
        return false;
    mutex_end(&own);
    return next(pthread_mutex_destroy)(&real) == 0 && are_same(&own, &real);
}

static bool rwlock_protocols_agree(void)
{
    pthread_rwlock_t own = PTHREAD_RWLOCK_INITIALIZER, real = PTHREAD_RWLOCK_INITIALIZER;
#define BOTH(own_step, real_step)                 \
    ((own_step) && next(real_step)(&real) == 0 && \
     memcmp(own.__size, real.__size, sizeof own.__size) == 0)
    return BOTH(rwlock_take_read(&own), pthread_rwlock_rdlock) &&
           BOTH(rwlock_take_read(&own), pthread_rwlock_rdlock) &&
           BOTH(rwlock_give_up_read(&own), pthread_rwlock_unlock) &&
           BOTH(rwlock_give_up_read(&own), pthread_rwlock_unlock) &&
           BOTH(next(pthread_rwlock_wrlock)(&own) == 0, pthread_rwlock_wrlock) &&
           BOTH(next(pthread_rwlock_unlock)(&own) == 0, pthread_rwlock_unlock) &&
           BOTH(rwlock_take_write(&own), pthread_rwlock_wrlock) &&
           BOTH(rwlock_is_own_for_writing(&own) && rwlock_give_up_write(&own),
                pthread_rwlock_unlock);
}

bool self_check_passes(void)
{
    void *const bypassed[] = {
        next(pthread_mutex_lock),
        next(pthread_mutex_trylock),
        next(pthread_mutex_unlock),
        next(pthread_mutex_timedlock),
        definition_after_shim("pthread_mutex_clocklock"), /* not before glibc 2.30 */
        next(pthread_mutex_init),
        next(pthread_mutex_destroy),
        next(mtx_lock),
        next(mtx_trylock),
        next(mtx_timedlock),
        next(mtx_unlock),
        next(pthread_rwlock_rdlock),
        next(pthread_rwlock_tryrdlock),
        next(pthread_rwlock_wrlock),
        next(pthread_rwlock_trywrlock),
        next(pthread_rwlock_unlock),
    };
    for (size_t i = 0; i < sizeof bypassed / sizeof *bypassed; i++)
        if (bypassed[i] && !definition_is_glibcs(bypassed[i]))
            return false;

    glibc_thread_id_setup();
    self.tid = thread_id_of(pthread_self());
    return protocols_agree((pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER) &&
           protocols_agree((pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP) &&
           lifetimes_agree() && rwlock_protocols_agree();
}

#define PAIRS 128

typedef int mutex_function(pthread_mutex_t *);

static never_inline uint64_t time_pairs_ns(pthread_mutex_t *mutex, mutex_function *lock,
                                           mutex_function *unlock)
{
    __asm__("" : "+r"(lock), "+r"(unlock)); /* both sides are called through a pointer */
    uint64_t began_ns = clock_now_ns();
    for (int i = 0; i < PAIRS; i++) {
        lock(mutex);
        unlock(mutex);
    }
    return elapsed_ns(began_ns, clock_now_ns());
}

double self_check_fast_path_ns(void)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    int32_t countdown = *countdown_of(&mutex);
    countdown_park(&mutex);
    static uint64_t own_ns = UINT64_MAX, real_ns = UINT64_MAX; /* the least ever seen */
    for (int round = 0; round < 4; round++) {
        uint64_t ns = time_pairs_ns(&mutex, wrapped_mutex_lock, wrapped_mutex_unlock);
        own_ns = ns < own_ns ? ns : own_ns;
        ns = time_pairs_ns(&mutex, next(pthread_mutex_lock), next(pthread_mutex_unlock));
        real_ns = ns < real_ns ? ns : real_ns;
    }
    *countdown_of(&mutex) = countdown;
    return (double)elapsed_ns(real_ns, own_ns) / PAIRS;
}
