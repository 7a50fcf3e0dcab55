#include "lockprof/analysis/culprit.h"

#include "lockprof/analysis/roots.h"
#include "lockprof/analysis/thresholds.h"
#include "lockprof/profile/describe.h"
#include "lockprof/profile/own_code.h"
#include "lockprof/profile/unknown_holders.h"

struct program_caller heaviest_program_caller(const struct profile *profile, const GArray *stacks,
                                              enum metric metric, const char *site)
{
    g_autoptr(GHashTable) weights = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct program_caller heaviest = {0};
    double whole = 0;
    for (guint i = 0; i < stacks->len; i++) {
        const struct group *group = group_at(stacks, i);
        const struct profile_frame *shown = stack_shown_site(profile, group->key.stack);
        if (!shown || shown->function != site)
            continue;
        whole += (double)group->metrics[metric].value;
        const struct profile_frame *frame = stack_program_frame(profile, group->key.stack);
        if (!frame || frame->function == site)
            continue;
        struct program_caller *sum = g_hash_table_lookup(weights, frame->function);
        if (!sum) {
            sum = g_memdup2(&(struct program_caller){frame, 0}, sizeof *sum);
            g_hash_table_insert(weights, (void *)frame->function, sum);
        }
        if ((sum->share += (double)group->metrics[metric].value) > heaviest.share)
            heaviest = *sum;
    }
    heaviest.share /= MAX(whole, 1);
    return heaviest;
}

const struct profile_frame *usual_program_caller(const struct summary *summary, uint32_t lock,
                                                 enum metric metric,
                                                 const struct profile_frame *site)
{
    if (!site || !frame_is_in_library(site))
        return NULL;
    g_autoptr(GArray) stacks = summary_rank(summary, lock, BY_STACK, metric);
    struct program_caller caller =
        heaviest_program_caller(summary->profile, stacks, metric, site->function);
    return caller.share > MOST ? caller.frame : NULL;
}

static bool passes_through(const struct profile *profile, uint32_t id, const char *function)
{
    const struct profile_stack *stack = profile_stack_at(profile, id);
    for (uint32_t depth = 0; depth < stack->depth; depth++)
        if (profile_frame_at(profile, stack->frames[depth])->function == function)
            return true;
    return false;
}

/* The observer meets a holder anywhere inside its hold, but the code to fix is what took the lock.
 */
static void move_to_holder(struct culprit *culprit, const struct summary *summary,
                           struct cause_link met, double all_ns)
{
    const struct profile_frame *holder = holding_frame(summary, met);
    if (!holder || holder->function == culprit->site->function)
        return;
    g_autoptr(GArray) stacks = summary_rank(summary, met.lock, BY_STACK, METRIC_BLAME_NS);
    double share = 0;
    for (guint i = 0; i < stacks->len; i++)
        if (passes_through(summary->profile, group_at(stacks, i)->key.stack, holder->function))
            share += (double)group_at(stacks, i)->metrics[METRIC_BLAME_NS].value / all_ns;
    *culprit =
        (struct culprit){share > MOST ? BLAMED_CULPRIT : culprit->mostly, holder,
                         usual_program_caller(summary, met.lock, METRIC_BLAME_NS, holder), share};
}

bool wait_is_a_guess(const struct group *lock)
{
    struct estimate wait = lock->metrics[METRIC_WAIT_NS];
    return estimate_error(wait) > GUESS_ERROR * (double)wait.value;
}

struct culprit culprit_of(const struct summary *summary, const struct group *lock)
{
    if (wait_is_a_guess(lock))
        return (struct culprit){0};
    const struct profile *profile = summary->profile;
    double all_ns = (double)whole_of_lock(profile, lock, METRIC_BLAME_NS).value;
    if ((double)lock->metrics[METRIC_BLAME_NS].value < MOST * all_ns)
        return (struct culprit){.mostly = BLAMED_FILTERED_OUT};
    struct culprit culprit = {0};
    g_autoptr(GArray) holders = summary_rank(summary, lock->key.lock, BY_SITE, METRIC_BLAME_NS);
    for (guint i = 0; all_ns > 0 && !culprit.site && i < holders->len; i++) {
        uint32_t stack = group_at(holders, i)->key.stack;
        double share = (double)group_at(holders, i)->metrics[METRIC_BLAME_NS].value / all_ns;
        const struct profile_frame *site = stack_shown_site(profile, stack);
        if (share <= 0 || (i > 0 && share < NOTABLE_SHARE))
            break;
        if (site && !frame_is_marker(site))
            culprit = (struct culprit){
                share > MOST ? BLAMED_CULPRIT : culprit.mostly, site,
                usual_program_caller(summary, lock->key.lock, METRIC_BLAME_NS, site), share};
        else if (share > MOST && unknown_holder_reason(profile, stack))
            culprit.mostly = BLAMED_UNKNOWN_HOLDER;
        else if (share > MOST && strcmp(stack_leaf_name(profile, stack), NAME_WAKE_UP) == 0)
            culprit.mostly = BLAMED_WAKE_UP;
        if (culprit.site && (profile_is_only_observed(profile) ||
                             profile_lock_at(profile, lock->key.lock)->kind == LOCK_GLIBC))
            move_to_holder(&culprit, summary, (struct cause_link){lock->key.lock, stack}, all_ns);
    }
    return culprit;
}

const char *culprit_name(struct culprit culprit)
{
    static const char *const markers[] = {[BLAMED_SEVERAL] = "",
                                          [BLAMED_WAKE_UP] = NAME_WAKE_UP,
                                          [BLAMED_UNKNOWN_HOLDER] = NAME_UNKNOWN_HOLDER,
                                          [BLAMED_FILTERED_OUT] = NAME_FILTERED_OUT};
    return culprit.site ? culprit.site->function : markers[culprit.mostly];
}
