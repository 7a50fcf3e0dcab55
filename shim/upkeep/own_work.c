#include "shim/upkeep/own_work.h"

#include "shim/runtime/clock.h"
#include "shim/runtime/tuning.h"
#include "shim/upkeep/segment_life.h"

#include <errno.h>

/*
 * What own work costs beyond the time between its two clock readings: some readings' worth for the
 * way in and out, and a share of that time, since the way is as cold in the caches as the work.
 * bench/honesty.py and bench/lock_share.py check both.
 */
#define UNSEEN_READS 3
#define UNSEEN_ONE_IN 3

/* The shim's arithmetic must not trip a host's traps, follow its rounding or raise its flags. */
#ifdef __x86_64__

static uint64_t enter_float_state(void)
{
    const uint32_t flags = 0x3f, default_control = 0x1f80;
    uint32_t saved = __builtin_ia32_stmxcsr();
    if (unlikely((saved & ~flags) != default_control))
        __builtin_ia32_ldmxcsr(default_control);
    return saved;
}

static void leave_float_state(uint64_t saved)
{
    if (__builtin_ia32_stmxcsr() != saved)
        __builtin_ia32_ldmxcsr((uint32_t)saved);
}

#else

static uint64_t enter_float_state(void)
{
    uint64_t control, status;
    __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(control), "=r"(status)::"memory");
    if (unlikely(control))
        __asm__ volatile("msr fpcr, xzr" ::: "memory");
    return control << 32 | (uint32_t)status;
}

static void leave_float_state(uint64_t saved)
{
    if (unlikely(saved >> 32))
        __asm__ volatile("msr fpcr, %0" ::"r"(saved >> 32) : "memory");
    __asm__ volatile("msr fpsr, %0" ::"r"(saved & UINT32_MAX) : "memory");
}

#endif

bool own_work_shield(struct own_work *work)
{
    if (!thread_claim())
        return false;
    work->saved_errno = errno;
    work->float_state = enter_float_state();
    return true;
}

void own_work_unshield(const struct own_work *work)
{
    leave_float_state(work->float_state);
    errno = work->saved_errno;
    thread_end_claim();
}

never_inline bool own_work_enter(struct own_work *work, uint64_t began_ns)
{
    if (unlikely(process_phase() == PHASE_OFF || !own_work_shield(work)))
        return false;
    if (unlikely(process_phase() != PHASE_ACTIVE) && segment_make() != 0) {
        own_work_unshield(work);
        return false;
    }
    work->began_ns = began_ns ? began_ns : clock_now_ns();
    if (unlikely(!thread_is_set_up()))
        thread_prepare();
    /* They may have been evicted since. */
    if (unlikely(self.epoch != load_relaxed(process->epoch))) {
        self.epoch = load_relaxed(process->epoch);
        self.record = 0;
        self.labels.is_recorded = false;
    }
    tuning_poll();
    return true;
}

static uint64_t charge(const struct own_work *work, enum account account)
{
    uint64_t now_ns = clock_now_ns();
    uint32_t seen_ns = budget_cap_ns(elapsed_ns(work->began_ns, now_ns));
    self.spent_ns[account] += seen_ns + seen_ns / UNSEEN_ONE_IN + UNSEEN_READS * shim_clock.read_ns;
    return now_ns;
}

never_inline uint64_t own_work_leave_quickly(struct own_work *work, enum account account)
{
    uint64_t now_ns = charge(work, account);
    own_work_unshield(work);
    return now_ns;
}

bool own_work_set_up(void)
{
    struct own_work work;
    if (!own_work_enter(&work, 0))
        return false;
    own_work_leave_quickly(&work, ACCOUNT_CONTENDED);
    return true;
}

static bool settle_if_due(uint64_t now_ns)
{
    if (self.spent_ns[0] + self.spent_ns[1] + self.spent_ns[2] + self.spent_ns[3] <
            BUDGET_BATCH_NS &&
        now_ns - self.settled_ns <= shim_clock.tick_ns)
        return false;
    self.settled_ns = now_ns;
    budget_settle(now_ns);
    return true;
}

void own_work_steer_first(struct own_work *work)
{
    if (settle_if_due(work->began_ns))
        work->began_ns = clock_now_ns();
}

never_inline void own_work_leave(struct own_work *work, enum account account)
{
    settle_if_due(charge(work, account));
    own_work_unshield(work);
}
