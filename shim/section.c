#include "shim/section.h"

#include "shim/attach.h"
#include "shim/clock.h"
#include "shim/tuning.h"

#include <errno.h>

/*
 * What a section costs beyond the time between its two clock readings: some readings' worth for the
 * way in and out, and a share of that time, since the way is as cold in the caches as the section.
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

void section_shield(struct section *section)
{
    self.is_busy = 1;
    signal_fence();
    section->saved_errno = errno;
    section->float_state = enter_float_state();
}

void section_unshield(const struct section *section)
{
    leave_float_state(section->float_state);
    errno = section->saved_errno;
    signal_fence();
    self.is_busy = 0;
}

never_inline bool section_enter(struct section *section, uint64_t began_ns)
{
    if (unlikely(self.is_busy || process_phase() == PHASE_OFF))
        return false;
    section_shield(section);
    if (unlikely(process_phase() != PHASE_ACTIVE) && attach() != 0) {
        section_unshield(section);
        return false;
    }
    section->began_ns = began_ns ? began_ns : clock_now_ns();
    if (unlikely(self.segment_id != process->segment_id))
        thread_prepare();
    tuning_poll();
    return true;
}

static uint64_t charge(const struct section *section, enum account account)
{
    uint64_t now_ns = clock_now_ns();
    uint32_t seen_ns = budget_cap_ns(elapsed_ns(section->began_ns, now_ns));
    self.spent_ns[account] += seen_ns + seen_ns / UNSEEN_ONE_IN + UNSEEN_READS * shim_clock.read_ns;
    return now_ns;
}

never_inline uint64_t section_leave_quickly(struct section *section, enum account account)
{
    uint64_t now_ns = charge(section, account);
    section_unshield(section);
    return now_ns;
}

static bool settle_if_due(uint64_t now_ns)
{
    if (self.spent_ns[0] + self.spent_ns[1] + self.spent_ns[2] < BUDGET_BATCH_NS &&
        now_ns - self.settled_ns <= shim_clock.tick_ns)
        return false;
    self.settled_ns = now_ns;
    budget_settle(now_ns);
    return true;
}

void section_steer_first(struct section *section)
{
    if (settle_if_due(section->began_ns))
        section->began_ns = clock_now_ns();
}

never_inline void section_leave(struct section *section, enum account account)
{
    settle_if_due(charge(section, account));
    section_unshield(section);
}
