#include "lockprof/top/view.h"

#include "lockprof/analysis/advice.h"
#include "lockprof/analysis/deadlocks.h"
#include "lockprof/base/names.h"
#include "lockprof/base/text.h"
#include "lockprof/base/units.h"
#include "lockprof/profile/order.h"
#include "lockprof/profile/own_code.h"
#include "lockprof/report/wording.h"

enum {
    LEAST_NAME_COLUMNS = 16,
    READABLE_NAME_COLUMNS = 34,
    FIGURE_COLUMNS = 46,
    PID_COLUMNS = 8,
    LEAST_HOLDER_COLUMNS = 12,
};

#define OTHER_WAIT_MARK "(other) "

static void line_clear(void *line)
{
    g_free(((struct line *)line)->text);
}

struct view view_new(int width)
{
    struct view view = {width, g_array_new(FALSE, FALSE, sizeof(struct line))};
    g_array_set_clear_func(view.lines, line_clear);
    return view;
}

void view_clear(struct view *view)
{
    g_array_unref(view->lines);
}

void view_add(struct view *view, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *clean = g_strchomp(text_clean(raw));
    struct line line = {name_cut(clean, view->width), style};
    g_array_append_val(view->lines, line);
}

static void add_title(struct view *view, const struct monitor *monitor)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *clock = g_date_time_format(now, "%T");
    unsigned count = monitor->processes->len;
    const struct process *first = count ? monitor->processes->pdata[0] : NULL;
    if (count == 1)
        view_add(view, first->ended_at_ns ? STYLE_ALARM : STYLE_STRONG, "%s  process %d%s: %s",
                 clock, first->pid, first->ended_at_ns ? " has ended" : "", first->command);
    else if (count)
        view_add(view, STYLE_STRONG, "%s  %u profiled processes", clock, count);
    else
        view_add(view, STYLE_STRONG,
                 "%s  no profiled process is running; start one with 'lockprof run'", clock);
}

static void add_deadlock(struct view *view, const struct monitor *monitor)
{
    for (unsigned i = 0; i < monitor->processes->len; i++) {
        const struct process *process = monitor->processes->pdata[i];
        if (profile_has_deadlock(process->recent)) {
            view_add(view, STYLE_ALARM,
                     "DEADLOCK in process %d; 'lockprof snapshot' has the stacks", process->pid);
            return;
        }
    }
}

/* Such a lock may have no wait, and so be far down the list. */
static void add_costly_calls(struct view *view, const struct monitor *monitor)
{
    for (unsigned i = 0; i < monitor->locks->len; i++) {
        const struct hot_lock *lock = hot_lock_at(monitor, i);
        const struct profile *recent = lock->process->recent;
        if (!lock->totals || !calls_are_costly(recent, lock->totals))
            continue;
        g_autofree char *name = name_squeeze(hot_lock_name(lock), READABLE_NAME_COLUMNS);
        view_add(view, STYLE_STRONG, "calls on %s take %s of the CPU", name,
                 human_percent(100 * calls_cpu_share(recent, lock->totals)).text);
        return;
    }
}

static bool lost_its_stack(const struct profile *profile, const struct profile_row *row)
{
    return strcmp(stack_leaf_name(profile, row->key.stack), NAME_OTHER) == 0;
}

static void add_lost_detail(struct view *view, const struct monitor *monitor)
{
    double all_ns = 0, no_stack_ns = 0, no_lock_ns = 0;
    for (unsigned i = 0; i < monitor->processes->len; i++) {
        const struct profile *recent = ((struct process *)monitor->processes->pdata[i])->recent;
        for (unsigned j = 0; j < recent->rows->len; j++) {
            const struct profile_row *row = profile_row_at(recent, j);
            double wait_ns = (double)row->metrics[METRIC_WAIT_NS].value;
            all_ns += wait_ns;
            if (wait_ns > 0 && lost_its_stack(recent, row))
                no_stack_ns += wait_ns;
            if (strcmp(profile_lock_at(recent, row->key.lock)->name, NAME_OTHER) == 0)
                no_lock_ns += wait_ns;
        }
    }
    if (no_stack_ns + no_lock_ns > 0)
        view_add(view, STYLE_STRONG,
                 "tables are full: %s of the wait lost its stack and %s its lock, and counts as %s",
                 human_share(no_stack_ns, all_ns).text, human_share(no_lock_ns, all_ns).text,
                 NAME_OTHER);
}

