#include "lockprof/profile/single_waits.h"

#include "lockprof/base/scratch.h"
#include "lockprof/profile/order.h"
#include "lockprof/profile/stalls.h"

static int longest_first(const void *left, const void *right, void *profile)
{
    const struct profile_wait *a = left, *b = right;
    int order = ORDER_OF(b->span.duration_ns, a->span.duration_ns);
    order = order ?: ORDER_OF(a->span.start_ns, b->span.start_ns);
    order = order ?: order_keys(profile, &a->key, &b->key);
    order = order ?: order_threads(profile, a->owner, b->owner);
    return order ?: g_strcmp0(a->trace_id, b->trace_id);
}

void profile_sort_waits(struct profile *profile)
{
    g_array_sort_with_data(profile->live_waits, longest_first, profile);
    g_array_sort_with_data(profile->exemplars, longest_first, profile);

    g_autofree uint8_t *counts = scratch_new(uint8_t, profile->locks->len);
    struct profile_wait *exemplars = (struct profile_wait *)profile->exemplars->data;
    guint kept = 0, further[2] = {0};
    for (guint i = 0; i < profile->exemplars->len; i++) {
        bool is_first = counts[exemplars[i].key.lock] == 0;
        bool is_idle = profile_lock_at(profile, exemplars[i].key.lock)->group != GROUP_LOCK;
        if (counts[exemplars[i].key.lock] == EXEMPLARS_PER_LOCK ||
            (!is_first && further[is_idle]++ >= EXEMPLARS_IN_ALL))
            continue;
        counts[exemplars[i].key.lock]++;
        exemplars[kept++] = exemplars[i];
    }
    g_array_set_size(profile->exemplars, kept);
    profile_sort_stalls(profile);
}
