#include "shim/waits/release.h"

#include "shim/base/wait_key.h"
#include "shim/blame/instances.h"
#include "shim/identity/shared_locks.h"
#include "shim/recording/sightings.h"
#include "shim/runtime/countdowns.h"
#include "shim/runtime/tuning.h"
#include "shim/sharing/board.h"
#include "shim/upkeep/own_work.h"
#include "shim/waits/record.h"
#include "shim/waits/stalls.h"

/* What the steps that need no own work cost, in readings of the clock. */
#define CHARGING_READS 2
#define PICKING_READS 4
#define BOARD_READS 6

/* A timed hold includes one reading, and as much again for leaving the fast path to make it. */
#define HOLD_TIMING_READS 2

void release_begin(struct release *release, const void *lock, enum lock_mode mode)
{
    struct hold *entry = hold_find(lock);
    bool is_current = entry && own_work_is_at_hand();
    release->now_ns = is_current && hold_is_timed(entry) ? entry->until_ns ?: clock_now_ns() : 0;
    release->charge = (struct charge){0};
    release->watched_ns = 0;
    release->has_entry = entry && hold_take_out(entry, &release->hold) && is_current;
    if (!release->has_entry)
        release->hold = (struct hold){.key = key_of_lock(lock), .mode = mode};
}

/* Steering can lower the cost of tracked waits, but not that of looking out for long holds. */
static void count_cost(const struct release *release, uint32_t reads)
{
    if (release->charge.wait_ns && !release->charge.is_counted)
        self.spent_ns[ACCOUNT_CONTENDED] += reads * shim_clock.read_ns;
    else if (release->charge.is_counted && !load_relaxed(release->instance->is_shared))
        budget_count_watching(reads);
    else
        budget_count_unsampled(reads);
}

void release_look_for_sharing(const void *lock, enum lock_kind kind)
{
    if (likely(!lock_may_be_shared(lock, kind)))
        return;
    const struct instance *instance = instance_find(key_of_lock(lock));
    struct own_work work;
    if ((instance && instance_is_current(instance, key_of_lock(lock), kind) &&
         own_work_is_at_hand()) ||
        !own_work_enter(&work, 0))
        return;
    instance_for(key_of_lock(lock), kind, USE_MAY_BE_CONTENDED, work.began_ns);
    own_work_leave_quickly(&work, ACCOUNT_CONTENDED);
}

static struct board_charge charge_from_board(struct release *release)
{
    uint64_t key = load_relaxed(release->instance->shared_key);
    if (!board_has_waiters(key))
        return (struct board_charge){0};
    struct board_charge shared = board_charge(key);
    release->charge.wait_ns += shared.wait_ns;
    release->charge.is_counted = true;
    budget_count_unsampled(BOARD_READS);
    return shared;
}

/*
 * An acquisition is picked before its hold is known, so rare long holds are mostly missed. But
 * waiters see them. `taken_ns` is when this thread got the lock, if others were waiting then.
 */
static void find_watched_part(struct release *release, uint64_t taken_ns)
{
    const struct charge *charge = &release->charge;
    uint64_t least_ns = waiter_scan_least_ns(), since_ns = charge->held_since_ns;
    if (elapsed_ns(charge->from_ns, release->now_ns) < least_ns || !charge->wait_ns ||
        release->hold.mode == MODE_READ || !tuning_weighs_long_waits())
        return;
    if (taken_ns + BLAME_STEP_NS >= charge->from_ns)
        since_ns = taken_ns;
    else if (!charge->is_counted && charge->wait_ns >= least_ns)
        since_ns = waiter_scan(release->instance, charge->from_ns, release->now_ns, self.tid)
                       .held_since_ns;
    if (since_ns && elapsed_ns(since_ns, release->now_ns) >= least_ns)
        release->watched_ns = release->now_ns - since_ns;
}

void release_note_unblamed(const void *lock, const struct instance *instance)
{
    sighting_take_ns(lock);
    /* Where every wait is timed, any waiter makes blame due. */
    if (instance && own_work_is_at_hand() && !tuning_weighs_long_waits())
        sighting_note(lock, SIGHTING_RELEASED, sighting_time_ns(0));
}

