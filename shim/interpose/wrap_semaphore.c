/* Semaphores and barriers. */
#include "shim/glibc/glibc_semaphore.h"
#include "shim/interpose/cancellable.h"
#include "shim/locks/acquire.h"
#include "shim/sleeps/sleep.h"
#include "shim/sleeps/wake.h"

#include <errno.h>

/* The shared path wants the cause as the result. errno itself stays as the real call left it. */
static int cause_of(int status)
{
    return status == 0 ? 0 : errno;
}

static int block(const struct call *call)
{
    return cause_of(next(sem_wait)(call->lock));
}

static int block_timed(const struct call *call)
{
    return cause_of(next(sem_timedwait)(call->lock, call->deadline));
}

static int block_on_clock(const struct call *call)
{
    return cause_of(next(sem_clockwait)(call->lock, call->clock, call->deadline));
}

static int block_at_barrier(const struct call *call)
{
    return next(pthread_barrier_wait)(call->lock);
}

#define SEMAPHORE(real)                                                 \
    {                                                                   \
        .kind = LOCK_SEMAPHORE, .block = (real), .timed_out = ETIMEDOUT \
    }
static const struct primitive untimed = SEMAPHORE(block), timed = SEMAPHORE(block_timed),
                              on_clock = SEMAPHORE(block_on_clock);
static const struct primitive barrier = {LOCK_BARRIER, .block = block_at_barrier,
                                         .timed_out = ETIMEDOUT,
                                         .also_success = PTHREAD_BARRIER_SERIAL_THREAD};

static void abandon(void *sleep)
{
    sleep_end(sleep, SLEEP_FAILED);
}

static never_inline int sleep_on_semaphore(const struct call *call)
{
    struct sleep sleep;
    const struct word_call word = {call->lock, call->site, LOCK_SEMAPHORE,
                                   .may_be_shared = semaphore_looks_shared(call->lock)};
    if (!sleep_begin(&sleep, &word))
        return call->primitive->block(call);
    int cause = block_cancellably(call, abandon, &sleep);
    sleep_end(&sleep, cause == 0           ? SLEEP_WOKEN
                      : cause == ETIMEDOUT ? SLEEP_TIMED_OUT
                      : cause == EINTR     ? SLEEP_CUT_SHORT
                                           : SLEEP_FAILED);
    return cause;
}

/* It only looks first: sem_trywait would skip the cancellation point. */
always_inline int wait_on_semaphore(const struct call *call)
{
    bool must_sleep = !shim.only_passes_on && semaphore_looks_empty(call->lock);
    return (must_sleep ? sleep_on_semaphore(call) : call->primitive->block(call)) == 0 ? 0 : -1;
}

exported int sem_wait(sem_t *semaphore)
{
    if (tuning_passes_waits_on())
        return next(sem_wait)(semaphore);
    return wait_on_semaphore(&(struct call){&untimed, semaphore, .site = call_site()});
}

exported int sem_timedwait(sem_t *semaphore, const struct timespec *deadline)
{
    return wait_on_semaphore(&(struct call){&timed, semaphore, call_site(), .deadline = deadline});
}

exported int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *deadline)
{
    return wait_on_semaphore(
        &(struct call){&on_clock, semaphore, call_site(), deadline, .clock = clock});
}

always_inline struct word_call post_of(sem_t *semaphore, uintptr_t site)
{
    return (struct word_call){semaphore, site, LOCK_SEMAPHORE,
                              !shim.only_passes_on && semaphore_looks_shared(semaphore), .most = 1};
}

static never_inline int post_attentively(sem_t *semaphore, uintptr_t site)
{
    const struct word_call word = post_of(semaphore, site);
    struct release release;
    wake_begin(&release, &word);
    int result = next(sem_post)(semaphore);
    release_end(&release);
    return result;
}

static never_inline int post_slowly(sem_t *semaphore, uintptr_t site)
{
    bool passes;
    {
        const struct word_call word = post_of(semaphore, site);
        passes = wake_passes(&word);
    }
    return passes ? next(sem_post)(semaphore) : post_attentively(semaphore, site);
}

exported int sem_post(sem_t *semaphore)
{
    __typeof__(sem_post) *real = load_relaxed(next_functions.sem_post);
    if (unlikely(!real) || unlikely(shim.only_passes_on) ||
        unlikely(wake_is_passing_on(semaphore)) || unlikely(semaphore_looks_waited_for(semaphore)))
        return post_slowly(semaphore, call_site());
    return real(semaphore);
}

/* Python makes one for each wait on an event, and posts it before it goes, as if it were a lock. */
exported int sem_destroy(sem_t *semaphore)
{
    sleep_word_forget(semaphore);
    return next(sem_destroy)(semaphore);
}

/* A barrier is never contention, so it is recorded only on request. */
exported int pthread_barrier_wait(pthread_barrier_t *meeting)
{
    const struct call call = {&barrier, meeting, .site = call_site()};
    if (likely(!load_relaxed(shim.settings.tunables.idle_waits)))
        return block_at_barrier(&call);
    return acquire_by_waiting(&call, &(struct hold){.key = key_of_lock(meeting)}, NULL);
}
