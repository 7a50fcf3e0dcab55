#include "shim/wait.h"

#include "shim/blame.h"
#include "shim/classes.h"
#include "shim/clock.h"
#include "shim/labels.h"
#include "shim/live_waits.h"
#include "shim/modules.h"
#include "shim/record.h"
#include "shim/section.h"
#include "shim/tuning.h"

/* Beside a wait this long, recording it under the lock is negligible. */
#define LONG_WAIT_NS 200000

/* A wait over this many kernel ticks shows on the coarse clock, so hybrid never misses one. */
#define STALL_TICKS 3

/* Passing a wait on untimed costs about this many readings of the clock. */
#define UNTIMED_WAIT_READS 3

#define CERTAIN UINT32_MAX

/* One wait, from the moment the lock is found busy. */
struct wait {
    const struct call *call;
    struct instance *instance; /* NULL if there was no room */
    uint64_t coarse_ns;
    uint64_t began_ns;   /* 0 if the wait is not timed */
    uint64_t blocked_ns; /* when the shim was done and the real function was called */
    uint64_t notable_ns; /* a shorter wait needs nothing more */
    struct lockprof_plan plan;
    uint32_t blame_weight; /* 0 if it is not tracked */
    segment_address site;
    uint16_t class;
    uint16_t stack;
    bool has_stack;
    bool is_exact;
};

static uint32_t next_thinning_bits(void)
{
    uint32_t bits = self.thinning_bits;
    bits ^= bits << 13;
    bits ^= bits >> 17;
    bits ^= bits << 5;
    return self.thinning_bits = bits;
}

/* A frantic lock's waits are thinned before any section, by a share that holds for one tick. */
static uint32_t timed_share(const struct wait *wait)
{
    const struct instance *instance = wait->instance;
    bool applies = instance && wait->coarse_ns < load_relaxed(instance->thinned_until_ns) &&
                   self.segment_id == process->segment_id && self.waiter &&
                   instance_is_current(instance, wait->call->lock, wait->call->primitive->kind);
    return applies ? load_relaxed(instance->timed_of_2_32) : CERTAIN;
}

static void thin_for_a_tick(const struct wait *wait, double probability)
{
    if (!wait->instance || wait->is_exact || probability > 0.9)
        return;
    store_relaxed(wait->instance->timed_of_2_32, (uint32_t)(probability * 0x1p32) + 1);
    store_relaxed(wait->instance->thinned_until_ns, wait->coarse_ns + 1);
}

static void make_plan(struct wait *wait, uint32_t share, uint64_t now_ns)
{
    struct lockprof_plan *plan = &wait->plan;
    lockprof_sampler_plan(&shim.sampler, wait->instance ? &wait->instance->sampling : NULL, now_ns,
                          &self.random, plan);
    if (share == CERTAIN) {
        thin_for_a_tick(wait, plan->time_probability);
        return;
    }
    /* The draw that let this wait through is the one that counts. */
    double probability = share * 0x1p-32;
    plan->draw *= probability;
    plan->time_probability = probability;
    if (plan->track_probability > probability)
        plan->track_probability = probability;
    if (plan->capture_probability > probability)
        plan->capture_probability = probability;
}

static void start_tracking(struct wait *wait)
{
    /* Rounded at random, by the draw, so that a whole number is right on average. */
    double weight = (1 + wait->plan.draw) / wait->plan.track_probability;
    wait->blame_weight = weight < BLAME_MAX_WEIGHT ? (uint32_t)weight : BLAME_MAX_WEIGHT;
    blame_waiter_comes(wait->instance, wait->blame_weight, wait->began_ns);
}

static void follow_plan(struct wait *wait, uint64_t now_ns)
{
    const struct lockprof_plan *plan = &wait->plan;
    if (plan->draw >= plan->time_probability && !wait->is_exact)
        return;
    wait->began_ns = now_ns;
    bool is_tracked = plan->draw < plan->track_probability;
    wait->notable_ns =
        is_tracked || wait->is_exact ? 0 : (uint64_t)lockprof_sampler_long_wait_ns(&shim.sampler);
    if (is_tracked && wait->instance && !lock_kind_is_idle(wait->call->primitive->kind))
        start_tracking(wait);
    if (plan->draw < plan->capture_probability) {
        wait->stack = record_stack();
        wait->has_stack = true;
    }
}

static never_inline void begin_in_section(struct wait *wait, uint32_t share, uint64_t now_ns)
{
    const struct call *call = wait->call;
    enum lock_kind kind = call->primitive->kind;
    wait->instance = instance_for(call->lock, kind, now_ns);
    if (!wait->instance)
        process_flag(SEGMENT_NO_LOCK_STATE);
    wait->class = wait->instance ? load_relaxed(wait->instance->class) : 0;
    if (!wait->class)
        wait->class = class_of(call->lock, kind, FILL_ALL).class;
    live_wait_prepare();
    if (!tuning_is_enabled()) {
        thin_for_a_tick(wait, 0);
        return;
    }
    wait->is_exact = shim.settings.tunables.exact_counters;
    make_plan(wait, share, now_ns);
    follow_plan(wait, now_ns);
    wait->site = module_address(call->site - 1) + 1;
}

