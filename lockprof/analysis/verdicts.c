#include "lockprof/analysis/verdicts.h"

#include "lockprof/analysis/thresholds.h"
#include "lockprof/base/names.h"
#include "lockprof/profile/describe.h"

#define LOCK(reason) ((struct verdict){GROUP_LOCK, reason, false})
#define OTHER(reason) ((struct verdict){GROUP_OTHER, reason, false})
#define IDLE(reason) ((struct verdict){GROUP_IDLE, reason, false})

static bool is_mostly(double part, double whole)
{
    return part > MOST * whole;
}

static bool is_observed(const struct behaviour *seen)
{
    return is_mostly(seen->observed_ns, seen->asleep_ns);
}

/* A wait that polls times out too, but a wake ends it in the end, and is blamed for all of it. */
static bool is_timer(const struct behaviour *seen)
{
    if (is_observed(seen))
        return seen->timed_out_ns >= WHOLE_SHARE * seen->asleep_ns;
    return is_mostly(seen->timed_out_ns, seen->asleep_ns) &&
           !is_mostly(seen->woken_ns, seen->asleep_ns);
}

static bool is_in_mid_work(const struct place *place)
{
    return place->junctions >= WORK_JUNCTIONS || place->below >= WORK_FRAMES;
}

static struct verdict in_mid_work(const struct behaviour *seen, const struct place *place)
{
    bool stirs = seen->woken_ns > 0 || seen->stirring_ns > 0;
    if (place->kin < 2)
        return stirs && !is_timer(seen) ? OTHER("one thread waits there for another's work")
                                        : IDLE("one thread rests there");
    if (is_timer(seen))
        return is_observed(seen) ? OTHER("threads sleep in mid-work, perhaps only for a set time")
                                 : IDLE("it mostly times out");
    if (is_observed(seen) ? place->strangers_running >= MOST
                          : is_mostly(place->by_busy_stranger_ns, seen->woken_ns))
        return OTHER("its threads wait in mid-work for others, which are busy");
    return LOCK("threads sleep there in the middle of their work");
}

static struct verdict from_outside(const struct behaviour *seen, const struct place *place)
{
    if (is_timer(seen))
        return IDLE("it was only seen to time out");
    bool stirs = is_mostly(seen->stirring_ns, seen->asleep_ns);
    if (place->sleepers > 1 && place->depth >= (stirs ? 1 : 2) * DEEP_FRAMES)
        return OTHER("it is deep in its threads' code, and its wakers cannot be seen from outside");
    bool may_be_lock = place->sleepers > 1 && stirs;
    if (may_be_lock && place->strangers_running < NOTABLE_THREADS && place->kin == place->sleepers)
        return OTHER("its sleepers must wake each other, as no other thread runs");
    return (struct verdict){GROUP_IDLE, "its threads seem to wait there for work",
                            .is_doubtful = may_be_lock && place->is_only_wait};
}

static struct verdict by_outsiders(const struct behaviour *seen, const struct place *place)
{
    /* A lock whose slow holder never waits looks like this, and so does a pool woken in a chain. */
    if (is_mostly(seen->sleeps_among_peers, seen->sleeps))
        return OTHER("its sleepers wake each other, after another thread has");
    if (seen->by_peer_ns >= SELDOM * seen->woken_ns)
        return OTHER("its sleepers only sometimes wake it");
    if (place->sleepers > 1 && place->depth >= DEEP_FRAMES)
        return OTHER("other threads wake it, but it is deep in its threads' code");
    /* A thread that only hands something on, and sleeps again, was waiting for room. */
    if (seen->sleeps >= FEW_SLEEPS && is_mostly(seen->feeding_sleeps, seen->sleeps) &&
        !is_mostly(seen->in_crowd_ns, seen->woken_ns) && place->sleepers > 1)
        return OTHER("its threads do little but wait for a slower one");
    return IDLE("other threads wake it, as to bring work");
}

