#include "lockprof/observe/observer.h"

#include "lockprof/analysis/deadlocks.h"
#include "lockprof/base/clock.h"
#include "lockprof/base/guard.h"
#include "lockprof/base/proc.h"
#include "lockprof/base/text.h"
#include "lockprof/observe/leading_stacks.h"
#include "lockprof/observe/refusal.h"
#include "lockprof/observe/sampling_loop.h"
#include "lockprof/observe/scheduling.h"
#include "lockprof/observe/transcript.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#define COMMAND_BYTES 255
#define MOMENT_NS (250 * MILLISECOND_NS)
#define MOMENT_GAP_US 10000

struct observer {
    struct observer_options options;
    char *command;
    struct naming naming;
    GThread *thread;

    GMutex mutex; /* guards the rest */
    GCond wake;
    bool must_stop;
    struct sampling_loop loop;
};

static char *command_of(int32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", proc_live_thread(pid)),
                    *words = NULL;
    size_t size = 0;
    g_file_get_contents(path, &words, &size, NULL);
    for (size_t i = 0; i < size; i++)
        words[i] = words[i] ?: ' ';
    g_autofree char *line = size ? g_strndup(words, COMMAND_BYTES) : g_strdup_printf("%d", pid);
    return text_clean_line(g_strchomp(line));
}

static void explain_failure(int32_t pid, int problem, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", pid);
    const char *cause = g_strerror(problem);
    if (problem == EACCES || problem == EPERM)
        cause = refusal_text(refusal_facts_of(pid));
    else if (problem == ENOSYS)
        cause = "this kernel lacks /proc/PID/syscall or /proc/PID/schedstat; only the shim can "
                "profile it";
    else if (problem == ESRCH)
        cause = access(path, F_OK) == 0 ? "it has ended, or is a thread of the kernel"
                                        : "there is no such process";
    fail(error, "cannot observe process %d: %s", pid, cause);
    if (error && problem == ESRCH)
        (*error)->code = OBSERVER_NO_PROCESS;
}

static struct observer *observer_new(int32_t pid, const struct observer_options *options,
                                     struct symbols *symbols, GError **error)
{
    struct observer *observer = g_new0(struct observer, 1);
    observer->options = *options;
    g_mutex_init(&observer->mutex);
    g_cond_init(&observer->wake);
    naming_init(&observer->naming, symbols);
    observer->naming.stall_threshold_ns = options->stall_threshold_ns;
    int problem = sampling_loop_init(&observer->loop, pid, options->target_pct);
    if (access("/proc/self/schedstat", F_OK) != 0 || access("/proc/self/syscall", F_OK) != 0)
        problem = ENOSYS;
    if (problem) {
        explain_failure(pid, problem, error);
        observer_stop(observer);
        return NULL;
    }
    observer->command = command_of(pid);
    observer->loop.spends_idle_cpu = options->spends_idle_cpu;
    observer->loop.follows_children = options->follows_children;
    observer->loop.expects_exec = options->expects_exec;
    /* A child may have the shim though its parent has not. */
    observer->loop.sampling.is_beside_shim = options->is_beside_shim || options->follows_children;
    if (options->is_for_live_view)
        observer->loop.sampling.leading = leading_stacks_new();
    return observer;
}

static void *sample(void *data)
{
    struct observer *observer = data;
    ask_for_prompt_turns();
    g_mutex_lock(&observer->mutex);
    while (!observer->must_stop && !observer->loop.ended_at_ns) {
        int64_t gap_ns = sampling_loop_step(&observer->loop, false);
        gint64 next_us = g_get_monotonic_time() + gap_ns / MICROSECOND_NS;
        while (!observer->must_stop &&
               g_cond_wait_until(&observer->wake, &observer->mutex, next_us))
            continue;
    }
    g_mutex_unlock(&observer->mutex);
    return NULL;
}

