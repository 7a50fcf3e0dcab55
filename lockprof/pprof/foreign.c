#include "lockprof/pprof/foreign.h"

#include "lockprof/base/known_names.h"
#include "lockprof/profile/describe.h"

int64_t foreign_unit_scale(const char *unit, const char *wanted)
{
    static const char *const times[] = {UNIT_NS, "microseconds", "milliseconds", "seconds"};
    int64_t scale = 1;
    for (size_t i = 0; strcmp(wanted, UNIT_NS) == 0 && i < G_N_ELEMENTS(times); i++, scale *= 1000)
        if (g_ascii_strcasecmp(unit, times[i]) == 0)
            return scale;
    return g_ascii_strcasecmp(unit, wanted) == 0;
}

uint32_t foreign_lock_of_stack(struct input *input, uint32_t stack)
{
    struct profile *profile = input->profile;
    const struct profile_frame *site = stack_site(profile, stack);
    const char *name = site ? site->function : NAME_UNKNOWN;
    input_spend(input, 1, strlen(name) + sizeof(struct profile_lock));
    if (!known_name(KNOWN_GO_WAIT, stack_leaf_name(profile, stack), ""))
        return profile_intern_lock(profile, name, LOCK_UNKNOWN);

    uint32_t index = profile_intern_lock(profile, name, LOCK_CONDITION);
    struct profile_lock *wait = profile_lock_at(profile, index);
    wait->group = GROUP_OTHER;
    wait->group_is_fixed = true;
    wait->reason = profile_intern_string(profile, "it is a channel, select, Cond or WaitGroup");
    return index;
}

void foreign_finish(struct profile *profile)
{
    profile->has_intervals = false;
    profile->used_locks = true;
    profile_move_figures_to_groups(profile);
}

bool foreign_finish_pprof(struct input *input, bool lacks_locks, bool is_of_holders)
{
    struct profile *profile = input->profile;
    if (profile->rows->len == 0)
        return input_fail(input, "the profile is empty: it has no samples (a Go program must call "
                                 "runtime.SetMutexProfileFraction to get any)");
    foreign_finish(profile);
    profile_add_note(profile, "A pprof profile from another tool has no intervals%s.",
                     lacks_locks ? " and names no locks: each is named after the function that "
                                   "used it"
                                 : "");
    if (is_of_holders)
        profile_add_note(profile, "A Go mutex profile has holders' stacks only; its block profile "
                                  "has the waiters'.");
    return true;
}
