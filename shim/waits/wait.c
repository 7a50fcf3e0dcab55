#include "shim/waits/wait.h"

#include "shim/blame/blame.h"
#include "shim/blame/instances.h"
#include "shim/blame/waiter_scan.h"
#include "shim/identity/classes.h"
#include "shim/identity/labels.h"
#include "shim/identity/modules.h"
#include "shim/recording/exemplars.h"
#include "shim/recording/live_waits.h"
#include "shim/recording/sightings.h"
#include "shim/recording/tally.h"
#include "shim/runtime/clock.h"
#include "shim/runtime/tuning.h"
#include "shim/upkeep/budget.h"
#include "shim/upkeep/own_work.h"
#include "shim/waits/record.h"
#include "shim/waits/stalls.h"
#include "shim/waits/thinning.h"

#include <errno.h>
#include <string.h>

/* Steps that need no own work are too brief to time, so the budget is charged a set cost. */
/* In readings of the clock. */
#define PASSING_READS 3
#define TIMING_READS 2
#define WEIGHING_READS 4

static inline void wait_cost_count_passing(void)
{
    budget_count_unsampled(PASSING_READS);
}

static inline void wait_cost_count_weighing(void)
{
    budget_count_watching(WEIGHING_READS);
}

/* Steering can spare the reading at the end of a tracked wait, but not those of the others. */
static inline void wait_cost_count_timing(const struct wait *wait)
{
    if (wait->is_tracked)
        self.spent_ns[ACCOUNT_CONTENDED] += shim_clock.read_ns;
    else
        budget_count_unsampled(TIMING_READS);
}

/* A busy lock's waits are thinned before any own work, by a share that holds for a while. */
always_inline uint32_t wait_tracked_share(const struct instance *instance, wait_key key,
                                          enum lock_kind kind, uint64_t coarse_ns)
{
    bool applies = instance && coarse_ns < load_relaxed(instance->thinned_until_ns) &&
                   load_relaxed(instance->tuning) == (uint8_t)load_relaxed(process->tuning) &&
                   own_work_is_at_hand() && live_wait_has_record() &&
                   instance_is_current(instance, key, kind);
    return applies ? load_relaxed(instance->tracked_of_2_32) : SHARE_CERTAIN;
}

static inline bool wait_is_to_be_timed(const struct wait *wait)
{
    return wait->is_tracked || wait->is_exact || tuning_weighs_long_waits();
}

static inline bool wait_is_long(uint64_t wait_ns)
{
    return tuning_weighs_long_waits() &&
           wait_ns >= tuning_thrifty_ns(load_relaxed(shim.long_wait_ns));
}

/* Renewing a share takes own work that steering cannot spare, for each lock. So it is seldom. */
#define THINNING_NS (WAITER_SCAN_LINGER_NS * 2 / 5)

/* Lets this share of the lock's next waits through the thinning. */
static void wait_thin_for_a_while(const struct wait *wait, double probability)
{
    if (!wait->instance)
        return;
    if (probability > 0.9) {
        if (load_relaxed(wait->instance->thinned_until_ns)) {
            store_relaxed(wait->instance->thinned_until_ns, 0);
            store_relaxed(wait->instance->is_brief, false);
        }
        return;
    }
    store_relaxed(wait->instance->tracked_of_2_32, (uint32_t)(probability * 0x1p32) + 1);
    store_relaxed(wait->instance->thinned_until_ns, wait->coarse_ns + THINNING_NS);
    store_relaxed(wait->instance->tuning, (uint8_t)load_relaxed(process->tuning));
    store_relaxed(wait->instance->is_brief, tuning_is_enabled() && tuning_weighs_long_waits() &&
                                                !tuning_counts_exactly() &&
                                                !load_relaxed(wait->instance->is_shared));
}

static struct lockprof_lock_state *sampling_of(const struct wait *wait)
{
    return wait->instance ? &wait->instance->sampling : NULL;
}