void view_add_status(struct view *view, const struct monitor *monitor)
{
    add_title(view, monitor);
    double wait_ns = 0, overhead_ns = 0, budget_ns = 0, samples = 0;
    int64_t covered_ns = 0;
    for (unsigned i = 0; i < monitor->processes->len; i++) {
        const struct process *process = monitor->processes->pdata[i];
        overhead_ns += (double)process->recent->cost.overhead_ns;
        budget_ns += (double)process->recent->cost.budget_ns;
        samples += process_rate(process, (double)process->recent->cost.samples);
        covered_ns = MAX(covered_ns, process->covered_ns);
    }
    for (unsigned i = 0; i < monitor->locks->len; i++) {
        const struct hot_lock *lock = hot_lock_at(monitor, i);
        if (hot_lock_is_lock(lock))
            wait_ns += process_rate(lock->process, (double)lock->metrics[METRIC_WAIT_NS].value);
    }
    if (covered_ns)
        view_add(view, STYLE_PLAIN, "last %s: wait %s/s, overhead %s, %s samples/s",
                 human_duration((double)covered_ns).text, human_duration(wait_ns).text,
                 human_share(overhead_ns, budget_ns).text, human_count(samples).text);
    else
        view_add(view, STYLE_PLAIN, "%s", monitor->processes->len ? "collecting..." : "");
    view_add_thread_time(view, monitor);
    add_deadlock(view, monitor);
    add_costly_calls(view, monitor);
    if (monitor->refusal)
        view_add(view, STYLE_PLAIN, "shim only: %s", monitor->refusal);
    add_lost_detail(view, monitor);
    if (monitor->problem)
        view_add(view, STYLE_ALARM, "%s", monitor->problem);
}

static const char *site_name(const struct profile *profile, uint32_t stack)
{
    const struct profile_frame *site = stack_shown_site(profile, stack);
    return site ? site->function : NAME_UNKNOWN;
}

static char *top_holder(const struct hot_lock *lock, int width)
{
    g_autoptr(GArray) holders =
        summary_rank(lock->process->summary, lock->lock, BY_SITE, METRIC_BLAME_NS);
    if (!holders->len || !group_at(holders, 0)->metrics[METRIC_BLAME_NS].value)
        return g_strdup("");
    return name_fit(site_name(lock->process->recent, group_at(holders, 0)->key.stack), width);
}

struct human hot_lock_rate(const struct hot_lock *lock, enum metric metric)
{
    if (metric_is_unknown(lock->process->recent, lock->metrics, metric))
        return (struct human){"?"};
    double rate = process_rate(lock->process, (double)lock->metrics[metric].value);
    return metric == METRIC_WAIT_NS ? human_duration(rate) : human_count(rate);
}