struct observer *observer_start(int32_t pid, const struct observer_options *options,
                                struct symbols *symbols, GError **error)
{
    struct observer *observer = observer_new(pid, options, symbols, error);
    if (!observer)
        return NULL;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    g_autoptr(GError) cause = NULL;
    observer->thread = g_thread_try_new("observer", sample, observer, &cause);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (observer->thread)
        return observer;
    fail(error, "cannot observe process %d: %s", pid, cause->message);
    observer_stop(observer);
    return NULL;
}

void observer_stop(struct observer *observer)
{
    if (!observer)
        return;
    g_mutex_lock(&observer->mutex);
    observer->must_stop = true;
    g_cond_signal(&observer->wake);
    g_mutex_unlock(&observer->mutex);
    if (observer->thread)
        g_thread_join(observer->thread);
    sampling_loop_clear(&observer->loop);
    naming_clear(&observer->naming);
    g_cond_clear(&observer->wake);
    g_mutex_clear(&observer->mutex);
    g_free(observer->command);
    g_free(observer);
}

bool observer_has_ended(struct observer *observer)
{
    GUARD(&observer->mutex);
    return observer->loop.ended_at_ns;
}

const char *observer_command(const struct observer *observer)
{
    return observer->command;
}

static struct ledger *take_ledger(struct observer *observer)
{
    GUARD(&observer->mutex);
    return sampling_loop_take(&observer->loop);
}

void observer_read(struct observer *observer, struct profile *profile)
{
    struct ledger *ledger = take_ledger(observer);
    for (guint i = ledger->waits->len; !observer->options.is_for_live_view && i-- > 0;)
        if (g_array_index(ledger->waits, struct wait_in_progress, i).duration_ns < STALL_NS)
            g_array_remove_index_fast(ledger->waits, i);
    if (profile->commands->len == 0)
        profile_add_command(profile, observer->command);
    transcribe(&observer->naming, ledger, observer->options.target_pct, profile);
    ledger_free(ledger);
}

bool observer_read_moment(int32_t pid, const struct observer_options *options,
                          struct symbols *symbols, struct profile *profile, GError **error)
{
    struct observer *observer = observer_new(pid, options, symbols, error);
    if (!observer)
        return false;
    sampling_loop_step(&observer->loop, true);
    for (int64_t end_ns = monotonic_ns() + MOMENT_NS, now_ns = 0;
         now_ns < end_ns && !observer->loop.ended_at_ns;) {
        g_usleep((gulong)g_random_int_range(MOMENT_GAP_US / 2, MOMENT_GAP_US * 3 / 2));
        now_ns = monotonic_ns();
        sampling_loop_step(&observer->loop, true);
    }
    if (options->is_beside_shim) {
        struct ledger *ledger = take_ledger(observer);
        transcribe_waits_alone(&observer->naming, ledger, profile);
        ledger_free(ledger);
    } else {
        observer->options.is_for_live_view = true;
        /* Its looks are too close together to rule anything out. */
        observer->loop.sampling.ledger->moments = 1;
        observer_read(observer, profile);
        profile_add_note(profile, "This is one moment: a wait may have begun long before it. "
                                  "--seconds N measures for longer.");
    }
    observer_stop(observer);
    return true;
}

GArray *observer_leading_stacks(struct observer *observer, struct profile *profile, unsigned count)
{
    g_autoptr(GArray) leaders = leading_stacks_list(observer->loop.sampling.leading, count);
    GArray *stacks = g_array_new(FALSE, FALSE, sizeof(struct leading_stack));
    naming_begin(&observer->naming, profile);
    for (guint i = 0; i < leaders->len; i++) {
        const struct leader *leader = &g_array_index(leaders, struct leader, i);
        struct leading_stack stack = {
            profile_intern_thread(profile, leader->thread_name, leader->tid),
            name_frames(&observer->naming, leader->frames, leader->depth), leader->wait_ns};
        g_array_append_val(stacks, stack);
    }
    return stacks;
}
