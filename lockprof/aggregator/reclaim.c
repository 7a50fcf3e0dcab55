#include "lockprof/aggregator/reclaim.h"

#include <signal.h>
#include <stdlib.h>

/* ThreadSanitizer cannot see the ordering that a grace period gives, so it is told. */
#ifdef __has_feature
#if __has_feature(thread_sanitizer) && !defined(__SANITIZE_THREAD__)
#define __SANITIZE_THREAD__ 1
#endif
#endif
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
static char grace_period;
#define BEFORE_GRACE_PERIOD() __tsan_release(&grace_period)
#define AFTER_GRACE_PERIOD() __tsan_acquire(&grace_period)
#else
#define BEFORE_GRACE_PERIOD()
#define AFTER_GRACE_PERIOD()
#endif

void reclaim_read_begin(void)
{
    urcu_bp_read_lock();
}

void reclaim_read_end(void)
{
    BEFORE_GRACE_PERIOD();
    urcu_bp_read_unlock();
}

static void free_block(struct rcu_head *head)
{
    AFTER_GRACE_PERIOD();
    free(head);
}

void reclaim_retire(struct rcu_head *head)
{
    /* The first call starts liburcu's thread, which must never take the program's signals. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    BEFORE_GRACE_PERIOD();
    urcu_bp_call_rcu(head, free_block);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
