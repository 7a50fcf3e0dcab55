#include "lockprof/analysis/causes.h"

#include "lockprof/base/scratch.h"
#include "lockprof/profile/order.h"

/* A lock's wait, and how much of it the observer saw. */
struct scale {
    struct estimate wait_ns;
    double seen_ns;
};

static struct scale *scales_of(const struct summary *summary, uint32_t lock)
{
    const struct profile *profile = summary->profile;
    struct scale *scales = scratch_new(struct scale, profile->locks->len);
    for (guint i = 0; i < summary->locks->len; i++) {
        const struct group *totals = group_at(summary->locks, i);
        if (lock == EVERY_LOCK || lock == totals->key.lock)
            scales[totals->key.lock].wait_ns = totals->metrics[METRIC_WAIT_NS];
    }
    for (guint i = 0; i < profile->observation->causes->len; i++) {
        const struct profile_cause *cause = profile_cause_at(profile, i);
        scales[cause->key.links[0].lock].seen_ns += (double)cause->wait_ns.value;
    }
    return scales;
}

/* A share is uncertain by its own samples, and the wait that it is a share of by the lock's. */
static struct estimate scaled(struct estimate seen, struct scale scale)
{
    double share = (double)seen.value / scale.seen_ns;
    double factor = (double)scale.wait_ns.value / scale.seen_ns;
    return (struct estimate){saturated(share * (double)scale.wait_ns.value),
                             factor * factor * seen.variance * (1 - share) +
                                 share * share * scale.wait_ns.variance};
}

static int most_wait_first(const void *left, const void *right, void *profile)
{
    const struct profile_cause *a = left, *b = right;
    int order =
        ORDER_OF(b->wait_ns.value, a->wait_ns.value) ?: ORDER_OF(a->key.length, b->key.length);
    for (uint32_t i = 0; !order && i < a->key.length; i++)
        order = order_locks(profile, a->key.links[i].lock, b->key.links[i].lock)
                    ?: order_stacks(profile, a->key.links[i].stack, b->key.links[i].stack);
    return order ?: ORDER_OF(a->key.state, b->key.state) ?: strcmp(a->key.call, b->key.call) ?: strcmp(a->key.file, b->key.file);
}

/* A cause in the making: its key with first_alike stacks, and the part that gives the lines. */
struct alike {
    struct cause_key key;
    const struct profile_cause *heaviest;
    struct estimate seen_ns;
};

GArray *causes_of(const struct summary *summary, uint32_t lock)
{
    const struct profile *profile = summary->profile;
    GArray *causes = g_array_new(FALSE, FALSE, sizeof(struct profile_cause));
    if (profile->observation->causes->len == 0)
        return causes;
    g_autofree struct scale *scales = scales_of(summary, lock);
    g_autoptr(GArray) sums = g_array_new(FALSE, TRUE, sizeof(struct alike));
    struct index index = {0};
    for (guint i = 0; i < profile->observation->causes->len; i++) {
        const struct profile_cause *part = profile_cause_at(profile, i);
        if (scales[part->key.links[0].lock].wait_ns.value <= 0 || part->wait_ns.value <= 0)
            continue;
        struct cause_key key = part->key;
        for (uint32_t j = 0; j < key.length; j++)
            key.links[j].stack = summary_first_alike(summary, key.links[j].stack);
        struct alike *sum = index_entry(&index, sums, &key, sizeof key);
        estimate_add(&sum->seen_ns, part->wait_ns);
        if (!sum->heaviest || part->wait_ns.value > sum->heaviest->wait_ns.value)
            sum->heaviest = part;
    }
    index_clear(&index);
    for (guint i = 0; i < sums->len; i++) {
        const struct alike *sum = &g_array_index(sums, struct alike, i);
        struct profile_cause cause = {sum->heaviest->key,
                                      scaled(sum->seen_ns, scales[sum->key.links[0].lock])};
        if (cause.key.state == STATE_IDLE || cause.key.state == STATE_UNEXPLAINED)
            cause.key.state = STATE_WAITING;
        g_array_append_val(causes, cause);
    }
    g_array_sort_with_data(causes, most_wait_first, (void *)profile);
    return causes;
}