void release_take_blame(struct release *release)
{
    const void *lock = lock_of_key(release->hold.key);
    uint64_t taken_ns = lock ? sighting_take_ns(lock) : 0;
    release->instance = instance_find(release->hold.key);
    if (!release->instance || !blame_is_due(release->instance) || !own_work_is_at_hand()) {
        if (lock)
            release_note_unblamed(lock, release->instance);
        return;
    }
    if (!release->now_ns)
        release->now_ns = clock_now_ns();
    blame_note_release(release->instance, release->now_ns);
    release->charge = blame_charge(release->instance, release->now_ns, self.tid);
    struct board_charge shared = {0};
    if (unlikely(load_relaxed(release->instance->is_shared)))
        shared = charge_from_board(release);
    uint64_t stretch_ns =
        shared.waiters ? shared.longest_ns : elapsed_ns(release->charge.from_ns, release->now_ns);
    if (unlikely(stretch_ns >= shim.stall_ns) && release->charge.wait_ns)
        stall_note_holder(release, taken_ns, shared);
    if (lock) {
        find_watched_part(release, taken_ns);
        sighting_note(lock, SIGHTING_RELEASED, release->now_ns);
    }
    count_cost(release, CHARGING_READS);
}

static double blame_probability(const struct release *release)
{
    const struct lockprof_lock_state *sampling = &release->instance->sampling;
    uint64_t size_ns = release->charge.wait_ns > release->watched_ns ? release->charge.wait_ns
                                                                     : release->watched_ns;
    /* Policies that track only what they capture leave charges as they are; the board does not. */
    if (load_relaxed(release->instance->is_shared) && !tuning_weighs_long_waits())
        return lockprof_sampler_rate(&shim.sampler, sampling);
    return lockprof_sampler_blame_probability(&shim.sampler, sampling, (double)size_ns);
}

/* Sets the probability. Returns whether the charge is picked: most are not, and need no own work.
 */
static never_inline bool pick_blame(struct release *release)
{
    struct own_work work;
    if (!load_relaxed(release->instance->class) || !tuning_is_enabled() || !own_work_is_at_hand() ||
        !own_work_shield(&work)) {
        release->watched_ns = 0;
        return false;
    }
    release->probability = blame_probability(release);
    bool is_picked = lockprof_random_uniform(&self.random) < release->probability;
    /* A long hold goes to whichever sample is likelier to have it, whether or not that one did. */
    const struct hold *hold = &release->hold;
    if (release->watched_ns &&
        release->probability <=
            (hold->weight > 0 ? 1 / hold->weight : countdown_probability(lock_of_key(hold->key))))
        release->watched_ns = 0;
    own_work_unshield(&work);
    count_cost(release, PICKING_READS);
    return is_picked;
}

/* A process that only holds a shared lock has no waits from which the sampler could learn. */
static void observe_shared(const struct release *release, uint64_t now_ns)
{
    struct lockprof_plan plan = {.track_probability = release->probability};
    lockprof_sampler_observe(&shim.sampler, &release->instance->sampling, &plan,
                             (double)release->charge.wait_ns, now_ns);
}

/* Returns the account that the work goes to. */
static never_inline enum account record_release(const struct release *release, bool is_blamed,
                                                uint64_t now_ns)
{
    const struct hold *hold = &release->hold;
    uint16_t stack = is_blamed          ? record_stack(release->charge.wait_ns)
                     : hold->weight > 0 ? record_lesser_stack()
                                        : 0;
    if (hold->wait.wait_ns || hold->wait.weight > 0)
        record_wait(hold, now_ns, 0);
    if (hold->weight > 0)
        record_unwatched_hold(
            hold, stack,
            elapsed_ns(hold->since_ns + (uint64_t)HOLD_TIMING_READS * shim_clock.read_ns,
                       release->now_ns),
            release->watched_ns);
    if (is_blamed)
        record_blame(release->instance, hold, stack, release->charge, release->probability);
    if (is_blamed && release->watched_ns)
        record_watched_hold(release->instance, hold, stack, release->watched_ns,
                            release->probability);
    if (is_blamed && load_relaxed(release->instance->is_shared))
        observe_shared(release, now_ns);
    return hold->weight > 0 && !is_blamed ? budget_account_for(hold->weight) : ACCOUNT_CONTENDED;
}

void release_end(struct release *release)
{
    bool is_blamed = release->charge.wait_ns && pick_blame(release);
    struct own_work work;
    if ((release->has_entry || is_blamed) && own_work_enter(&work, 0))
        own_work_leave(&work, record_release(release, is_blamed, work.began_ns));
}
