#include "lockprof/analysis/joining.h"

#include "lockprof/analysis/known_frames.h"
#include "lockprof/analysis/sleep_name.h"
#include "lockprof/analysis/thresholds.h"
#include "lockprof/base/names.h"
#include "lockprof/base/scratch.h"
#include "lockprof/profile/describe.h"
#include "lockprof/profile/order.h"
#include "lockprof/profile/wrappers.h"

/* Further out, a function that waits is running tasks meanwhile. */
#define WAIT_FRAMES 12

struct member {
    struct profile_lock *lock;
    double asleep_ns;
    uint32_t stack;
    uint32_t depth;                     /* of the next frame outwards; 0 if there is none */
    const struct profile_frame *caller; /* that frame */
    bool is_well_known;
};

static void step_outwards(const struct profile *profile, struct member *member, uint32_t depth)
{
    const uint32_t *frames = profile_stack_at(profile, member->stack)->frames;
    while (depth > 0 && profile_frame_is_plumbing(profile, frames[depth - 1]))
        depth--;
    const struct profile_frame *caller = stack_frame_at(profile, member->stack, depth);
    bool says_nothing =
        !caller || frame_is_marker(caller) || known_name(KNOWN_THREAD_START, caller->function, "");
    member->caller = says_nothing ? NULL : caller;
    member->depth = member->caller ? depth : 0;
}

static void name_by_caller(struct profile *profile, struct member *member)
{
    const struct profile_frame *caller = member->caller;
    g_autofree char *name = site_name_of(caller->function, caller->file, caller->line);
    member->lock->joined_name = profile_intern_string(profile, name);
    member->is_well_known = false;
    step_outwards(profile, member, member->depth - 1);
}

/* A class keeps only its innermost callers. The whole stack of a sleep may show more wrappers. */
static struct member member_of(struct profile *profile, struct profile_lock *lock, uint32_t whole)
{
    bool is_deeper =
        profile_stack_at(profile, whole)->depth > profile_stack_at(profile, lock->callers)->depth;
    struct member member = {lock, .stack = is_deeper ? whole : lock->callers};
    uint32_t depth = profile_stack_at(profile, member.stack)->depth;
    g_autofree const struct profile_frame **frames =
        scratch_new(const struct profile_frame *, depth);
    for (uint32_t i = 0; i < depth; i++)
        frames[i] = stack_frame_at(profile, member.stack, depth - i);
    struct sleep_naming naming = sleep_naming_of(frames, depth, lock->kind);
    member.is_well_known = naming.is_well_known;
    /* All that a function named as a wait calls is only its means of waiting. */
    size_t named = naming.first + naming.count, inside = named;
    for (size_t i = named;
         !known_sleep_in(profile, member.stack, NULL) && i < MIN(depth, WAIT_FRAMES); i++)
        inside = name_is_wait(frames[i]->function) ? i + 1 : inside;
    step_outwards(profile, &member, depth - (uint32_t)inside);
    if (inside > named && member.caller)
        name_by_caller(profile, &member);
    return member;
}

static int order_callers(const struct member *a, const struct member *b)
{
    if (!a->caller || !b->caller)
        return ORDER_OF(!a->caller, !b->caller);
    return strcmp(a->caller->function, b->caller->function)
               ?: ORDER_OF(a->caller->line, b->caller->line);
}

static int order_names(const struct member *a, const struct member *b)
{
    return strcmp(a->lock->joined_name, b->lock->joined_name)
               ?: ORDER_OF(a->lock->kind, b->lock->kind);
}

static int order_members(const void *left, const void *right)
{
    return order_names(left, right) ?: order_callers(left, right);
}

static bool have_other_callers(const struct profile *profile, const struct member *a,
                               const struct member *b)
{
    const uint32_t *one = profile_stack_at(profile, a->stack)->frames,
                   *other = profile_stack_at(profile, b->stack)->frames;
    for (uint32_t up = 1; up <= MIN(a->depth, b->depth); up++)
        if (one[a->depth - up] != other[b->depth - up])
            return !frame_is_marker(profile_frame_at(profile, one[a->depth - up])) &&
                   !frame_is_marker(profile_frame_at(profile, other[b->depth - up]));
    return !a->caller != !b->caller;
}

static void name_by_group(struct profile *profile, struct profile_lock *lock)
{
    g_autofree char *name =
        g_strdup_printf("%s, %s", lock->joined_name, wait_group_name(lock->group));
    lock->joined_name =
        lock->group == GROUP_LOCK ? lock->joined_name : profile_intern_string(profile, name);
}

/* For members of one name, in order. Returns whether any has a new name. */
static bool settle(struct profile *profile, struct member *members, size_t count)
{
    double notable_ns = NOTABLE_THREADS * (double)profile_duration_ns(profile);
    const struct member *heaviest = members;
    for (size_t i = 0; i < count; i++)
        heaviest = members[i].asleep_ns > heaviest->asleep_ns ? &members[i] : heaviest;
    unsigned callers = 0;
    bool is_mixed = false, is_wrapper = false;
    for (size_t i = 0; i < count; i++) {
        const struct member *member = &members[i], *last = i ? member - 1 : NULL;
        callers += member->caller &&
                   !(last && last->caller && last->caller->function == member->caller->function);
        bool differs = member->lock->group != heaviest->lock->group &&
                       member->asleep_ns > MIN(notable_ns, SELDOM * heaviest->asleep_ns);
        is_mixed |= differs;
        is_wrapper |= differs && have_other_callers(profile, member, heaviest);
    }
    is_wrapper |= callers >= WRAPPER_CALLERS && !heaviest->is_well_known;
    for (struct member *member = members; member < members + count; member++) {
        if (is_wrapper && member->caller) {
            name_by_caller(profile, member);
        } else if (!is_wrapper && is_mixed) {
            name_by_group(profile, member->lock);
        } else if (!is_wrapper) {
            member->lock->group = heaviest->lock->group;
            member->lock->reason = heaviest->lock->reason;
        }
    }
    return is_wrapper;
}

void joining_name_classes(struct profile *profile, const struct behaviour *behaviours,
                          const struct place *places)
{
    g_autofree struct member *members = scratch_new(struct member, profile->locks->len);
    size_t count = 0;
    for (guint i = 0; i < profile->locks->len; i++) {
        struct profile_lock *lock = profile_lock_at(profile, i);
        lock->joined_name = lock->name;
        if (!lock->callers || lock->group_is_fixed)
            continue;
        members[count] = member_of(profile, lock, places[i].stack);
        members[count++].asleep_ns = behaviours[i].asleep_ns + behaviours[i].unended_ns;
    }
    /* Each round moves some member outwards, so stacks run out. */
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        qsort(members, count, sizeof *members, order_members);
        for (size_t first = 0, end = 0; first < count; first = end) {
            while (end < count && order_names(&members[first], &members[end]) == 0)
                end++;
            has_changed |= settle(profile, &members[first], end - first);
        }
    }
}