void view_add_locks(struct view *view, const struct monitor *monitor, unsigned first,
                    unsigned count, unsigned selected)
{
    int room = view->width - FIGURE_COLUMNS - (monitor->pid ? 0 : PID_COLUMNS);
    int name_columns = LEAST_NAME_COLUMNS;
    for (unsigned i = first; i < monitor->locks->len && i - first < count; i++)
        name_columns =
            MAX(name_columns,
                name_width(hot_lock_name(hot_lock_at(monitor, i))) +
                    (hot_lock_is_lock(hot_lock_at(monitor, i)) ? 0 : name_width(OTHER_WAIT_MARK)));
    /* Long names give way to the holder's, but only down to a width that is still readable. */
    name_columns = MIN(name_columns, MAX(room - LEAST_HOLDER_COLUMNS, READABLE_NAME_COLUMNS));
    name_columns = MAX(MIN(name_columns, room), LEAST_NAME_COLUMNS);
    int holder_width = room - name_columns >= LEAST_HOLDER_COLUMNS ? room - name_columns : 0;
    view_add(view, STYLE_HEADING, "%s%-*s %9s %-7s %8s %8s %7s  %s", monitor->pid ? "" : "    pid ",
             name_columns, "lock", "wait/s", "", "waits/s", "taken/s", "waiting",
             holder_width ? "top holder" : "");
    for (unsigned i = first; i < monitor->locks->len && i - first < count; i++) {
        const struct hot_lock *lock = hot_lock_at(monitor, i);
        char pid[16] = "";
        if (!monitor->pid)
            g_snprintf(pid, sizeof pid, "%7d ", lock->process->pid);
        const char *mark = hot_lock_is_lock(lock) ? "" : OTHER_WAIT_MARK;
        g_autofree char *squeezed =
            name_squeeze(hot_lock_name(lock), name_columns - name_width(mark));
        g_autofree char *marked = g_strconcat(mark, squeezed, NULL);
        g_autofree char *name = name_pad(marked, name_columns);
        g_autofree char *error = name_pad(error_of(lock->metrics[METRIC_WAIT_NS]).text, 7);
        g_autofree char *holder = holder_width ? top_holder(lock, holder_width) : g_strdup("");
        view_add(view, i == selected ? STYLE_SELECTED : STYLE_PLAIN, "%s%s %9s %s %8s %8s %7u  %s",
                 pid, name, hot_lock_rate(lock, METRIC_WAIT_NS).text, error,
                 hot_lock_rate(lock, METRIC_CONTENTIONS).text,
                 hot_lock_rate(lock, METRIC_ACQUISITIONS).text, lock->waiting, holder);
    }
    if (!monitor->locks->len && monitor->processes->len)
        view_add(view, STYLE_PLAIN, "No lock has been sampled lately.");
}

struct current_wait {
    const struct profile *profile;
    const struct profile_wait *wait;
};

static int compare_waits(const void *left, const void *right)
{
    int64_t a = ((const struct current_wait *)left)->wait->span.duration_ns;
    int64_t b = ((const struct current_wait *)right)->wait->span.duration_ns;
    return ORDER_OF(b, a);
}

static void add_wait(struct view *view, struct current_wait current)
{
    const struct profile *profile = current.profile;
    const struct profile_wait *wait = current.wait;
    const struct profile_thread *thread = profile_thread_at(profile, wait->key.thread);
    const struct profile_thread *owner = profile_thread_at(profile, wait->owner);
    int width = MAX(view->width / 3, READABLE_NAME_COLUMNS);
    g_autofree char *site = name_fit(site_name(profile, wait->key.stack), width);
    g_autofree char *lock = lock_text(profile, wait->key.lock, width);
    g_autofree char *held =
        wait->owner ? g_strdup_printf(", held by %s/%d", owner->name, owner->tid) : g_strdup("");
    view_add(view, wait->span.duration_ns >= 1000000000 ? STYLE_ALARM : STYLE_PLAIN,
             "%9s  %s/%d for %s%s, in %s", human_duration((double)wait->span.duration_ns).text,
             thread->name, thread->tid, lock, held, site);
}

void view_add_waits(struct view *view, const struct monitor *monitor, const struct hot_lock *only,
                    unsigned count)
{
    g_autoptr(GArray) waits = g_array_new(FALSE, FALSE, sizeof(struct current_wait));
    for (unsigned i = 0; i < monitor->processes->len; i++) {
        const struct process *process = monitor->processes->pdata[i];
        const GArray *live = process->recent->live_waits;
        for (unsigned j = 0; j < live->len; j++) {
            struct current_wait current = {process->recent, profile_wait_at(live, j)};
            uint32_t lock = current.wait->key.lock;
            if (only ? only->process == process && only->lock == lock
                     : profile_is_lock(process->recent, lock))
                g_array_append_val(waits, current);
        }
    }
    if (!waits->len || !count)
        return;
    g_array_sort(waits, compare_waits);
    view_add(view, STYLE_PLAIN, "%s", "");
    view_add(view, STYLE_HEADING, "waits in progress: %u", waits->len);
    for (unsigned i = 0; i < MIN(count, waits->len); i++)
        add_wait(view, g_array_index(waits, struct current_wait, i));
}
