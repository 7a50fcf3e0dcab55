#include "lockprof/analysis/nested_waits.h"

#include "lockprof/analysis/advice.h"
#include "lockprof/analysis/thresholds.h"
#include "lockprof/base/scratch.h"

enum {
    HOLDERS_TRIED = 4
};

static const struct profile_frame *taking_frame(const struct profile *profile,
                                                const struct row_key *key)
{
    const struct profile_frame *taken = stack_site(profile, key->acquired_at);
    if (frame_is_real_work(taken))
        return taken;
    const struct profile_frame *released = stack_site(profile, key->stack);
    return released && !frame_is_marker(released) ? released : NULL;
}

static const struct profile_frame *chief_holder(const struct summary *summary, uint32_t lock)
{
    g_autoptr(GArray) holders = summary_rank(summary, lock, BY_STACK, METRIC_BLAME_NS);
    return holders->len ? taking_frame(summary->profile, &group_at(holders, 0)->key) : NULL;
}

static bool is_inside(const struct profile *profile, uint32_t stack, const struct row_key *hold)
{
    const struct profile_frame *taken = stack_site(profile, hold->acquired_at);
    const struct profile_frame *released = stack_site(profile, hold->stack);
    const struct profile_stack *frames = profile_stack_at(profile, stack);
    for (uint32_t i = 0; taken && taken->line && i < frames->depth; i++) {
        const struct profile_frame *frame = profile_frame_at(profile, frames->frames[i]);
        bool is_after_release =
            released && released->function == taken->function && frame->line > released->line;
        if (frame->function == taken->function && frame->line >= taken->line && !is_after_release)
            return true;
    }
    return false;
}

static struct nested_wait heaviest_inside(const struct summary *summary, const struct group *hold)
{
    const struct profile *profile = summary->profile;
    g_autofree double *inner_ns = scratch_new(double, profile->locks->len);
    struct nested_wait nested = {.holder = taking_frame(profile, &hold->key)};
    double most_ns = 0, hold_ns = (double)hold->metrics[METRIC_HOLD_NS].value;
    for (guint i = 0; i < profile->rows->len; i++) {
        const struct profile_row *row = profile_row_at(profile, i);
        if (row->key.lock == hold->key.lock || row->metrics[METRIC_WAIT_NS].value <= 0 ||
            !is_inside(profile, row->key.stack, &hold->key))
            continue;
        inner_ns[row->key.lock] += (double)row->metrics[METRIC_WAIT_NS].value;
        if (inner_ns[row->key.lock] > most_ns) {
            most_ns = inner_ns[row->key.lock];
            nested.lock = row->key.lock;
            nested.stack = row->key.stack;
        }
    }
    /* A wait that is much longer than the hold cannot lie inside it. */
    double share = hold_ns > 0 && most_ns < 2 * hold_ns ? MIN(most_ns / hold_ns, 1) : 0;
    struct estimate blame = hold->metrics[METRIC_BLAME_NS];
    double scale = share > 0 ? share * (double)blame.value / hold_ns : 0;
    if (share >= NESTED_SHARE)
        nested.wait_ns =
            (struct estimate){saturated(share * (double)blame.value),
                              share * share * blame.variance +
                                  scale * scale * hold->metrics[METRIC_HOLD_NS].variance};
    return nested;
}

bool find_nested_wait(const struct summary *summary, uint32_t lock, struct nested_wait *found)
{
    g_autoptr(GArray) holders = summary_rank(summary, lock, BY_STACK, METRIC_BLAME_NS);
    double blame_ns = 0;
    for (guint i = 0; i < holders->len; i++)
        blame_ns += (double)group_at(holders, i)->metrics[METRIC_BLAME_NS].value;
    *found = (struct nested_wait){0};
    if (!is_notable_wait(summary->profile, saturated(blame_ns)))
        return false;
    for (guint i = 0; i < MIN(holders->len, HOLDERS_TRIED); i++) {
        /* Each try reads every row, and a holder explains no more than its own blame. */
        if ((double)group_at(holders, i)->metrics[METRIC_BLAME_NS].value < NESTED_SHARE * blame_ns)
            break;
        struct nested_wait nested = heaviest_inside(summary, group_at(holders, i));
        if (nested.holder && nested.wait_ns.value > found->wait_ns.value)
            *found = nested;
    }
    return found->holder && (double)found->wait_ns.value >= NESTED_SHARE * blame_ns;
}

struct nested_chain nested_chain_of(const struct summary *summary, uint32_t lock)
{
    struct nested_chain chain = {0};
    uint32_t last = lock;
    for (struct nested_wait next;
         chain.length < G_N_ELEMENTS(chain.links) && find_nested_wait(summary, last, &next);) {
        bool is_circle = next.lock == lock;
        for (uint32_t i = 0; i < chain.length; i++)
            is_circle |= chain.links[i].lock == next.lock;
        if (is_circle)
            return (struct nested_chain){0};
        chain.links[chain.length++] = next;
        last = next.lock;
    }
    chain.root = chain.length ? chief_holder(summary, last) : NULL;
    return chain.root ? chain : (struct nested_chain){0};
}
