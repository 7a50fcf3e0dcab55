#include "shim/base/kernel_calls.h"

#include "shim/base/bare_syscall.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>

/* Two seconds in all: a signal handler may have jumped out of a call, which then never ends. */
#define PAUSE_NS 200000
#define MOST_PAUSES 10000

/* Each side writes its own of these and then reads the other's, so one sees the other. */
static uint32_t restriction;
static int32_t under_way;

static __thread int32_t own_under_way __attribute__((tls_model("initial-exec")));

enum kernel_calls kernel_calls_state(void)
{
    return __atomic_load_n(&restriction, __ATOMIC_SEQ_CST);
}

bool kernel_calls_begin(void)
{
    if (kernel_calls_state() != KERNEL_CALLS_ALLOWED)
        return false;
    __atomic_fetch_add(&under_way, 1, __ATOMIC_SEQ_CST);
    own_under_way++;
    if (kernel_calls_state() == KERNEL_CALLS_ALLOWED)
        return true;
    kernel_calls_end();
    return false;
}

void kernel_calls_end(void)
{
    own_under_way--;
    __atomic_fetch_sub(&under_way, 1, __ATOMIC_SEQ_CST);
}

void kernel_calls_restrict(enum kernel_calls state)
{
    uint32_t before = kernel_calls_state();
    while (before < state && !__atomic_compare_exchange_n(&restriction, &before, state, true,
                                                          __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
        ;
    const struct timespec pause = {0, PAUSE_NS};
    int never_woken = 0;
    for (int i = 0;
         i < MOST_PAUSES && __atomic_load_n(&under_way, __ATOMIC_SEQ_CST) > own_under_way; i++)
        bare_syscall(SYS_futex, (long)&never_woken, FUTEX_WAIT_PRIVATE, 0, (long)&pause);
}

void kernel_calls_resume(void)
{
    uint32_t held_back = KERNEL_CALLS_HELD_BACK;
    __atomic_compare_exchange_n(&restriction, &held_back, KERNEL_CALLS_ALLOWED, false,
                                __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

void kernel_calls_after_fork(void)
{
    store_relaxed(under_way, own_under_way);
    kernel_calls_resume();
}
