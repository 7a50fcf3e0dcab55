#include "lockprof/top/monitor.h"

#include "lockprof/analysis/arrays.h"
#include "lockprof/analysis/groups.h"
#include "lockprof/base/clock.h"
#include "lockprof/base/moment.h"
#include "lockprof/profile/merge.h"
#include "lockprof/report/stall_words.h"
#include "lockprof/symbols/symbols.h"

#include <unistd.h>

#define TRIM_PERIOD_NS (60 * SECOND_NS)

/* One read of a process. */
struct slice {
    struct profile *profile;
    int64_t start_ns;
    int64_t end_ns;
};

static void slice_free(void *data)
{
    struct slice *slice = data;
    profile_free(slice->profile);
    g_free(slice);
}

static void set_recent(struct process *process, struct profile *recent)
{
    if (process->recent) {
        findings_free(process->findings);
        profile_free(process->recent);
    }
    process->recent = recent;
    process->findings = recent ? findings_new(recent) : NULL;
    if (!recent || !process->findings->stalls.stalls->len)
        return;
    const struct profile_stall *stall = stall_of_list(&process->findings->stalls, 0);
    g_autofree char *time = moment_local_text(stall->span.start_ns, false),
                    *sentence = stall_sentence(recent, stall);
    g_free(process->latest_stall);
    process->latest_stall = g_strdup_printf("%s %s", time, sentence);
    process->stalled_at_ns = stall->span.start_ns;
}

static void process_free(void *data)
{
    struct process *process = data;
    set_recent(process, NULL);
    g_queue_clear_full(&process->slices, slice_free);
    observer_stop(process->observer);
    family_free(process->family);
    watch_close(process->watch);
    g_free(process->latest_stall);
    g_free(process);
}

static bool is_watched(const struct monitor *monitor, const struct segment_info *info)
{
    for (unsigned i = 0; i < monitor->processes->len; i++) {
        const struct process *process = monitor->processes->pdata[i];
        if (process->id == info->id)
            return true;
    }
    return false;
}

static struct process *new_process(struct monitor *monitor, int64_t start_ns)
{
    struct process *process = g_new0(struct process, 1);
    process->read_at_ns = start_ns;
    set_recent(process, profile_new());
    g_ptr_array_add(monitor->processes, process);
    return process;
}

/* A process younger than the window counts from its start; an older one's past is skipped. */
static bool add_process(struct monitor *monitor, const struct segment_info *info, GError **error)
{
    struct watch *watch = watch_open(info, monitor->symbols, error);
    if (!watch)
        return false;
    int64_t age_ns = read_clock_ns(CLOCK_REALTIME) - info->start_unix_ns;
    bool young = age_ns >= 0 && age_ns < monitor->window_ns;
    if (!young && !watch_read(watch, NULL, error)) {
        watch_close(watch);
        return false;
    }
    struct process *process = new_process(monitor, monotonic_ns() - (young ? age_ns : 0));
    process->watch = watch;
    process->pid = watch_info(watch)->pid;
    process->id = info->id;
    process->command = watch_info(watch)->command;
    return true;
}

static void keep_problem(struct monitor *monitor, GError **cause)
{
    g_free(monitor->problem);
    monitor->problem = g_strdup((*cause)->message);
    g_clear_error(cause);
}

static bool find_all(struct monitor *monitor, GError **error)
{
    g_autoptr(GPtrArray) segments = segments_find_all(monitor->settings->runtime_dir, error);
    for (unsigned i = 0; segments && i < segments->len; i++) {
        const struct segment_info *info = segments->pdata[i];
        GError *cause = NULL;
        if (info->alive && info->pid != getpid() && !is_watched(monitor, info) &&
            !add_process(monitor, info, &cause))
            keep_problem(monitor, &cause);
    }
    return segments != NULL;
}

static bool add_target(struct monitor *monitor, struct target *target, GError **error)
{
    if (target->segment && !target->segment->alive)
        return fail(error, "process %d has ended; 'lockprof snapshot %d -o FILE' saves its profile",
                    target->pid, target->pid);
    g_autoptr(GError) cause = NULL;
    target->options.is_for_live_view = true;
    target->options.follows_children = monitor->follows_children;
    struct observer *observer =
        target->is_to_be_observed
            ? observer_start(target->pid, &target->options, monitor->symbols, &cause)
            : NULL;
    if (cause && target->needs_observer)
        return fail(error, "%s", cause->message);
    if (target->segment && !add_process(monitor, target->segment, error)) {
        observer_stop(observer);
        return false;
    }
    GPtrArray *processes = monitor->processes;
    struct process *process = target->segment ? processes->pdata[processes->len - 1]
                                              : new_process(monitor, monotonic_ns());
    process->observer = observer;
    if (monitor->follows_children && target->start_time >= 0)
        process->family =
            family_new(target->pid, false, true, monitor->settings->runtime_dir, monitor->symbols);
    process->command = process->command ?: observer_command(observer);
    monitor->pid = process->pid = target->pid;
    monitor->start_time = target->start_time;
    g_free(monitor->refusal);
    monitor->refusal = cause ? g_strdup(cause->message) : NULL;
    return true;
}