static void wait_plan(struct wait *wait, uint32_t share, uint64_t now_ns)
{
    struct lockprof_plan *plan = &wait->plan;
    lockprof_sampler_plan(&shim.sampler, sampling_of(wait), now_ns, &self.random, plan);
    wait->is_planned = true;
    /* Each tracked wait renews the share, or a burst would keep a quiet lock's. */
    wait_thin_for_a_while(wait, plan->track_probability);
    if (share != SHARE_CERTAIN) {
        /* The draw that let this wait through is the one that counts. */
        plan->track_probability = share * 0x1p-32;
        plan->draw *= plan->track_probability;
        if (plan->capture_probability > plan->track_probability)
            plan->capture_probability = plan->track_probability;
    }
    wait->is_exact = tuning_counts_exactly();
    wait->is_tracked = plan->draw < plan->track_probability;
    wait->began_ns = wait_is_to_be_timed(wait) ? now_ns : 0;
}

/* Sets the weight, in own work or behind its shield. Returns whether the wait is captured. */
static never_inline bool wait_weigh(struct wait *wait, uint64_t wait_ns)
{
    if (!wait->is_planned)
        wait->plan.draw = lockprof_random_uniform(&self.random);
    /* Unless all long waits come here, none may count for its length. */
    double length_ns = wait_is_long(wait_ns) ? (double)wait_ns : 0;
    wait->weight = (float)lockprof_sampler_weigh_in_turn(&shim.sampler, sampling_of(wait),
                                                         &wait->plan, length_ns);
    return wait->weight > 0;
}

/* Most long waits are not captured, and own work for each would cost more than the rest. */
static bool wait_is_captured_for_its_length(struct wait *wait, uint64_t wait_ns)
{
    struct own_work work;
    if (!wait_is_long(wait_ns) || !own_work_shield(&work))
        return false;
    bool is_captured = wait_weigh(wait, wait_ns);
    own_work_unshield(&work);
    wait_cost_count_weighing();
    return is_captured;
}

/* In own work, once the wait is planned. */
static inline void wait_blame_begin(struct wait *wait, uint64_t now_ns)
{
    if (!wait->instance || wait->call->primitive->kind == LOCK_BARRIER ||
        load_relaxed(wait->instance->is_shared))
        return;
    if (wait->is_tracked) {
        /* Rounded at random, by the draw, so that a whole number is right on average. */
        double weight = (1 + wait->plan.draw) / wait->plan.track_probability;
        wait->blame_weight = weight < BLAME_MAX_WEIGHT ? (uint32_t)weight : BLAME_MAX_WEIGHT;
        blame_waiter_comes(wait->instance, wait->blame_weight, wait->began_ns);
    }
    if (wait->plan.track_probability < 1 && tuning_weighs_long_waits())
        waiter_scan_keep_on(wait->instance, now_ns);
}

/*
 * Whether a waiter that has got the lock has waiting to settle, and so needs the time. One that
 * was only woken from a sleep may not have it: wake.c settles for those.
 */
static inline bool wait_blame_is_due(const struct wait *wait)
{
    return wait->instance && !lock_kind_may_be_idle(wait->call->primitive->kind) &&
           blame_is_due(wait->instance);
}

/* What a wait's steps on the board cost, in readings of the clock. */
#define LISTING_READS 12

/* Every wait for a lock that processes share is listed on the board, tracked or not. */
static never_inline void wait_blame_list(struct wait *wait)
{
    wait->ticket = board_wait_begin(load_relaxed(wait->instance->shared_key));
    budget_count_unsampled(LISTING_READS);
}

/* What accrued since the last release was no profiled thread's hold. */
static void keep_rest(const struct wait *wait, int result, uint64_t rest_ns, bool is_wake_up)
{
    struct instance *instance = wait->instance;
    if (!rest_ns)
        return;
    if (result == EOWNERDEAD && wait->call->primitive->kind == LOCK_MUTEX)
        add_relaxed(instance->dead_holder_ns, rest_ns);
    else
        add_relaxed(*(is_wake_up ? &instance->wake_up_ns : &instance->unseen_holder_ns), rest_ns);
}

