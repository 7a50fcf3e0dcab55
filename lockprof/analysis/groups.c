#include "lockprof/analysis/groups.h"

#include "lockprof/analysis/behaviour.h"
#include "lockprof/analysis/known_frames.h"
#include "lockprof/analysis/thresholds.h"
#include "lockprof/base/pattern.h"
#include "lockprof/base/scratch.h"
#include "lockprof/profile/unknown_holders.h"

struct verdict {
    enum wait_group group;
    const char *reason;
};

/* How much of a class's sleep was under the known frames of each group. */
struct acquaintance {
    double all_ns, known_ns[GROUP_COUNT];
    const struct known_name *frames[GROUP_COUNT];
};

static bool is_open(const struct profile_lock *lock)
{
    return !lock->group_is_fixed && lock_kind_may_be_idle(lock->kind);
}

static void acquaint(struct acquaintance *sum, const struct known_name *frame, double asleep_ns)
{
    sum->all_ns += asleep_ns;
    if (!frame)
        return;
    sum->known_ns[frame->value] += asleep_ns;
    /* By place in the table, so that the order of rows does not matter. */
    if (!sum->frames[frame->value] || frame < sum->frames[frame->value])
        sum->frames[frame->value] = frame;
}

static struct acquaintance *find_known_frames(const struct profile *profile)
{
    struct acquaintance *sums = scratch_new(struct acquaintance, profile->locks->len);
    g_autoptr(GHashTable) answers = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < profile->rows->len; i++) {
        const struct profile_row *row = profile_row_at(profile, i);
        int64_t asleep_ns = metric_in_any_group(row->metrics, METRIC_WAIT_NS);
        if (asleep_ns > 0 && is_open(profile_lock_at(profile, row->key.lock)))
            acquaint(&sums[row->key.lock], known_sleep_in(profile, row->key.stack, answers),
                     (double)asleep_ns);
    }
    for (guint i = 0; i < profile->live_waits->len; i++) {
        const struct profile_wait *wait = profile_wait_at(profile->live_waits, i);
        if (is_open(profile_lock_at(profile, wait->key.lock)))
            acquaint(&sums[wait->key.lock], known_sleep_in(profile, wait->key.stack, answers),
                     (double)wait->span.duration_ns + 1);
    }
    return sums;
}

static const struct known_name *usual_frame(const struct acquaintance *sum)
{
    for (int group = 0; group < GROUP_COUNT; group++)
        if (sum->known_ns[group] > sum->all_ns / 2)
            return sum->frames[group];
    return NULL;
}

static struct verdict judge_behaviour(enum lock_kind kind, const struct behaviour *seen,
                                      bool wakers_are_recorded)
{
    bool by_peers = seen->by_peer_ns > seen->woken_ns / 2;
    if (seen->timed_out_ns > seen->asleep_ns / 2) {
        if (by_peers && seen->timed_out_ns < (1 - SELDOM) * seen->asleep_ns)
            return (struct verdict){GROUP_OTHER, "it often times out, but its sleepers wake it"};
        return (struct verdict){GROUP_IDLE, "it mostly times out"};
    }
    if (seen->woken_ns == 0 && seen->asleep_ns > 0 && wakers_are_recorded)
        return (struct verdict){GROUP_OTHER, "no waker was seen"};
    if (seen->woken_ns == 0)
        return (struct verdict){kind_meaning(kind)->group, "no waker was seen"};
    /* A lock whose slow holder never waits looks like this, and so does a pool woken in a chain. */
    bool is_passed_on = seen->sleeps_among_peers > seen->sleeps / 2;
    if (!by_peers && is_passed_on)
        return (struct verdict){GROUP_OTHER,
                                "its sleepers wake each other, after another thread has"};
    if (seen->by_peer_ns < SELDOM * seen->woken_ns)
        return (struct verdict){GROUP_IDLE, "its sleepers never wake it"};
    if (!by_peers)
        return (struct verdict){GROUP_OTHER, "its sleepers only sometimes wake it"};
    bool is_seldom_futile =
        seen->futile_sleeps < SELDOM * seen->sleeps || seen->sleeps < FEW_SLEEPS;
    if (seen->in_crowd_ns > seen->woken_ns / 2 && is_seldom_futile && !is_passed_on)
        return (struct verdict){GROUP_OTHER, "its sleepers all go on together, as at a barrier"};
    return (struct verdict){GROUP_LOCK, "its sleepers take turns, and wake each other"};
}

static struct verdict judge_observed(const struct behaviour *seen)
{
    if (seen->mutex_like_ns > seen->observed_ns / 2)
        return (struct verdict){GROUP_LOCK, "threads sleep on its word as on a mutex's"};
    if (seen->between_tasks_ns > seen->observed_ns / 2)
        return (struct verdict){GROUP_IDLE, "its threads seem to wait there for work"};
    return (struct verdict){GROUP_OTHER, "who wakes it cannot be seen from outside"};
}