static bool follow(struct monitor *monitor, const char *operand, GError **error)
{
    struct target target = {0};
    bool found = target_find(&target, monitor->settings, operand, true, error) &&
                 add_target(monitor, &target, error);
    segment_info_free(target.segment);
    return found;
}

static bool read_slice(struct process *process, GError **error)
{
    bool alive =
        process->watch ? watch_alive(process->watch) : !observer_has_ended(process->observer);
    struct slice *slice = g_new(struct slice, 1);
    *slice = (struct slice){profile_new(), process->read_at_ns, monotonic_ns()};
    if (process->watch && !watch_read(process->watch, slice->profile, error)) {
        slice_free(slice);
        return false;
    }
    family_read(process->family, slice->profile, process->watch ? process->command : NULL);
    if (process->observer)
        observer_read(process->observer, slice->profile);
    g_queue_push_tail(&process->slices, slice);
    process->read_at_ns = slice->end_ns;
    if (!alive)
        process->ended_at_ns = slice->end_ns;
    return true;
}

/* A slice leaves once most of it lies before the window; the newest always stays. */
static void slide_window(struct process *process, int64_t window_ns)
{
    struct slice *oldest;
    while (oldest = g_queue_peek_head(&process->slices),
           process->slices.length > 1 &&
               (oldest->start_ns + oldest->end_ns) / 2 < process->read_at_ns - window_ns)
        slice_free(g_queue_pop_head(&process->slices));
    process->covered_ns = process->read_at_ns - oldest->start_ns;

    struct profile *recent = profile_new();
    for (GList *link = process->slices.head; link; link = link->next) {
        struct profile *part = ((struct slice *)link->data)->profile;
        if (link->next || process->ended_at_ns)
            g_array_set_size(part->live_waits, 0);
        profile_merge(recent, part);
    }
    groups_assign(recent);
    arrays_join(recent);
    set_recent(process, recent);
}

/* Among many, a process that has ended stays for the length of the window. */
static bool poll_process(struct monitor *monitor, struct process *process, GError **error)
{
    if (process->ended_at_ns)
        return monitor->pid || monotonic_ns() - process->ended_at_ns < monitor->window_ns;
    if (!read_slice(process, error))
        return false;
    slide_window(process, monitor->window_ns);
    return true;
}

/* Debug information piles up as stacks change, but is slow to open again. */
static void trim_symbols(struct monitor *monitor)
{
    if (monotonic_ns() - monitor->trimmed_at_ns < TRIM_PERIOD_NS)
        return;
    monitor->trimmed_at_ns = monotonic_ns();
    symbols_trim(monitor->symbols);
    symbols_forget_if_large(monitor->symbols);
}

bool monitor_poll(struct monitor *monitor, GError **error)
{
    g_array_set_size(monitor->locks, 0);
    g_clear_pointer(&monitor->problem, g_free);
    trim_symbols(monitor);
    for (unsigned i = monitor->processes->len; i-- > 0;) {
        GError *cause = NULL;
        if (!poll_process(monitor, monitor->processes->pdata[i], monitor->pid ? error : &cause)) {
            if (monitor->pid)
                return false;
            g_ptr_array_remove_index(monitor->processes, i);
            symbols_trim(monitor->symbols);
        }
        if (cause)
            keep_problem(monitor, &cause);
    }
    /* After an exec the same process goes on in a new segment, or without the shim. */
    g_autofree char *pid = g_strdup_printf("%d", monitor->pid);
    if (monitor_ended(monitor) && target_lives(monitor->pid, monitor->start_time) &&
        follow(monitor, pid, NULL))
        g_ptr_array_remove_index(monitor->processes, 0);
    if (!monitor->pid && !find_all(monitor, error))
        return false;
    monitor_rank_locks(monitor);
    return true;
}

bool monitor_ended(const struct monitor *monitor)
{
    return monitor->pid && ((const struct process *)monitor->processes->pdata[0])->ended_at_ns;
}

struct monitor *monitor_new(const struct settings *settings, const char *operand,
                            bool follows_children, int64_t window_ns, GError **error)
{
    struct monitor *monitor = g_new(struct monitor, 1);
    *monitor = (struct monitor){.settings = settings,
                                .follows_children = follows_children,
                                .window_ns = window_ns,
                                .symbols = symbols_new(),
                                .trimmed_at_ns = monotonic_ns(),
                                .processes = g_ptr_array_new_with_free_func(process_free),
                                .locks = g_array_new(FALSE, FALSE, sizeof(struct hot_lock))};
    if (operand ? follow(monitor, operand, error) : find_all(monitor, error))
        return monitor;
    monitor_free(monitor);
    return NULL;
}

void monitor_free(struct monitor *monitor)
{
    g_array_unref(monitor->locks);
    g_ptr_array_unref(monitor->processes);
    symbols_free(monitor->symbols);
    g_free(monitor->problem);
    g_free(monitor->refusal);
    g_free(monitor);
}