static struct verdict by_peers(const struct profile_lock *lock, const struct behaviour *seen,
                               const struct place *place)
{
    if (place->sleepers == 1 && is_mostly(place->by_busy_stranger_ns, seen->woken_ns) &&
        lock->kind == LOCK_CONDITION)
        return OTHER("one thread waits there for others, which are busy");
    bool is_seldom_futile =
        seen->futile_sleeps < SELDOM * seen->sleeps || seen->sleeps < FEW_SLEEPS;
    if (is_mostly(seen->in_crowd_ns, seen->woken_ns) && is_seldom_futile &&
        !is_mostly(seen->sleeps_among_peers, seen->sleeps))
        return OTHER("its sleepers all go on together, as at a barrier");
    /* As when one thread waits for the others to finish, on a condition that they all use. */
    if (is_mostly((double)lock->wait.longest_ns, seen->asleep_ns))
        return OTHER("most of it is one long sleep");
    return LOCK("its sleepers take turns, and wake each other");
}

/* Even a thread's only wait may be a lock. Who wakes it tells. */
static struct verdict at_rest(const struct profile_lock *lock, const struct behaviour *seen,
                              const struct place *place)
{
    if (is_mostly(seen->timed_out_ns, seen->asleep_ns) &&
        !is_mostly(seen->by_peer_ns, seen->asleep_ns))
        return IDLE("it mostly times out");
    if (seen->asleep_ns == 0)
        return (struct verdict){kind_meaning(lock->kind)->group, "no sleep has ended", false};
    if (seen->woken_ns == 0)
        return OTHER("no waker was seen");
    /* A lock is released about as deep as it is taken, unless by a stranger. It is then passed on.
     */
    bool is_passed_on = is_mostly(place->by_stranger_ns, seen->woken_ns) &&
                        is_mostly(seen->sleeps_among_peers, seen->sleeps);
    if (is_mostly(place->from_deeper_ns, seen->woken_ns) && place->depth < DEEP_FRAMES &&
        !is_passed_on)
        return IDLE("threads wake it from inside their work, as to hand some out");
    return is_mostly(seen->by_peer_ns, seen->woken_ns) ? by_peers(lock, seen, place)
                                                       : by_outsiders(seen, place);
}

static struct verdict on_loop(const struct profile *profile, const struct profile_lock *lock,
                              const struct place *place)
{
    const uint32_t near_leaf = 6, depth = profile_stack_at(profile, lock->callers)->depth;
    for (uint32_t i = 0; i < MIN(depth, near_leaf); i++)
        if (name_takes_lock(stack_frame_at(profile, lock->callers, depth - i)->function))
            return LOCK("threads yield or sleep in a loop, in a function that takes a lock");
    return is_in_mid_work(place) && place->kin > 1
               ? OTHER("threads yield in a loop there, in the middle of their work")
               : IDLE("its threads seem to poll there for work");
}

struct verdict verdict_on(const struct profile *profile, const struct profile_lock *lock,
                          const struct behaviour *seen, const struct place *place)
{
    if (!covers_kind(profile->coverage, lock->kind) && seen->woken_ns == 0)
        return (struct verdict){kind_meaning(lock->kind)->group, "wakers were not recorded", false};
    if (strcmp(lock->name, NAME_OTHER) == 0)
        return OTHER("it is a mixture of what a full table left out");
    if (lock->kind == LOCK_LOOP)
        return on_loop(profile, lock, place);
    if (lock->kind == LOCK_BARRIER)
        return OTHER("it is a barrier");
    if (is_mostly(seen->mutex_like_ns, seen->asleep_ns))
        return LOCK("threads sleep on its word as on a mutex's");
    if (is_in_mid_work(place))
        return in_mid_work(seen, place);
    return is_observed(seen) ? from_outside(seen, place) : at_rest(lock, seen, place);
}
