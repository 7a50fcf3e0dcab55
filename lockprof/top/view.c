#include "lockprof/top/view.h"

#include "lockprof/base/names.h"
#include "lockprof/base/text.h"
#include "lockprof/base/units.h"
#include "lockprof/profile/order.h"
#include "lockprof/profile/own_code.h"
#include "lockprof/report/callers.h"
#include "lockprof/report/wording.h"

enum {
    LEAST_NAME_COLUMNS = 16,
    READABLE_NAME_COLUMNS = 34,
    FIGURE_COLUMNS = 46,
    PID_COLUMNS = 8,
    THREAD_COLUMNS = 24,
    LEADER_COLUMNS = 12,
    SITE_COLUMNS = 36,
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

static const char *site_name(const struct profile *profile, uint32_t stack)
{
    const struct profile_frame *site = stack_shown_site(profile, stack);
    return site ? site->function : NAME_UNKNOWN;
}

static char *top_holder(const struct hot_lock *lock, int width)
{
    return name_fit(lock->totals
                        ? culprit_name(culprit_of(lock->process->findings->summary, lock->totals))
                        : "",
                    width);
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

static void add_leader(struct view *view, const struct profile *profile,
                       const struct leading_stack *leader)
{
    g_autofree char *thread =
        leader->thread ? thread_text(profile, leader->thread) : g_strdup("all threads");
    g_autofree char *who = name_pad(thread, THREAD_COLUMNS);
    g_autofree char *site = frame_text(stack_shown_site(profile, leader->stack), SITE_COLUMNS);
    g_autoptr(GString) code = g_string_new(site);
    append_stack_callers(code, view->width - THREAD_COLUMNS - LEADER_COLUMNS, profile,
                         leader->stack);
    view_add(view, STYLE_PLAIN, "%s%*s  %s", who, LEADER_COLUMNS - 2,
             human_duration(leader->wait_ns).text, code->str);
}

void view_add_leading_stacks(struct view *view, const struct monitor *monitor, unsigned count)
{
    const struct process *process = monitor->processes->len ? monitor->processes->pdata[0] : NULL;
    if (!process || !process->observer || count == 0)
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