static struct verdict judge(const struct profile *profile, const struct profile_lock *lock,
                            const struct behaviour *seen, const struct known_name *frame)
{
    if (!covers_kind(profile->coverage, lock->kind) && seen->woken_ns == 0)
        return (struct verdict){kind_meaning(lock->kind)->group, "wakers were not recorded"};
    if (strcmp(lock->name, NAME_OTHER) == 0)
        return (struct verdict){GROUP_OTHER, "it is a mixture of what a full table left out"};
    if (lock->kind == LOCK_BARRIER)
        return (struct verdict){GROUP_OTHER, "it is a barrier"};
    struct verdict verdict =
        seen->observed_ns > seen->asleep_ns / 2
            ? judge_observed(seen)
            : judge_behaviour(lock->kind, seen, profile->coverage.traits & TRAIT_PEER);
    /* As when one thread waits for the others to finish, on a condition that they all use. */
    if (verdict.group == GROUP_LOCK && seen->observed_ns == 0 &&
        (double)lock->wait.longest_ns > seen->asleep_ns / 2)
        verdict = (struct verdict){GROUP_OTHER, "most of it is one long sleep"};
    if (!frame)
        return verdict;
    /* A lock can be built from any library's condition. */
    if (frame->value == GROUP_IDLE && verdict.group == GROUP_LOCK)
        return (struct verdict){GROUP_OTHER, "it is known as idle, but its sleepers take turns"};
    return (struct verdict){frame->value, frame->what};
}

static bool any_is_open(const struct profile *profile)
{
    for (guint i = 0; i < profile->locks->len; i++)
        if (is_open(profile_lock_at(profile, i)))
            return true;
    return false;
}

void groups_assign(struct profile *profile)
{
    unknown_holders_settle(profile);
    if (!any_is_open(profile))
        return;
    g_autofree struct behaviour *behaviours = behaviours_of(profile);
    g_autofree struct acquaintance *acquaintances = find_known_frames(profile);
    for (guint i = 0; i < profile->locks->len; i++) {
        struct profile_lock *lock = profile_lock_at(profile, i);
        if (!is_open(lock))
            continue;
        const struct known_name *frame =
            usual_frame(&acquaintances[i]) ?: known_sleep_of_lock(lock);
        struct verdict verdict = judge(profile, lock, &behaviours[i], frame);
        g_autofree char *reason = g_strconcat(
            frame && verdict.reason == frame->what ? "it is " : "", verdict.reason, NULL);
        lock->group = verdict.group;
        lock->reason = profile_intern_string(profile, reason);
    }
    profile_move_figures_to_groups(profile);
}

void overrules_clear(struct overrules *overrules)
{
    g_clear_pointer(&overrules->as_lock, g_strfreev);
    g_clear_pointer(&overrules->as_idle, g_strfreev);
}

static bool passes_through(const struct profile *profile, uint32_t stack, const bool *frames)
{
    const struct profile_stack *path = profile_stack_at(profile, stack);
    for (uint32_t i = 0; i < path->depth; i++)
        if (frames[path->frames[i]])
            return true;
    return false;
}

/* Marks the classes of which most of the wait is under a function that `glob` matches. */
static void match_by_code(const struct profile *profile, const char *glob, bool *matched)
{
    g_autofree bool *frames = scratch_new(bool, profile->frames->len);
    for (guint i = 0; i < profile->frames->len; i++)
        frames[i] = glob_matches(glob, profile_frame_at(profile, i)->function);
    g_autofree double *balance_ns = scratch_new(double, profile->locks->len);
    for (guint i = 0; i < profile->rows->len; i++) {
        const struct profile_row *row = profile_row_at(profile, i);
        double wait_ns = (double)metric_in_any_group(row->metrics, METRIC_WAIT_NS);
        balance_ns[row->key.lock] +=
            passes_through(profile, row->key.stack, frames) ? wait_ns : -wait_ns;
    }
    for (guint i = 0; i < profile->locks->len; i++)
        matched[i] |= balance_ns[i] > 0;
}

static void overrule(struct profile *profile, const char *pattern, enum wait_group group,
                     const char *option, bool is_standing)
{
    g_autofree char *glob = pattern_to_glob(pattern);
    g_autofree bool *matched = scratch_new(bool, profile->locks->len);
    bool any = false;
    for (guint i = 0; i < profile->locks->len; i++)
        any |= matched[i] = glob_matches(glob, profile_lock_at(profile, i)->name);
    /* A name is the narrower choice: a function may wait for several things. */
    if (!any || is_standing)
        match_by_code(profile, glob, matched);

    g_autofree char *reason = g_strdup_printf("%s says so", option);
    for (guint i = 0; i < profile->locks->len; i++) {
        struct profile_lock *lock = profile_lock_at(profile, i);
        if (!matched[i])
            continue;
        any = lock->group_is_fixed = true;
        lock->group = group;
        lock->reason = profile_intern_string(profile, reason);
    }
    if (!any && !is_standing)
        profile_add_note(profile, "%s %s matches no class of wait.", option, pattern);
}

void groups_overrule(struct profile *profile, const struct overrules *overrules)
{
    for (char **pattern = overrules->as_lock; pattern && *pattern; pattern++)
        overrule(profile, *pattern, GROUP_LOCK, "--as-lock", overrules->is_standing);
    for (char **pattern = overrules->as_idle; pattern && *pattern; pattern++)
        overrule(profile, *pattern, GROUP_IDLE, "--as-idle", overrules->is_standing);
    if (overrules->as_lock || overrules->as_idle)
        profile_move_figures_to_groups(profile);
}
