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
#define LONGEST_GAP_AFTER_SLEEP_NS 50000
#define LEAST_RUN_NS 1000000
#define STEP_NS 250000

__thread struct yields yields __attribute__((tls_model("initial-exec")));

static bool may_time(void)
{
    return own_work_is_at_hand() && tuning_is_enabled() && clock_is_cheap();
}

/* On a busy machine a few yields take long. Only the next run shows that no sleep came of them. */
static uint64_t unrecorded_ns(void)
{
    uint64_t length_ns = elapsed_ns(yields.first_ns, yields.last_ns);
    return yields.count > 1 && !yields.is_in_sleep && length_ns >= LEAST_RUN_NS ? length_ns : 0;
}

void yield_begin(bool is_sleep)
{
    if ((is_sleep && !yields.count) || !own_work_set_up() || !may_time())
        return;
    uint64_t now_ns = clock_now_ns();
    /* A thread that has slept comes back with cold caches. */
    uint64_t longest_gap_ns = yields.has_slept ? LONGEST_GAP_AFTER_SLEEP_NS : LONGEST_GAP_NS;
    if (!yields.count || elapsed_ns(yields.last_ns, now_ns) > longest_gap_ns ||
        (is_sleep && yields.is_in_sleep)) {
        yields = (struct yields){
            .first_ns = now_ns, .owed_ns = yields.owed_ns + unrecorded_ns(), .frame = yields.frame};
        if (is_sleep)
            return;
    }
    yields.count += yields.count <= MOST_YIELDS;
    yields.is_loop |= yields.count > MOST_YIELDS || yields.has_slept;
    yields.has_slept |= yields.is_in_sleep = is_sleep;
    budget_count_unsampled(2);
}

static never_inline void record(uintptr_t site, uint64_t began_ns, enum trait trait)
{
    static const struct primitive loop = {LOCK_LOOP, .timed_out = -1};
    struct sleep_site code = {site, .frame = (uintptr_t)__builtin_frame_address(0)};
    sleep_site_find(&code, false);
    wait_record_past(&(struct call){&loop, .site = site}, began_ns, trait,
                     &(struct hold){.key = queue_of_code(code.stack_hash)}, NULL);
    yields.last_ns = clock_now_ns();
}

/* Nothing shows where a loop ends, so it is recorded in steps. */
void yield_end(uintptr_t site)
{
    if (!yields.count || !may_time())
        return;
    yields.last_ns = clock_now_ns();
    if (yields.is_in_sleep)
        return;
    uint32_t frame = (uint32_t)((uintptr_t)__builtin_frame_address(0) ^ site);
    if (yields.owed_ns && yields.frame == frame)
        record(site, yields.last_ns - yields.owed_ns, 0);
    yields.owed_ns = 0;
    yields.frame = frame;
    if (yields.is_loop && elapsed_ns(yields.first_ns, yields.last_ns) >= STEP_NS) {
        record(site, yields.first_ns, yields.is_counted ? TRAIT_RETRY : 0);
        yields.is_counted = true;
        yields.first_ns = yields.last_ns;
    }
}

uint64_t yields_end_run(void)
{
    uint32_t count = yields.count;
    yields.count = 0;
    bool lead_here = count <= MOST_YIELDS && !yields.has_slept && may_time() &&
                     elapsed_ns(yields.last_ns, clock_now_ns()) <= LONGEST_GAP_NS;
    return lead_here ? yields.first_ns : 0;
}
