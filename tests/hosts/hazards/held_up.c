/* One thread is held up, or interrupted, in the middle of the shim's work. See libraries/meddler.c.
 */
#include "hazard.h"

#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

void (*before_system_call)(long number);
int rwlock_tries;

static atomic_bool may_lock, has_locked;
static _Thread_local long own_system_calls;

static void hold_up_maker(long number)
{
    own_system_calls++;
    if (number != SYS_ftruncate)
        return;
    may_lock = true;
    while (!has_locked)
        usleep(100);
}

static void *lock_meanwhile(void *unused)
{
    static pthread_mutex_t another = PTHREAD_MUTEX_INITIALIZER;
    while (!may_lock)
        usleep(100);
    for (int i = 0; i < 20; i++)
        take_and_release(&another);
    long made = own_system_calls;
    has_locked = true;
    say("%ld system calls", made);
    return unused;
}

static void lock_in_two_threads(void)
{
    before_system_call = hold_up_maker;
    pthread_t other = start_thread(lock_meanwhile, NULL);
    take_and_release(&witness);
    may_lock = true;
    join_thread(other);
}

SCENARIO(maker_of_segment_is_held_up)
{
    in_child(fork, lock_in_two_threads);
}

static sigjmp_buf escape;

static void jump_out(int number)
{
    siglongjmp(escape, number);
}

static void interrupt_maker(long number)
{
    if (number == SYS_ftruncate)
        raise(SIGALRM);
}

static void lock_despite_interruption(void)
{
    static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER;
    int free_descriptor = dup(0);
    close(free_descriptor);
    signal(SIGALRM, jump_out);
    before_system_call = interrupt_maker;
    if (!sigsetjmp(escape, 1))
        take_and_release(&first);
    REQUIRE(dup(0) == free_descriptor);
    in_thread(bear_witness);
}

SCENARIO(maker_of_segment_is_interrupted)
{
    in_child(fork, lock_despite_interruption);
}

static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

static void time_out_on_rwlock(void)
{
    const struct timespec long_ago = {0, 0};
    REQUIRE(pthread_rwlock_timedrdlock(&rwlock, &long_ago) == ETIMEDOUT);
    REQUIRE(pthread_rwlock_timedwrlock(&rwlock, &long_ago) == ETIMEDOUT);
}

SCENARIO(counts_tries_of_a_rwlock)
{
    QUIETLY(pthread_rwlock_rdlock(&rwlock));
    QUIETLY(pthread_rwlock_unlock(&rwlock));
    QUIETLY(pthread_rwlock_wrlock(&rwlock));
    in_thread(time_out_on_rwlock);
    QUIETLY(pthread_rwlock_unlock(&rwlock));
    say("%d tries on glibc 2.%d", rwlock_tries, __GLIBC_MINOR__);
}
