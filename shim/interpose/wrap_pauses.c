/* Yields, and sleeps for a set time. Either may be part of a wait for a lock. */
#include "shim/interpose/cancellable.h"
#include "shim/sleeps/yields.h"
#include "shim/system/retries.h"
#include "shim/system/sqlite.h"

exported int sched_yield(void)
{
    yield_begin(false);
    int result = next(sched_yield)();
    yield_end(call_site());
    return result;
}

struct nap {
    enum {
        BY_USLEEP,
        BY_NANOSLEEP,
        BY_CLOCK
    } way;
    useconds_t microseconds;
    clockid_t clock;
    int flags;
    const struct timespec *time;
    struct timespec *left;
};

static int block(const struct call *call)
{
    const struct nap *nap = call->lock;
    return nap->way == BY_USLEEP ? next(usleep)(nap->microseconds)
           : nap->way == BY_NANOSLEEP
               ? next(nanosleep)(nap->time, nap->left)
               : next(clock_nanosleep)(nap->clock, nap->flags, nap->time, nap->left);
}

static const struct primitive napping = {.block = block};

always_inline bool may_be_part_of_wait(void)
{
    return unlikely(retry.last_ns || yields.count || load_relaxed(sqlite_is_here));
}

/* 0 for a sleep until a given time, which is taken to be short. */
static uint64_t length_of(const struct nap *nap)
{
    struct timespec time = {nap->microseconds / 1000000, nap->microseconds % 1000000 * 1000L};
    if (nap->flags & TIMER_ABSTIME)
        return 0;
    if (nap->way != BY_USLEEP && !copy_from_host(&time, nap->time, sizeof time))
        return UINT64_MAX;
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static never_inline int sleep_attentively(const struct nap *nap, uintptr_t site)
{
    struct call call = {&napping, (void *)nap, .site = site};
    struct retry_sleep sleep;
    if ((retry.last_ns || load_relaxed(sqlite_is_here)) &&
        retry_sleep_begin(&sleep, length_of(nap), site)) {
        int result = block_cancellably(&call, retry_sleep_end, &sleep);
        retry_sleep_end(&sleep);
        return result;
    }
    yield_begin(true);
    int result = block(&call);
    yield_end(site);
    return result;
}

exported int usleep(useconds_t microseconds)
{
    return may_be_part_of_wait()
               ? sleep_attentively(&(struct nap){BY_USLEEP, .microseconds = microseconds},
                                   call_site())
               : next(usleep)(microseconds);
}

exported int nanosleep(const struct timespec *time, struct timespec *left)
{
    return may_be_part_of_wait()
               ? sleep_attentively(&(struct nap){BY_NANOSLEEP, .time = time, .left = left},
                                   call_site())
               : next(nanosleep)(time, left);
}

exported int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                             struct timespec *left)
{
    return may_be_part_of_wait()
               ? sleep_attentively(&(struct nap){BY_CLOCK, 0, clock, flags, time, left},
                                   call_site())
               : next(clock_nanosleep)(clock, flags, time, left);
}
