#include "shim/sleeps/yields.h"

#include "shim/runtime/clock.h"
#include "shim/runtime/tuning.h"
#include "shim/upkeep/own_work.h"

/* A thread that takes longer between two yields, or before its sleep, has done something. */
#define LONGEST_GAP_NS 10000

/* A longer run is a wait of its own, which ends without a sleep. */
#define MOST_YIELDS 256

__thread struct yields yields __attribute__((tls_model("initial-exec")));

static bool may_time(void)
{
    return own_work_is_at_hand() && tuning_is_enabled() && clock_is_cheap();
}

void yield_begin(void)
{
    if (!may_time())
        return;
    uint64_t now_ns = clock_now_ns();
    if (!yields.count || elapsed_ns(yields.last_ns, now_ns) > LONGEST_GAP_NS) {
        yields.first_ns = now_ns;
        yields.count = 0;
    }
    yields.count += yields.count <= MOST_YIELDS;
    budget_count_unsampled(2);
}

void yield_end(void)
{
    if (may_time())
        yields.last_ns = clock_now_ns();
}

uint64_t yields_end_run(void)
{
    uint32_t count = yields.count;
    yields.count = 0;
    bool lead_here = count <= MOST_YIELDS && may_time() &&
                     elapsed_ns(yields.last_ns, clock_now_ns()) <= LONGEST_GAP_NS;
    return lead_here ? yields.first_ns : 0;
}