static void settle(const struct wait *wait, int result, uint64_t now_ns)
{
    /* Several readers wake from one release, so one since this wait began will do too. */
    uint64_t from_ns = load_relaxed(wait->instance->charged_ns);
    if (wait->began_ns && wait->began_ns < from_ns)
        from_ns = wait->began_ns;
    struct charge rest = blame_charge(wait->instance, now_ns, 0);
    if (rest.is_counted)
        add_relaxed(wait->instance->counted_rest_ns, rest.wait_ns);
    keep_rest(wait, result, rest.wait_ns, blame_saw_release(wait->instance, from_ns, now_ns));
}

static void wait_blame_end(const struct wait *wait, int result, bool is_due, uint64_t now_ns)
{
    const struct call *call = wait->call;
    if (wait->blame_weight)
        blame_waiter_goes(wait->instance, wait->blame_weight, now_ns);
    if (is_due)
        settle(wait, result, now_ns);
    if (unlikely(wait->ticket.slot))
        board_wait_end(&wait->ticket);
    if (!call_succeeded(call, result))
        return;
    if (unlikely(wait->ticket.slot) && is_due) {
        struct board_rest rest = board_take_rest(&wait->ticket);
        keep_rest(wait, result, rest.wait_ns, rest.is_wake_up);
    }
    if (lock_is_wanted_from_holder(call->lock, call->primitive->kind, call->primitive->mode))
        sighting_note(call->lock, SIGHTING_TAKEN, sighting_time_ns(now_ns));
}

/* Beside a wait this long, recording it under the lock is negligible. */
#define RECORDED_AT_ONCE_NS 200000

static never_inline void begin_in_own_work(struct wait *wait, uint32_t share, uint64_t now_ns)
{
    const struct call *call = wait->call;
    enum lock_kind kind = call->primitive->kind;
    wait->instance = instance_for(wait->key, kind, USE_CONTENDED, now_ns);
    if (!wait->instance)
        process_flag(SEGMENT_NO_LOCK_STATE);
    wait->class = wait->instance ? load_relaxed(wait->instance->class) : 0;
    if (!wait->class)
        wait->class = class_of(wait->key, kind, USE_CONTENDED).class;
    live_wait_prepare(kind);
    if (!tuning_is_enabled()) {
        wait_thin_for_a_while(wait, 0);
        return;
    }
    wait_plan(wait, share, now_ns);
    if (!wait->is_past)
        wait_blame_begin(wait, now_ns);
    if (wait->plan.draw < wait->plan.capture_probability) {
        wait->stack = record_stack(0);
        wait->has_stack = true;
    }
    wait->site = module_address(call->site - 1) + 1;
}

static never_inline bool begin_planned(struct wait *wait, uint32_t share)
{
    struct own_work work;
    if (!own_work_enter(&work, 0))
        return false;
    own_work_steer_first(&work);
    begin_in_own_work(wait, share, work.began_ns);
    wait->blocked_ns = own_work_leave_quickly(&work, ACCOUNT_CONTENDED);
    return wait->is_planned;
}

/* Such a wait is at most timed, so that it can still be captured if it turns out long. */
always_inline bool begin_thinned(struct wait *wait)
{
    wait_cost_count_passing();
    if (!tuning_is_enabled())
        return false;
    wait->class = load_relaxed(wait->instance->class);
    wait->site = module_address_if_known(wait->call->site);
    wait->is_exact = tuning_counts_exactly();
    if (wait_is_to_be_timed(wait))
        wait->began_ns = wait->blocked_ns = clock_now_ns();
    return true;
}

