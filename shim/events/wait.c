#include "shim/events/wait.h"

#include "shim/events/instances.h"
#include "shim/events/record.h"
#include "shim/events/wait_blame.h"
#include "shim/events/wait_cost.h"
#include "shim/events/wait_sampling.h"
#include "shim/identity/classes.h"
#include "shim/identity/labels.h"
#include "shim/identity/modules.h"
#include "shim/recording/exemplars.h"
#include "shim/recording/live_waits.h"
#include "shim/recording/tally.h"

/* Beside a wait this long, recording it under the lock is negligible. */
#define RECORDED_AT_ONCE_NS 200000

static never_inline void begin_in_own_work(struct wait *wait, uint32_t share, uint64_t now_ns)
{
    const struct call *call = wait->call;
    enum lock_kind kind = call->primitive->kind;
    wait->instance = instance_for(call->lock, kind, USE_CONTENDED, now_ns);
    if (!wait->instance)
        process_flag(SEGMENT_NO_LOCK_STATE);
    wait->class = wait->instance ? load_relaxed(wait->instance->class) : 0;
    if (!wait->class)
        wait->class = class_of(call->lock, kind, USE_CONTENDED).class;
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

static bool begin_planned(struct wait *wait, uint32_t share)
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
static bool begin_thinned(struct wait *wait)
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

static bool begin(struct wait *wait, const struct call *call, bool is_past)
{
    if (self.is_busy || process_phase() == PHASE_OFF)
        return false;
    *wait = (struct wait){.call = call,
                          .instance = instance_find(call->lock),
                          .coarse_ns = clock_coarse_ns(),
                          .is_past = is_past};
    uint32_t share =
        wait_tracked_share(wait->instance, call->lock, call->primitive->kind, wait->coarse_ns);
    if (!(is_thinned_out(share) ? begin_thinned(wait) : begin_planned(wait, share)))
        return false;
    wait->segment_id = self.segment_id;
    wait->epoch = index_epoch();
    return true;
}

bool wait_begin(struct wait *wait, const struct call *call)
{
    if (!begin(wait, call, false))
        return false;
    wait->waiter = live_wait_begin(call, &(struct live_wait){wait->coarse_ns, wait->began_ns,
                                                             wait->site, wait->class, wait->stack});
    wait->is_unshown = !wait->waiter && !lock_kind_may_be_idle(call->primitive->kind);
    if (unlikely(wait->is_unshown))
        live_wait_begin_unshown(wait->class, wait->coarse_ns);
    if (unlikely(wait->instance && load_relaxed(wait->instance->is_shared)))
        wait_blame_list(wait);
    return true;
}

/* The time that the shim itself took counts as wait only if the lock stayed busy as long again. */
static uint64_t measured_ns(const struct wait *wait, uint64_t now_ns)
{
    uint64_t own_ns = elapsed_ns(wait->began_ns, wait->blocked_ns);
    uint64_t blocked_ns = elapsed_ns(wait->blocked_ns, now_ns);
    return blocked_ns + (own_ns < blocked_ns ? own_ns : blocked_ns);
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
    bool is_captured = !wait->is_tracked || wait_weigh(wait, wait_ns);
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
        record_wait(hold, now_ns);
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

void wait_end(struct wait *wait, int result, struct hold *hold, bool *is_left)
{
    /* A signal handler may have forked, or another thread forbidden the clock. */
    if (wait->segment_id != process->segment_id)
        return;
    if (unlikely(wait->is_unshown))
        live_wait_end_unshown(wait->class, wait->coarse_ns);
    if (shim.is_stopped) {
        live_wait_end(wait->waiter);
        return;
    }
    if (unlikely(wait->epoch != index_epoch()))
        drop_evicted_indexes(wait);
    bool has_lock = call_succeeded(wait->call, result);
    bool is_due = has_lock && wait_blame_is_due(wait);
    uint64_t now_ns = wait->ended_ns;
    if (!now_ns && (wait->began_ns || is_due))
        now_ns = clock_now_ns();
    wait_blame_end(wait, result, is_due, now_ns);
    live_wait_end(wait->waiter);
    if (now_ns)
        wait_cost_count_timing(wait);

    if (!wait->began_ns || (!has_lock && result != wait->call->primitive->timed_out))
        return;
    uint64_t wait_ns = measured_ns(wait, now_ns);
    if (wait->is_exact)
        record_exactly(wait->class, wait_ns);
    if (wait->is_tracked || wait_is_captured_for_its_length(wait, wait_ns))
        end_in_own_work(wait, hold, is_left, has_lock, now_ns);
    else
        count_uncaptured(wait, wait_ns, has_lock);
    if (wait_is_long(wait_ns) && wait->weight == 0 && exemplar_is_wanted(wait->class, wait_ns))
        list_uncaptured(wait, wait_ns, now_ns);
}

void wait_record_past(const struct call *call, uint64_t began_ns, enum trait trait,
                      struct hold *hold, bool *is_left)
{
    struct wait wait;
    if (!begin(&wait, call, true))
        return;
    wait.ended_ns = wait.began_ns;
    wait.began_ns = wait.blocked_ns = wait.began_ns ? began_ns : 0;
    wait.traits = trait;
    wait_end(&wait, 0, hold, is_left);
}
