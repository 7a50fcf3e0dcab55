#include "lockprof/agent/gains.h"

#include "lockprof/profile/merge.h"

static void free_gain(void *pointer)
{
    struct gain *gain = pointer;
    g_free(gain->service);
    profile_free(gain->profile);
    g_free(gain);
}

GPtrArray *gains_new(void)
{
    return g_ptr_array_new_with_free_func(free_gain);
}

static struct gain *find_known(const GPtrArray *gains, const char *service, int64_t period)
{
    for (guint i = 0; i < gains->len; i++)
        if (gain_at(gains, i)->period == period && strcmp(gain_at(gains, i)->service, service) == 0)
            return gain_at(gains, i);
    return NULL;
}

struct gain *gains_find(GPtrArray *gains, const char *service, int64_t period)
{
    struct gain *gain = find_known(gains, service, period);
    if (!gain) {
        gain = g_new(struct gain, 1);
        *gain = (struct gain){g_strdup(service), period, 0, profile_new()};
        g_ptr_array_add(gains, gain);
    }
    return gain;
}

void gains_move(GPtrArray *into, GPtrArray *from)
{
    while (from->len > 0) {
        struct gain *gain = g_ptr_array_steal_index_fast(from, from->len - 1);
        struct gain *known = find_known(into, gain->service, gain->period);
        if (known) {
            profile_merge(known->profile, gain->profile);
            free_gain(gain);
        } else {
            g_ptr_array_add(into, gain);
        }
    }
}
