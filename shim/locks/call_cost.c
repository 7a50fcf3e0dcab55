#include "shim/locks/call_cost.h"

#include "shim/identity/labels.h"
#include "shim/recording/rows.h"
#include "shim/runtime/clock.h"
#include "shim/runtime/tuning.h"
#include "shim/upkeep/own_work.h"
#include "shim/waits/record.h"

/* Anything longer was an interrupt or a page fault. */
#define LONGEST_FETCH_NS 2000

/* A cost is recorded with a probability that reaches 1 here, as that takes a walk of the stack. */
#define CERTAIN_COST_NS 250.0

#define MEASURING_READS 4

always_inline uint64_t fenced_now_ns(void)
{
#ifdef __x86_64__
    __builtin_ia32_lfence();
    uint64_t now_ns = clock_now_ns();
    __builtin_ia32_lfence();
    return now_ns;
#else
    return clock_now_ns(); /* the kernel's clock has its own barriers */
#endif
}

/*
 * The call itself would be timed on a cold path, at several times its usual cost. So this times the
 * one thing that it must do: an atomic write to the lock, here one that changes nothing.
 */
uint32_t call_cost_measure_ns(void *lock)
{
    if (!shim.speaks_lock_protocol || !own_work_is_at_hand() || !tuning_is_enabled() ||
        !clock_is_cheap())
        return 0;
    uint32_t nothing = 0;
    __asm__("" : "+r"(nothing));
    uint64_t first_ns = fenced_now_ns(), second_ns = fenced_now_ns();
    add_relaxed(*(uint32_t *)lock, nothing);
    uint64_t cost_ns = elapsed_ns(second_ns + elapsed_ns(first_ns, second_ns), fenced_now_ns());
    self.spent_ns[ACCOUNT_UNCONTENDED] += MEASURING_READS * shim_clock.read_ns;
    return cost_ns < LONGEST_FETCH_NS ? (uint32_t)cost_ns : 0;
}

void call_cost_record(const struct hold *hold, uint32_t cost_ns)
{
    double probability = cost_ns < CERTAIN_COST_NS ? cost_ns / CERTAIN_COST_NS : 1;
    if (lockprof_random_uniform(&self.random) >= probability)
        return;
    double weight = hold->weight / probability;
    rows_add(&(struct sample){.class = hold->class,
                              .stack = record_lesser_stack(),
                              .labels = labels_record(),
                              .role = ROLE_CALL,
                              .mode = hold->mode,
                              .weight = weight,
                              .doubt = 1 - 1 / weight,
                              .time_ns = cost_ns});
}
