/* The page of one lock: its figures, its advice and its stacks. */
#include "lockprof/analysis/advice.h"
#include "lockprof/profile/own_code.h"
#include "lockprof/report/wording.h"
#include "lockprof/top/view.h"

enum {
    MOST_STACKS = 10,
    STACK_INDENT = 23,
    LEAST_FRAME_COLUMNS = 16,
};

/* Innermost first, without the frames that only wrap the lock call. */
static void add_frames(struct view *view, const struct profile *profile, uint32_t index,
                       const char *figures)
{
    const struct profile_stack *stack = profile_stack_at(profile, index);
    uint32_t site_depth = stack_shown_depth(profile, index);
    if (!site_depth)
        view_add(view, STYLE_STRONG, "%-*s" NAME_UNKNOWN, STACK_INDENT, figures);
    for (uint32_t depth = site_depth; depth-- > 0;) {
        const struct profile_frame *frame = profile_frame_at(profile, stack->frames[depth]);
        g_autofree char *text =
            frame_text(frame, MAX(view->width - STACK_INDENT, LEAST_FRAME_COLUMNS));
        bool is_site = depth + 1 == site_depth;
        view_add(view, is_site ? STYLE_STRONG : STYLE_PLAIN, "%-*s%s", STACK_INDENT,
                 is_site ? figures : "", text);
    }
}

static void add_ranking(struct view *view, const struct hot_lock *lock, enum metric metric,
                        const char *heading)
{
    g_autoptr(GArray) groups =
        summary_rank(lock->process->findings->summary, lock->lock, BY_STACK, metric);
    double total = 0;
    for (unsigned i = 0; i < groups->len; i++)
        total += (double)group_at(groups, i)->metrics[metric].value;
    view_add(view, STYLE_PLAIN, "%s", "");
    view_add(view, STYLE_HEADING, "%s", heading);
    if (total == 0)
        view_add(view, STYLE_PLAIN, "None lately.");
    for (unsigned i = 0; i < MIN(groups->len, MOST_STACKS); i++) {
        const struct group *group = group_at(groups, i);
        double value = (double)group->metrics[metric].value;
        if (value == 0)
            break;
        g_autofree char *figures =
            g_strdup_printf("%9s/s %7s", human_duration(process_rate(lock->process, value)).text,
                            human_share(value, total).text);
        add_frames(view, lock->process->recent, group->key.stack, figures);
    }
}

static void add_advice(struct view *view, const struct hot_lock *lock)
{
    g_auto(story_t) story = story_of(lock->process->findings, lock->totals);
    for (guint i = 0; i < story.advice->len; i++)
        view_add(view, STYLE_PLAIN, "advice: %s", advice_at(story.advice, i)->text);
}

void view_add_stacks(struct view *view, const struct hot_lock *lock)
{
    const struct profile_lock *source = profile_lock_at(lock->process->recent, lock->lock);
    view_add(view, STYLE_STRONG, "%s (%s in process %d)", source->name,
             lock_kind_name(source->kind), lock->process->pid);
    view_add(view, STYLE_PLAIN, "wait %s/s%s%s, %s waits/s, taken %s/s",
             hot_lock_rate(lock, METRIC_WAIT_NS).text,
             *error_of(lock->metrics[METRIC_WAIT_NS]).text ? " " : "",
             error_of(lock->metrics[METRIC_WAIT_NS]).text,
             hot_lock_rate(lock, METRIC_CONTENTIONS).text,
             hot_lock_rate(lock, METRIC_ACQUISITIONS).text);
    if (source->reason[0]) {
        g_autofree char *why = group_text(source);
        view_add(view, STYLE_PLAIN, "%s", why);
    }
    if (lock->totals)
        add_advice(view, lock);
    add_ranking(view, lock, METRIC_BLAME_NS,
                hot_lock_is_lock(lock) ? "holders, by the wait they caused"
                                       : "wakers, by the wait they ended");
    add_ranking(view, lock, METRIC_WAIT_NS, "waiters");
    if (lock->totals && calls_are_costly(lock->process->recent, lock->totals))
        add_ranking(view, lock, METRIC_CALL_NS, "callers, by the CPU time of their calls");
}
