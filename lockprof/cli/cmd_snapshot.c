#include "lockprof/analysis/arrays.h"
#include "lockprof/analysis/deadlocks.h"
#include "lockprof/analysis/groups.h"
#include "lockprof/base/clock.h"
#include "lockprof/base/file.h"
#include "lockprof/base/terminal.h"
#include "lockprof/cli/command.h"
#include "lockprof/collect/blind_spots.h"
#include "lockprof/collect/configure.h"
#include "lockprof/collect/family.h"
#include "lockprof/collect/watch.h"
#include "lockprof/observe/target.h"
#include "lockprof/observe/transcript.h"
#include "lockprof/pprof/pprof.h"
#include "lockprof/profile/single_waits.h"
#include "lockprof/report/report.h"
#include "lockprof/symbols/symbols.h"
#include "shim/contract/runtime_dir.h"

#include <signal.h>

#define WINDOW_STEPS 20
#define SECONDS_MIN 0.001
#define SECONDS_MAX (7 * 86400)
#define RESTING_US (10 * G_TIME_SPAN_MILLISECOND)
#define POLL_US (100 * G_TIME_SPAN_MILLISECOND)

static volatile sig_atomic_t interrupted;

static void interrupt(int signal_number)
{
    interrupted = signal_number;
}

/* A first signal ends the window early and keeps what it has. A second one is obeyed. */
static void catch_interruptions(void)
{
    struct sigaction action = {.sa_handler = interrupt, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

/* Either source may be NULL, and after an exec both. */
struct sources {
    const struct target *target;
    const char *runtime_dir;
    struct symbols *symbols;
    struct watch *watch;
    struct observer *observer;
    struct family *family; /* NULL with --no-children */
    bool has_execd;
    guint cut_waits; /* the first of the waits in progress, which an exec ended */
};

static bool is_alive(const struct sources *sources)
{
    if (!sources->target->segment)
        return !observer_has_ended(sources->observer);
    return (sources->watch && watch_alive(sources->watch)) ||
           target_lives(sources->target->pid, sources->target->start_time);
}

/* An exec ends a segment. The next program has its own, if it has the shim. */
static void follow_exec(struct sources *sources, struct profile *profile)
{
    if (sources->watch && !watch_alive(sources->watch) && is_alive(sources)) {
        g_array_set_size(profile->live_waits, sources->cut_waits);
        watch_read(sources->watch, profile, NULL);
        sources->cut_waits = profile->live_waits->len;
        sources->has_execd = true;
        g_clear_pointer(&sources->watch, watch_close);
    }
    if (sources->watch || !sources->has_execd)
        return;
    g_autofree char *pid = g_strdup_printf("%d", sources->target->pid);
    struct segment_info *next = segments_find_operand(sources->runtime_dir, pid, NULL);
    if (next && next->alive && is_alive(sources))
        sources->watch = watch_open(next, sources->symbols, NULL);
    segment_info_free(next);
    if (sources->watch || sources->observer)
        profile_add_note(profile, EXEC_NOTE);
}

/* Returns false if the window must end. */
static bool sleep_until(struct sources *sources, gint64 deadline_us, struct profile *profile)
{
    for (;;) {
        if (interrupted || !is_alive(sources))
            return false;
        follow_exec(sources, profile);
        family_poll(sources->family);
        gint64 left_us = deadline_us - g_get_monotonic_time();
        if (left_us <= 0)
            return true;
        g_usleep((gulong)MIN(left_us, POLL_US));
    }
}

/* Each step is one tick of the shim's timeline. Slow steps are not made up for. */
static bool read_steps(struct sources *sources, double seconds, struct profile *profile,
                       GError **error)
{
    gint64 start_us = g_get_monotonic_time();
    double step_us = seconds * G_USEC_PER_SEC / WINDOW_STEPS;
    for (int step = 1; step <= WINDOW_STEPS; step++) {
        step = MAX(step, (int)MIN((double)(g_get_monotonic_time() - start_us) / step_us + 1,
                                  WINDOW_STEPS));
        bool goes_on = sleep_until(sources, start_us + (gint64)(step * step_us), profile);
        g_array_set_size(profile->live_waits, sources->cut_waits);
        if (sources->watch && !watch_read(sources->watch, profile, step == 1 ? error : NULL)) {
            profile_add_note(profile, "The segment became unreadable before the time was up.");
            return step > 1;
        }
        progress_show("Watching", (size_t)step, WINDOW_STEPS);
        if (!goes_on) {
            profile_add_note(profile, "%s before the time was up.",
                             interrupted ? "The snapshot was interrupted" : "The process ended");
            break;
        }
    }
    return true;
}

/* Returns false if the snapshot cannot do without the observer. */
static bool do_without_observer(const struct target *target, GError *cause, struct profile *profile,
                                GError **error)
{
    if (target->needs_observer)
        return fail(error, "%s", cause->message);
    note_lack_of_observer(profile, cause);
    return true;
}

static struct family *family_of(const struct sources *sources, bool is_from_now)
{
    const struct target *target = sources->target;
    return target->options.follows_children && target->start_time >= 0
               ? family_new(target->pid, false, is_from_now, sources->runtime_dir, sources->symbols)
               : NULL;
}

static unsigned read_family(struct sources *sources, struct profile *profile)
{
    const struct segment_info *own = sources->target->segment;
    unsigned count = family_read(sources->family, profile, own ? own->command : NULL);
    g_clear_pointer(&sources->family, family_free);
    return count;
}

static bool read_window(struct sources *sources, double seconds, struct profile *profile,
                        GError **error)
{
    const struct target *target = sources->target;
    if (sources->watch && !watch_alive(sources->watch))
        return fail(error, "process %d has ended; leave out --seconds to read what it left",
                    target->pid);
    catch_interruptions();
    if (sources->watch && !watch_read(sources->watch, NULL, error))
        return false;
    int64_t start_ns = read_clock_ns(CLOCK_REALTIME);
    sources->family = family_of(sources, true);
    g_autoptr(GError) cause = NULL;
    if (target->is_to_be_observed)
        sources->observer = observer_start(target->pid, &target->options, sources->symbols, &cause);
    bool done = (!cause || do_without_observer(target, cause, profile, error)) &&
                read_steps(sources, seconds, profile, error);
    if (read_family(sources, profile) > 0 ||
        (sources->has_execd && (sources->watch || sources->observer)))
        profile_add_span(profile,
                         (struct span){start_ns, read_clock_ns(CLOCK_REALTIME) - start_ns});
    else if (sources->has_execd)
        profile_add_note(profile, "The process replaced its program (exec) with one that lacks "
                                  "the shim; the profile ends there.");
    if (done && sources->observer)
        observer_read(sources->observer, profile);
    observer_stop(sources->observer);
    return done;
}

static bool takes_no_cpu(int32_t pid)
{
    clockid_t clock;
    if (clock_getcpuclockid(pid, &clock) != 0)
        return false;
    int64_t before_ns = read_clock_ns(clock);
    g_usleep(RESTING_US);
    return read_clock_ns(clock) == before_ns;
}

/* The shim has the whole run so far. The observer can add to it what a stalled lock's holder does.
 */
static bool read_so_far(struct sources *sources, struct profile *profile, GError **error)
{
    const struct target *target = sources->target;
    struct watch *watch = sources->watch;
    if (watch && !watch_read(watch, profile, error))
        return false;
    sources->family = family_of(sources, false);
    struct observer_options options = target->options;
    options.is_beside_shim |= read_family(sources, profile) > 0;
    groups_judge(profile);
    bool may_hang = target->is_to_be_observed && watch && watch_alive(watch) &&
                    (profile_has_stall(profile) || takes_no_cpu(target->pid));
    if (watch && !may_hang)
        return true;
    g_autoptr(GError) cause = NULL;
    return observer_read_moment(target->pid, &options, sources->symbols, profile, &cause) ||
           !target->needs_observer || fail(error, "%s", cause->message);
}

static bool take(const struct target *target, const char *runtime_dir, double seconds,
                 const char *output, GError **error)
{
    const struct segment_info *info = target->segment;
    struct symbols *symbols = symbols_new();
    struct profile *profile = profile_new();
    struct sources sources = {target, runtime_dir, symbols,
                              .watch = info ? watch_open(info, symbols, error) : NULL};
    bool done =
        (sources.watch || !info) && (seconds > 0 ? read_window(&sources, seconds, profile, error)
                                                 : read_so_far(&sources, profile, error));
    progress_end();
    if (done && info && !info->alive)
        profile_add_note(profile, "Process %d had ended when this profile was taken.", info->pid);
    else if (done)
        blind_spots_of_process(profile, target->pid);
    if (target->note)
        profile_add_note(profile, "%s", target->note);
    profile_sort_waits(profile);
    groups_judge(profile);
    done = done && pprof_save(profile, output, error);
    groups_assign(profile);
    count_stalls_in_progress(profile);
    arrays_join(profile);
    if (done)
        report_write_closing(stderr, profile, output);
    watch_close(sources.watch);
    profile_free(profile);
    symbols_free(symbols);
    return done;
}

static int snapshot(const struct command *self, int argc, char **argv, GError **error)
{
    g_autofree char *output = NULL, *seconds_text = NULL;
    gboolean is_alone = FALSE;
    g_auto(settings_options_t) sources = {0};
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "where to write the profile", "FILE"},
        {"seconds", 0, 0, G_OPTION_ARG_FILENAME, &seconds_text,
         "the next N seconds, instead of the whole run so far", "N"},
        {"no-children", 0, 0, G_OPTION_ARG_NONE, &is_alone, "leave out its descendants", NULL},
        SETTINGS_OPTION_ENTRIES(sources),
        G_OPTION_ENTRY_NULL,
    };
    if (!command_parse(self, options, &argc, &argv, error))
        return EXIT_ERROR;
    if (argc != 2)
        return command_misused(self, error, "give one process id");
    if (!output)
        return command_misused(self, error, "give the file to write with -o");
    double seconds = 0;
    if (seconds_text && !command_read_seconds(seconds_text, SECONDS_MIN, SECONDS_MAX, &seconds))
        return command_misused(self, error, "--seconds must be a number from %g to %d, not '%s'",
                               SECONDS_MIN, SECONDS_MAX, seconds_text);
    struct settings settings;
    if (!configure_for_a_look(&settings, &sources, error) || !file_check_writable(output, error))
        return EXIT_ERROR;

    struct target target = {0};
    bool done = target_find(&target, &settings, argv[1], seconds > 0, error);
    target.options.follows_children = !is_alone;
    done = done && take(&target, settings.runtime_dir, seconds, output, error);
    segment_info_free(target.segment);
    if (done)
        runtime_dir_sweep(&settings);
    return done ? 0 : EXIT_ERROR;
}

const struct command command_snapshot = {
    .name = "snapshot",
    .arguments = "PID -o FILE [--seconds N] [OPTION]...",
    .summary = "Save the profile of a process, live or ended",
    .details =
        "A process without the shim is observed from outside; without --seconds, for one moment.\n"
        "The path of a segment may stand for PID.",
    .example = "lockprof snapshot 4242 -o now.pb.gz --seconds 30",
    .operands = OPERANDS_PID,
    .run = snapshot,
};