/* False if the wait is to be passed on unseen. */
static bool begin(struct wait *wait)
{
    wait->instance = instance_find(wait->call->lock);
    uint32_t share = timed_share(wait);
    if (share != CERTAIN && next_thinning_bits() >= share) {
        wait->class = load_relaxed(wait->instance->class);
        wait->site = module_address_if_known(wait->call->site);
        budget_count_unsampled(UNTIMED_WAIT_READS);
        return tuning_is_enabled();
    }
    struct section section;
    if (!section_enter(&section, 0))
        return false;
    begin_in_section(wait, share, section.began_ns);
    wait->blocked_ns = section_leave(&section, ACCOUNT_CONTENDED);
    return tuning_is_enabled() || wait->blame_weight;
}

static bool is_stall(const struct wait *wait)
{
    return elapsed_ns(wait->coarse_ns, clock_coarse_ns()) >
           STALL_TICKS * shim_clock.tick_ns - shim_clock.tick_ns / 2;
}

/* The time that the shim itself took counts as wait only if the lock stayed busy as long again. */
static uint64_t measured_ns(const struct wait *wait, uint64_t now_ns)
{
    if (!wait->began_ns)
        return elapsed_ns(wait->coarse_ns, clock_coarse_ns());
    uint64_t own_ns = elapsed_ns(wait->began_ns, wait->blocked_ns);
    uint64_t blocked_ns = elapsed_ns(wait->blocked_ns, now_ns);
    return blocked_ns + (own_ns < blocked_ns ? own_ns : blocked_ns);
}

static double weigh(const struct wait *wait, uint64_t wait_ns)
{
    /* A stall is seen whether it was timed or not, so it stands for itself alone. */
    bool is_hybrid = shim.sampler.options.policy == LOCKPROF_POLICY_HYBRID;
    if (!wait->began_ns)
        return is_hybrid;
    if (is_hybrid && wait->plan.time_probability < 1 && wait_ns > shim_clock.tick_ns &&
        is_stall(wait))
        return 1;
    struct lockprof_lock_state *lock = wait->instance ? &wait->instance->sampling : NULL;
    return lockprof_sampler_weigh_in_turn(&shim.sampler, lock, &wait->plan, (double)wait_ns);
}

/* Returns whether there is anything to record. */
static never_inline bool describe(const struct wait *wait, struct hold *hold, enum row_role role,
                                  uint64_t now_ns)
{
    const struct lockprof_plan *plan = &wait->plan;
    uint64_t wait_ns = measured_ns(wait, now_ns);
    double weight = weigh(wait, wait_ns);
    bool is_tracked = wait->began_ns && plan->draw < plan->track_probability;
    hold->class = wait->class;
    hold->wait = (struct ended_wait){
        .wait_ns = wait_ns,
        .weight = (float)weight,
        .track_probability = is_tracked ? (float)plan->track_probability : 0,
        .role = role,
        .is_exact = wait->is_exact,
    };
    if (weight > 0) {
        hold->wait.stack = wait->has_stack ? wait->stack : record_stack();
        hold->wait.labels = labels_record();
    }
    return weight > 0 || is_tracked || wait->is_exact;
}

static void end_in_section(const struct wait *wait, struct hold *hold, bool *is_left, bool has_lock,
                           uint64_t now_ns)
{
    struct section section;
    if (!section_enter(&section, now_ns))
        return;
    if (describe(wait, hold, has_lock ? ROLE_WAIT : ROLE_TIMEOUT, section.began_ns)) {
        if (!is_left || !has_lock || hold->wait.wait_ns >= LONG_WAIT_NS) {
            record_wait(hold, section.began_ns);
            hold->wait = (struct ended_wait){0};
        }
        /* Even with nothing left to record, the entry says where the lock was taken. */
        if (is_left)
            *is_left = has_lock;
    }
    section_leave_quickly(&section, ACCOUNT_CONTENDED);
}

static void end(const struct wait *wait, struct hold *hold, bool *is_left, int result)
{
    bool has_lock = call_succeeded(wait->call, result);
    bool is_due = has_lock && wait->instance && blame_is_due(wait->instance);
    uint64_t now_ns = wait->began_ns || is_due ? clock_now_ns() : 0;
    if (wait->blame_weight)
        blame_waiter_goes(wait->instance, wait->blame_weight, now_ns);
    if (is_due)
        blame_wake_up(wait->instance, now_ns);
    if (now_ns)
        self.spent_ns[ACCOUNT_CONTENDED] += shim_clock.read_ns;

    if (!has_lock && result != wait->call->primitive->timed_out)
        return;
    if (wait->began_ns ? measured_ns(wait, now_ns) >= wait->notable_ns : is_stall(wait))
        end_in_section(wait, hold, is_left, has_lock, now_ns);
}

int wait_for_lock(const struct call *call, struct hold *hold, bool *is_left)
{
    if (self.is_busy || process_phase() == PHASE_OFF)
        return call->primitive->block(call);
    struct wait wait = {.call = call, .coarse_ns = clock_coarse_ns()};
    if (!begin(&wait))
        return call->primitive->block(call);

    uint64_t segment_id = self.segment_id;
    struct segment_waiter *waiter =
        live_wait_begin(call, wait.class, wait.site, wait.stack, wait.coarse_ns);
    int result = call->primitive->block(call);
    /* A signal handler may have forked, or another thread forbidden the clock. */
    if (segment_id != process->segment_id)
        return result;
    live_wait_end(waiter);
    if (!shim.is_stopped)
        end(&wait, hold, is_left, result);
    return result;
}
