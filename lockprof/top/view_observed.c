/* What only the observer can add to the screen. */
#include "lockprof/analysis/roots.h"
#include "lockprof/base/names.h"
#include "lockprof/observe/transcript.h"
#include "lockprof/profile/own_code.h"
#include "lockprof/report/callers.h"
#include "lockprof/report/cause_wording.h"
#include "lockprof/report/wording.h"
#include "lockprof/top/view.h"

enum {
    THREAD_COLUMNS = 24,
    FIGURE_COLUMNS = 12,
    SITE_COLUMNS = 36,
};

static const struct process *observed_process(const struct monitor *monitor)
{
    const struct process *process = monitor->processes->len ? monitor->processes->pdata[0] : NULL;
    return process && process->observer ? process : NULL;
}

void view_add_thread_time(struct view *view, const struct monitor *monitor)
{
    const struct process *process = observed_process(monitor);
    if (!process)
        return;
    struct thread_time time = thread_time_total(process->recent);
    g_autofree char *parts = g_strdelimit(thread_time_text(&time), "\t", ' ');
    if (time.total_ns > 0)
        view_add(view, STYLE_PLAIN, "%u thread%s: %s", time.threads, plural(time.threads), parts);
    g_auto(GStrv) sentences =
        g_regex_split_simple("(?<=\\.) ", restraint_note(process->recent->gaps) ?: "", 0, 0);
    for (char **sentence = sentences; *sentence; sentence++)
        view_add(view, STYLE_STRONG, "%s", *sentence);
    g_autoptr(GArray) roots = roots_of(process->summary, EVERY_LOCK);
    const struct root *root = leading_root(process->summary, roots);
    g_autofree char *cause =
        root ? g_strdelimit(root_text(process->recent, root), "\t", ' ') : NULL;
    if (cause)
        view_add(view, STYLE_STRONG, "cause: %s", cause);
}

static void add_leader(struct view *view, const struct profile *profile,
                       const struct leading_stack *leader)
{
    g_autofree char *thread =
        leader->thread ? thread_text(profile, leader->thread) : g_strdup("all threads");
    g_autofree char *who = name_pad(thread, THREAD_COLUMNS);
    g_autofree char *site = frame_text(stack_shown_site(profile, leader->stack), SITE_COLUMNS);
    g_autoptr(GString) code = g_string_new(site);
    append_stack_callers(code, view->width - THREAD_COLUMNS - FIGURE_COLUMNS, profile,
                         leader->stack);
    view_add(view, STYLE_PLAIN, "%s%*s  %s", who, FIGURE_COLUMNS - 2,
             human_duration(leader->wait_ns).text, code->str);
}

void view_add_leading_stacks(struct view *view, const struct monitor *monitor, unsigned count)
{
    const struct process *process = observed_process(monitor);
    if (!process || count == 0)
        return;
    struct profile *names = profile_new();
    g_autoptr(GArray) leaders = observer_leading_stacks(process->observer, names, count);
    if (leaders->len) {
        view_add(view, STYLE_PLAIN, "%s", "");
        view_add(view, STYLE_HEADING, "stacks that have waited most since top began");
    }
    for (guint i = 0; i < leaders->len; i++)
        add_leader(view, names, &g_array_index(leaders, struct leading_stack, i));
    profile_free(names);
}
