#include "shim/sleeps/yields.h"

#include "shim/identity/sleep_sites.h"
#include "shim/runtime/clock.h"
#include "shim/runtime/tuning.h"
#include "shim/upkeep/own_work.h"
#include "shim/waits/wait.h"

/* A thread that takes longer between two yields, or before its sleep, has done something. */
#define LONGEST_GAP_NS 10000

/* A longer run is a wait of its own, which ends without a sleep. */
#define MOST_YIELDS 256
#define LONGEST_SPIN_NS 50000
#define STEP_NS 250000

__thread struct yields yields __attribute__((tls_model("initial-exec")));

static bool may_time(void)
{
    return own_work_is_at_hand() && tuning_is_enabled() && clock_is_cheap();
}

void yield_begin(bool is_sleep)
{
    if ((is_sleep && !yields.count) || !own_work_set_up() || !may_time())
        return;
    uint64_t now_ns = clock_now_ns();
    /* Between its pauses a lock may spin. */
    if (!yields.count ||
        elapsed_ns(yields.last_ns, now_ns) >
            (yields.has_slept || yields.is_loop ? LONGEST_SPIN_NS : LONGEST_GAP_NS) ||
        (is_sleep && yields.is_in_sleep)) {
        yields = (struct yields){.first_ns = now_ns};
        if (is_sleep)
            return;
    }
    yields.count += yields.count <= MOST_YIELDS;
    yields.is_loop |= yields.count > MOST_YIELDS || yields.has_slept;
    yields.has_slept |= yields.is_in_sleep = is_sleep;
    budget_count_unsampled(2);
}

/* Nothing shows where a loop ends, so it is recorded in steps. */
static never_inline void record_step(uintptr_t site)
{
    static const struct primitive loop = {LOCK_LOOP, .timed_out = -1};
    struct sleep_site code = {site, .frame = (uintptr_t)__builtin_frame_address(0)};
    sleep_site_find(&code, false);
    wait_record_past(&(struct call){&loop, .site = site}, yields.first_ns,
                     yields.is_counted ? TRAIT_RETRY : 0,
                     &(struct hold){.key = queue_of_code(code.stack_hash)}, NULL);
    yields.is_counted = true;
    yields.first_ns = yields.last_ns = clock_now_ns();
}

void yield_end(uintptr_t site)
{
    if (!yields.count || !may_time())
        return;
    yields.last_ns = clock_now_ns();
    if (yields.is_loop && !yields.is_in_sleep &&
        elapsed_ns(yields.first_ns, yields.last_ns) >= STEP_NS)
        record_step(site);
}

uint64_t yields_end_run(void)
{
    uint32_t count = yields.count;
    yields.count = 0;
    bool lead_here = count <= MOST_YIELDS && !yields.has_slept && may_time() &&
                     elapsed_ns(yields.last_ns, clock_now_ns()) <= LONGEST_GAP_NS;
    return lead_here ? yields.first_ns : 0;
}
