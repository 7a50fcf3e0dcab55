#include "lockprof/profile/unknown_holders.h"

#include "lockprof/base/scratch.h"

#include <math.h>

/* Waits are counted as they end and blame at each release, so a window's two sums differ a little.
 */
#define EDGE_SHARE 0.03

static const struct {
    const char *frame, *clause;
} reasons[UNKNOWN_HOLDER_COUNT] = {
    [HOLDER_DIED] = {"[died]", "it died holding the lock"},
    [HOLDER_UNPROFILED] = {"[not profiled]", "no profiled process was seen to release the lock"},
    [HOLDER_UNSEEN] = {"[release not seen]",
                       "it let go before the waiter slept, or in code that bypasses the shim"},
    [HOLDER_UNSAMPLED] = {"[release not sampled]", "none of the lock's releases was sampled"},
    [HOLDER_ELSEWHERE] = {"[in another process]",
                          "it is in a process that this profile lacks: merge that one's with it"},
    [HOLDER_NOT_KEPT] = {"[no owner kept]", "the lock does not record who holds or reads it"},
    [HOLDER_UNCAUGHT] = {"[not caught]", "it was running, and was not caught inside its hold"},
    [HOLDER_ABSENT] = {"[no such thread]", "it has ended, or is in another process"},
    [HOLDER_ENDED] = {"[ended]", "it has ended, and left the lock held"},
    [HOLDER_FORKED] = {"[before fork]",
                       "it held the lock when this process was forked, and is not in it"},
    [HOLDER_STILL_HOLDING] = {"[not yet released]",
                              "it still had the lock when the profile was taken"},
};

uint32_t unknown_holder_stack(struct profile *profile, enum unknown_holder reason)
{
    uint32_t frames[] = {
        profile_intern_frame(profile, &(struct profile_frame){reasons[reason].frame, "", "", 0}),
        profile_intern_frame(profile, &(struct profile_frame){NAME_UNKNOWN_HOLDER, "", "", 0}),
    };
    return profile_intern_stack(profile, frames, G_N_ELEMENTS(frames));
}

const char *unknown_holder_reason(const struct profile *profile, uint32_t stack)
{
    const struct profile_stack *path = profile_stack_at(profile, stack);
    if (path->depth != 2 ||
        strcmp(profile_frame_at(profile, path->frames[1])->function, NAME_UNKNOWN_HOLDER) != 0)
        return NULL;
    for (int i = 0; i < UNKNOWN_HOLDER_COUNT; i++)
        if (strcmp(profile_frame_at(profile, path->frames[0])->function, reasons[i].frame) == 0)
            return reasons[i].clause;
    return NULL;
}

bool holder_is_gone(const struct profile *profile, uint32_t stack)
{
    const char *reason = unknown_holder_reason(profile, stack);
    return reason == reasons[HOLDER_ENDED].clause || reason == reasons[HOLDER_FORKED].clause;
}

struct balance {
    struct estimate wait_ns, blame_ns;
    int64_t scaled_so_far_ns;
};

static struct estimate *figure_of(struct profile *profile, struct profile_row *row,
                                  enum metric metric)
{
    return &row->metrics[metric_in_group(metric, profile_lock_at(profile, row->key.lock)->group)];
}

/* It takes back what an earlier settling gave to a holder elsewhere. */
static struct balance *take_balances(struct profile *profile)
{
    struct balance *balances = scratch_new(struct balance, profile->locks->len);
    for (guint i = 0; i < profile->rows->len; i++) {
        struct profile_row *row = profile_row_at(profile, i);
        if (!profile_lock_at(profile, row->key.lock)->is_shared)
            continue;
        struct estimate *blame_ns = figure_of(profile, row, METRIC_BLAME_NS);
        if (unknown_holder_reason(profile, row->key.stack) == reasons[HOLDER_ELSEWHERE].clause)
            *blame_ns = (struct estimate){0};
        estimate_add(&balances[row->key.lock].blame_ns, *blame_ns);
        estimate_add(&balances[row->key.lock].wait_ns, *figure_of(profile, row, METRIC_WAIT_NS));
    }
    return balances;
}

/* Whether sampling explains the difference, so that the blame is all there and only needs scaling.
 */
static bool is_balanced(const struct balance *balance)
{
    double wait_ns = (double)balance->wait_ns.value, blame_ns = (double)balance->blame_ns.value;
    return blame_ns > 0 && wait_ns > 0 &&
           fabs(wait_ns - blame_ns) <=
               1.5 * estimate_error(balance->blame_ns) + EDGE_SHARE * wait_ns;
}

static void scale_blame(struct profile *profile, struct balance *balances)
{
    for (guint i = 0; i < profile->rows->len; i++) {
        struct profile_row *row = profile_row_at(profile, i);
        struct balance *balance = &balances[row->key.lock];
        if (!is_balanced(balance))
            continue;
        int64_t *value = &figure_of(profile, row, METRIC_BLAME_NS)->value;
        *value = share_out(balance->wait_ns.value, balance->blame_ns.value,
                           &balance->scaled_so_far_ns, *value);
    }
}

static bool has_shared_lock(const struct profile *profile)
{
    for (guint i = 0; i < profile->locks->len; i++)
        if (profile_lock_at(profile, i)->is_shared)
            return true;
    return false;
}

void unknown_holders_settle(struct profile *profile)
{
    /* What a filter took away is not in another process. */
    if (profile->filter[0] || !has_shared_lock(profile))
        return;
    g_autofree struct balance *balances = take_balances(profile);
    scale_blame(profile, balances);
    for (guint i = 0; i < profile->locks->len; i++) {
        struct estimate rest = {balances[i].wait_ns.value - balances[i].blame_ns.value,
                                balances[i].blame_ns.variance};
        if (rest.value <= 0 || is_balanced(&balances[i]))
            continue;
        struct row_key key = {.lock = i, .stack = unknown_holder_stack(profile, HOLDER_ELSEWHERE)};
        profile_add_figure(profile, profile_row_for(profile, &key), METRIC_BLAME_NS, rest);
    }
}
