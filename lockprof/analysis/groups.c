#include "lockprof/analysis/groups.h"

#include "lockprof/analysis/joining.h"
#include "lockprof/analysis/known_frames.h"
#include "lockprof/analysis/verdicts.h"
#include "lockprof/base/pattern.h"
#include "lockprof/base/scratch.h"
#include "lockprof/profile/describe.h"
#include "lockprof/profile/merge.h"
#include "lockprof/profile/observation.h"
#include "lockprof/profile/unknown_holders.h"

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

/* A lock can be built from any library's condition, so evidence outweighs a name that says idle. */
static struct verdict with_known_frame(struct verdict verdict, const struct known_name *frame)
{
    bool names_its_use = g_str_has_prefix(frame->modules ?: "", MODULE_PYTHON_LIBRARY);
    if (frame->value == GROUP_IDLE && verdict.group == GROUP_LOCK && !names_its_use)
        return (struct verdict){GROUP_OTHER, "it is known as idle, but behaves as a lock", false};
    return (struct verdict){frame->value, frame->what, false};
}

static bool any_is_open(const struct profile *profile)
{
    for (guint i = 0; i < profile->locks->len; i++)
        if (is_open(profile_lock_at(profile, i)))
            return true;
    return false;
}

static void judge_sleeps(struct profile *profile, bool uses_known_frames)
{
    g_autofree struct behaviour *behaviours = behaviours_of(profile);
    g_autofree struct place *places = places_of(profile);
    g_autofree struct acquaintance *acquaintances = find_known_frames(profile);
    for (guint i = 0; i < profile->locks->len; i++) {
        struct profile_lock *lock = profile_lock_at(profile, i);
        if (!is_open(lock))
            continue;
        struct verdict verdict = verdict_on(profile, lock, &behaviours[i], &places[i]);
        const struct known_name *frame =
            usual_frame(&acquaintances[i]) ?: known_sleep_of_lock(lock);
        if (frame && uses_known_frames && strcmp(lock->name, NAME_OTHER) != 0)
            verdict = with_known_frame(verdict, frame);
        g_autofree char *reason = g_strconcat(
            frame && verdict.reason == frame->what ? "it is " : "", verdict.reason, NULL);
        lock->group = verdict.group;
        lock->group_is_doubtful = verdict.is_doubtful;
        lock->reason = profile_intern_string(profile, reason);
    }
    joining_name_classes(profile, behaviours, places);
}

static void set_idle(struct profile *profile, struct profile_lock *lock, const char *reason)
{
    if (lock->group_is_fixed)
        return;
    lock->group = GROUP_IDLE;
    lock->reason = profile_intern_string(profile, reason);
}

/* What a runtime waits for in its own code is of no use to a program that cannot be seen in it. */
static void set_housekeeping_aside(struct profile *profile)
{
    g_autofree double *balance_ns = scratch_new(double, profile->locks->len);
    g_autoptr(GHashTable) answers = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < profile->rows->len + profile->live_waits->len; i++) {
        bool is_row = i < profile->rows->len;
        const struct profile_wait *live =
            is_row ? NULL : profile_wait_at(profile->live_waits, i - profile->rows->len);
        const struct row_key *key = is_row ? &profile_row_at(profile, i)->key : &live->key;
        double wait_ns = (double)(is_row ? metric_in_any_group(profile_row_at(profile, i)->metrics,
                                                               METRIC_WAIT_NS)
                                         : live->span.duration_ns);
        const struct profile_frame *site = wait_ns > 0 ? stack_site(profile, key->stack) : NULL;
        if (!site || frame_is_marker(site))
            continue;
        const struct known_name *known = known_sleep_in(profile, key->stack, answers);
        bool is_own = known_value(KNOWN_BLIND_SPOT, "", site->module) &&
                      !(known && known->value == GROUP_LOCK);
        balance_ns[key->lock] += is_own ? wait_ns : -wait_ns;
    }
    for (guint i = 0; i < profile->locks->len; i++)
        if (balance_ns[i] > 0 && profile_lock_at(profile, i)->group != GROUP_IDLE)
            set_idle(profile, profile_lock_at(profile, i), "it is the runtime's own housekeeping");
}

static void judge_locks(struct profile *profile)
{
    g_autofree bool *gates = gates_to_rest(profile);
    for (guint i = 0; i < profile->locks->len; i++)
        if (gates[i])
            set_idle(profile, profile_lock_at(profile, i), "its holder is itself waiting for work");
    if (profile->gaps & GAP_RUNTIME_LOCKS)
        set_housekeeping_aside(profile);
}

static void judge(struct profile *profile, bool uses_known_frames)
{
    unknown_holders_settle(profile);
    for (guint i = 0; i < profile->locks->len; i++) {
        struct profile_lock *lock = profile_lock_at(profile, i);
        if (lock->group_is_fixed || is_open(lock))
            continue;
        lock->group = GROUP_LOCK;
        lock->reason = profile_intern_string(profile, "");
    }
    if (any_is_open(profile))
        judge_sleeps(profile, uses_known_frames);
    if (any_is_open(profile) || profile->observation->times->len || profile->gaps)
        judge_locks(profile);
    profile_move_figures_to_groups(profile);
}

void groups_judge(struct profile *profile)
{
    judge(profile, true);
}

void groups_assign(struct profile *profile)
{
    groups_judge(profile);
    profile_join_classes(profile);
}

void groups_assign_by_behaviour(struct profile *profile)
{
    judge(profile, false);
    profile_join_classes(profile);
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