always_inline bool begin(struct wait *wait, const struct call *call, wait_key key, bool is_past)
{
    if (!own_work_may_come())
        return false;
    /* Copying is faster than the string instruction with which a compiler would clear it. */
    static const struct wait blank;
    const struct wait *source = &blank;
    __asm__("" : "+r"(source));
    *wait = *source;
    wait->call = call;
    wait->key = key;
    wait->instance = instance_find(key);
    wait->coarse_ns = clock_coarse_ns();
    wait->is_past = is_past;
    uint32_t share =
        wait_tracked_share(wait->instance, key, call->primitive->kind, wait->coarse_ns);
    if (!(is_thinned_out(share) ? begin_thinned(wait) : begin_planned(wait, share)))
        return false;
    wait->segment_id = self.segment_id;
    wait->epoch = index_epoch();
    return true;
}

bool wait_begin_again(struct wait *wait, const struct call *call, wait_key key, uint64_t earlier_ns)
{
    if (!begin(wait, call, key, false))
        return false;
    wait->earlier_ns = earlier_ns;
    wait->traits = earlier_ns ? TRAIT_RETRY : 0;
    wait->waiter =
        live_wait_begin(call, call->primitive->kind,
                        &(struct live_wait){key, wait->coarse_ns, wait->began_ns, earlier_ns,
                                            wait->site, wait->class, wait->stack});
    wait->is_unshown = !wait->waiter && !lock_kind_may_be_idle(call->primitive->kind);
    if (unlikely(wait->is_unshown))
        live_wait_begin_unshown(wait->class, wait->coarse_ns);
    if (unlikely(wait->instance && load_relaxed(wait->instance->is_shared)))
        wait_blame_list(wait);
    return true;
}

void wait_fill(struct wait *wait)
{
    memset(&wait->ended_ns, 0, sizeof *wait - offsetof(struct wait, ended_ns));
    wait->epoch = index_epoch(); /* being shown has kept its class */
    wait->is_brief = false;
}

/* The time that the shim itself took counts as wait only if the lock stayed busy as long again. */
static uint64_t measured_ns(const struct wait *wait, uint64_t now_ns)
{
    uint64_t own_ns = elapsed_ns(wait->began_ns, wait->blocked_ns);
    uint64_t blocked_ns = elapsed_ns(wait->blocked_ns, now_ns);
    return blocked_ns + (own_ns < blocked_ns ? own_ns : blocked_ns);
}

/* The last of several tries is sampled, and listed, by the length of them all. */
static uint64_t length_of(const struct wait *wait, bool has_lock, uint64_t wait_ns)
{
    return wait_ns + (has_lock ? wait->earlier_ns : 0);
}

/* A captured wait is counted when it is recorded, so that a reader finds both or neither. */
static void count_uncaptured(const struct wait *wait, uint64_t wait_ns, bool has_lock)
{
    if (!tuning_weighs_long_waits())
        return;
    if (has_lock)
        tally_save(wait->class, wait_ns, wait->coarse_ns);
    else
        tally_add_timeout(wait->class, wait_ns);
}

static never_inline void describe(struct wait *wait, struct hold *hold, enum row_role role,
                                  uint64_t wait_ns)
{
    bool is_captured =
        !wait->is_tracked || wait_weigh(wait, length_of(wait, role == ROLE_WAIT, wait_ns));
    hold->class = wait->class;
    hold->epoch = index_epoch();
    hold->wait = (struct ended_wait){
        .wait_ns = wait_ns,
        .weight = wait->weight,
        .track_probability = wait->is_tracked ? (float)wait->plan.track_probability : 0,
        .role = role,
        .traits = wait->traits,
    };
    if (is_captured) {
        hold->wait.stack = wait->has_stack && wait->stack ? wait->stack : record_stack(wait_ns);
        hold->wait.labels = labels_record();
    } else {
        count_uncaptured(wait, wait_ns, role == ROLE_WAIT);
    }
}

static void end_in_own_work(struct wait *wait, struct hold *hold, bool *is_left, bool has_lock,
                            uint64_t now_ns)
{
    struct own_work work;
    if (!own_work_enter(&work, wait->ended_ns ? 0 : now_ns))
        return;
    describe(wait, hold, has_lock ? ROLE_WAIT : ROLE_TIMEOUT, measured_ns(wait, now_ns));
    if (!is_left || !has_lock || hold->wait.wait_ns >= RECORDED_AT_ONCE_NS) {
        record_wait(hold, now_ns, wait->earlier_ns);
        hold->wait = (struct ended_wait){0};
    }
    /* Even with nothing left to record, the entry says where the lock was taken. */
    if (is_left)
        *is_left = has_lock;
    own_work_leave_quickly(&work, ACCOUNT_CONTENDED);
}

