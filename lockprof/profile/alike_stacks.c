#include "lockprof/profile/alike_stacks.h"

#include "lockprof/base/index.h"
#include "lockprof/base/scratch.h"

static bool has_names(const struct profile *profile, uint32_t id, const GPtrArray *names)
{
    const struct profile_stack *stack = profile_stack_at(profile, id);
    if (stack->depth != names->len)
        return false;
    for (uint32_t i = 0; i < stack->depth; i++)
        if (profile_frame_at(profile, stack->frames[i])->function != names->pdata[i])
            return false;
    return true;
}

uint32_t *find_alike_stacks(const struct profile *profile)
{
    uint32_t *alike = g_new(uint32_t, profile->stacks->len);
    g_autofree uint32_t *firsts = scratch_new(uint32_t, profile->stacks->len);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    struct index index = {0};
    index_reserve(&index, profile->stacks->len);
    for (guint i = 0; i < profile->stacks->len; i++) {
        const struct profile_stack *stack = profile_stack_at(profile, i);
        g_ptr_array_set_size(names, (gint)stack->depth);
        for (uint32_t j = 0; j < stack->depth; j++)
            names->pdata[j] = (void *)profile_frame_at(profile, stack->frames[j])->function;
        alike[i] = i;
        struct index_search search =
            index_search(&index, names->pdata, names->len * sizeof(void *));
        for (uint32_t id; alike[i] == i && index_next(&search, &id);)
            if (has_names(profile, firsts[id], names))
                alike[i] = firsts[id];
        if (alike[i] == i)
            firsts[index_add(&search)] = i;
    }
    index_clear(&index);
    return alike;
}
