/* C11 mutexes, which glibc implements without going through the pthread symbols. */
#include "shim/interpose/next.h"
#include "shim/locks/acquire.h"
#include "shim/locks/lifetime.h"
#include "shim/locks/mutex.h"

_Static_assert(thrd_success == 0, "the shared path takes 0 for success");

static int real_trylock(void *mutex)
{
    return next(mtx_trylock)(mutex);
}

static int real_unlock(void *mutex)
{
    return next(mtx_unlock)(mutex);
}

static int attempt(const struct call *call)
{
    return mutex_attempt(call, real_trylock);
}

static int block(const struct call *call)
{
    return call->deadline ? next(mtx_timedlock)(call->lock, call->deadline)
                          : next(mtx_lock)(call->lock);
}

static const struct primitive lock = {LOCK_MUTEX, MODE_EXCLUSIVE, attempt, block,
                                      thrd_busy,  thrd_timedout,  0};
static const struct primitive trylock = {LOCK_MUTEX, MODE_EXCLUSIVE, attempt, NULL,
                                         thrd_busy,  thrd_timedout,  0};

exported int mtx_lock(mtx_t *mutex)
{
    return acquire(&(struct call){&lock, mutex, .site = call_site()});
}

exported int mtx_trylock(mtx_t *mutex)
{
    return acquire(&(struct call){&trylock, mutex, .site = call_site()});
}

exported int mtx_timedlock(mtx_t *mutex, const struct timespec *deadline)
{
    return acquire_by_deadline(
        &(struct call){&lock, mutex, call_site(), deadline, .clock = CLOCK_REALTIME});
}

exported int mtx_unlock(mtx_t *mutex)
{
    return mutex_release((pthread_mutex_t *)mutex, real_unlock);
}

exported int mtx_init(mtx_t *mutex, int type)
{
    int result = next(mtx_init)(mutex, type);
    if (result == thrd_success)
        lock_initialised(mutex, LOCK_MUTEX);
    return result;
}

exported void mtx_destroy(mtx_t *mutex)
{
    next(mtx_destroy)(mutex);
    lock_destroyed(mutex);
}
