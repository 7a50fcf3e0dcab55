/* Adds up what profiling costs, and steers the sampler by it. */
#ifndef SHIM_UPKEEP_BUDGET_H
#define SHIM_UPKEEP_BUDGET_H

#include "shim/runtime/clock.h"
#include "shim/runtime/thread.h"

enum account {
    ACCOUNT_CONTENDED,
    ACCOUNT_UNCONTENDED,
    ACCOUNT_LEAST_RATE, /* uncontended too, but steered apart */
    ACCOUNT_WATCHING,   /* weighing long waits and counting the waiters of long holds; likewise */
    ACCOUNT_COUNT
};

/* In own work: the account for a captured acquisition. */
enum account budget_account_for(float weight);

/* A thread reports its spending in amounts of this size, to keep off the shared counters. */
#define BUDGET_BATCH_NS 4000

/* A stretch of the shim's work that seems very long was preempted, and counts as a slow one. */
static inline uint32_t budget_cap_ns(uint64_t spent_ns)
{
    const uint32_t preempted_ns = 200000, slow_ns = 10000;
    return spent_ns < preempted_ns ? (uint32_t)spent_ns : slow_ns;
}

/* Measures what the fast path adds to one lock and unlock. Each call refines the figure. */
extern hidden double (*budget_measure_fast_path_ns)(void);

/* Counts work that is too brief to time and is never sampled, in readings of the clock. */
static inline void budget_count_unsampled(uint32_t reads)
{
    self.unsampled_reads += reads;
}

static inline void budget_count_watching(uint32_t reads)
{
    self.spent_ns[ACCOUNT_WATCHING] += reads * shim_clock.read_ns;
}

/* Counts acquisitions, as estimated by a sample. */
void budget_count_acquisitions(uint64_t count);

/* Reports this thread's spending, and steers if that is due. Never call it under a host's lock. */
void budget_settle(uint64_t now_ns);

/* Brings the segment's totals up to date, as at exit. */
void budget_close(uint64_t now_ns);

#endif