/* A lock's slowest waits are listed whether or not they are sampled. Few waits are such. */
static never_inline void list_uncaptured(const struct wait *wait, uint64_t wait_ns, uint64_t now_ns)
{
    struct own_work work;
    if (!own_work_enter(&work, 0))
        return;
    uint16_t stack = exemplar_has_place(wait->class, wait_ns, now_ns) ? record_stack(wait_ns) : 0;
    exemplar_offer(wait->class, stack, wait_ns, now_ns);
    own_work_leave_quickly(&work, ACCOUNT_CONTENDED);
}

/* A wait that is shown keeps its records from being evicted, but not every wait is shown. */
static never_inline void drop_evicted_indexes(struct wait *wait)
{
    if (!index_keep(TABLE_LOCKS, wait->class, wait->epoch))
        wait->class = wait->call->primitive->kind;
    if (!index_keep(TABLE_STACKS, wait->stack, wait->epoch))
        wait->has_stack = false;
}

static void stop_showing(const struct wait *wait)
{
    if (unlikely(wait->is_unshown))
        live_wait_end_unshown(wait->class, wait->coarse_ns);
    live_wait_end(wait->waiter);
}

void wait_give_up(struct wait *wait)
{
    if (wait->segment_id != process->segment_id)
        return;
    if (wait->is_brief)
        wait_fill(wait);
    stop_showing(wait);
}

void wait_end(struct wait *wait, int result, struct hold *hold, bool *is_left)
{
    if (unlikely(!own_work_goes_on(wait->segment_id))) {
        wait_give_up(wait);
        return;
    }
    bool has_lock = call_succeeded(wait->call, result);
    bool is_due = has_lock && wait_blame_is_due(wait);
    uint64_t now_ns = wait->ended_ns;
    if (!now_ns && (wait->began_ns || is_due))
        now_ns = clock_now_ns();
    wait_blame_end(wait, result, is_due, now_ns);
    stop_showing(wait);
    if (unlikely(wait->epoch != index_epoch()))
        drop_evicted_indexes(wait);
    if (now_ns)
        wait_cost_count_timing(wait);

    if (!wait->began_ns || (!has_lock && result != wait->call->primitive->timed_out))
        return;
    uint64_t wait_ns = measured_ns(wait, now_ns);
    uint64_t length_ns = length_of(wait, has_lock, wait_ns);
    if (unlikely(length_ns >= shim.stall_ns) &&
        wait_is_whole(wait->call->primitive->kind, has_lock))
        stall_note_victim(&(struct stalled_wait){wait->key, wait->instance, wait->class}, length_ns,
                          now_ns);
    if (wait->is_exact)
        record_exactly(wait->class, !wait->earlier_ns, wait_ns);
    if (wait->is_tracked || wait_is_captured_for_its_length(wait, length_ns))
        end_in_own_work(wait, hold, is_left, has_lock, now_ns);
    else
        count_uncaptured(wait, wait_ns, has_lock);
    if (wait_is_long(length_ns) && wait->weight == 0 &&
        wait_is_whole(wait->call->primitive->kind, has_lock) &&
        exemplar_is_wanted(wait->class, length_ns))
        list_uncaptured(wait, length_ns, now_ns);
}

void wait_record_past(const struct call *call, uint64_t began_ns, enum trait trait,
                      struct hold *hold, bool *is_left)
{
    struct wait wait;
    if (!begin(&wait, call, hold->key, true))
        return;
    wait.ended_ns = wait.began_ns;
    wait.began_ns = wait.blocked_ns = wait.began_ns ? began_ns : 0;
    wait.traits = trait;
    wait_end(&wait, 0, hold, is_left);
}
