#include "lockprof/analysis/arrays.h"
#include "lockprof/analysis/deadlocks.h"
#include "lockprof/analysis/groups.h"
#include "lockprof/base/file.h"
#include "lockprof/base/text.h"
#include "lockprof/cli/command.h"
#include "lockprof/collect/blind_spots.h"
#include "lockprof/launch/child.h"
#include "lockprof/launch/preload.h"
#include "lockprof/launch/program.h"
#include "lockprof/launch/run_collector.h"
#include "lockprof/observe/kernel_fault.h"
#include "lockprof/observe/target.h"
#include "lockprof/pprof/pprof.h"
#include "lockprof/profile/single_waits.h"
#include "lockprof/report/report.h"

#include <errno.h>
#include <unistd.h>

#define DEFAULT_OUTPUT "lockprof.pb.gz"
#define GATHER_PERIOD_MS 100
#define COMMAND_BYTES 255

/* As shells have them. */
enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127
};

static int report_not_started(const char *name, int problem)
{
    g_autofree char *shown = text_clean(name);
    g_autofree char *found = g_find_program_in_path(name);
    const char *cause = g_strerror(problem);
    if (problem == ENOENT)
        cause = found ? "its interpreter or loader was not found" : "command not found";
    fprintf(stderr, "lockprof: cannot run %s: %s\n", shown, cause);
    return problem == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

/* What only the launcher knows, added after the hosts have had their say. */
static void describe_run(struct run_collector *collector, const char *name, enum program_kind kind,
                         bool was_observed)
{
    struct profile *profile = collector->profile;
    if (!collector->entered_command && (kind != PROGRAM_ORDINARY || collector->hosts == 0))
        profile_add_note(profile,
                         was_observed ? "%s was only observed from outside: the shim could not "
                                        "enter it, because it %s."
                                      : "%s was not profiled: the shim could not enter it, "
                                        "because it %s.",
                         name, program_obstacle(kind));
    g_autofree char *program = g_find_program_in_path(name);
    if (program)
        blind_spots_of_file(profile, program);
    if (collector->hosts_living > 0)
        profile_add_note(profile, "Processes that outlived the command count only up to its end; "
                                  "'lockprof list' and 'lockprof snapshot' can follow them.");
    if (collector->hosts > 0 && !profile->sampler[0]) {
        const struct tunables *tunables = &collector->settings.tunables;
        profile->sampler =
            profile_intern_string(profile, lockprof_policy_name(tunables->sampler.policy));
        profile->target_overhead_pct = tunables->sampler.target_pct;
        if (!tunables->enabled)
            profile_add_note(profile, "Profiling was switched off: enabled = off.");
    }
}

/* NULL if there is none to be had. A command that has ended already needs no note. */
static struct observer *start_observer(struct run_collector *collector, int32_t pid)
{
    const struct settings *settings = &collector->settings;
    if (settings->observe == OBSERVE_OFF || !settings->tunables.enabled)
        return NULL;
    kernel_fault_configure(settings);
    struct observer_options options = {
        settings->tunables.sampler.target_pct, (int64_t)settings->stall_threshold_ns,
        .is_beside_shim = true, .follows_children = true, .expects_exec = true};
    g_autoptr(GError) cause = NULL;
    struct observer *observer = observer_start(pid, &options, collector->symbols, &cause);
    if (!observer && cause->code != OBSERVER_NO_PROCESS)
        note_lack_of_observer(collector->profile, cause);
    return observer;
}

/* A run cannot be repeated at will, so a profile that cannot go where it should goes elsewhere. */
static bool save(const struct profile *profile, const char *path, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (pprof_save(profile, path, &cause))
        return true;
    g_autofree char *spare = NULL;
    int fd = g_file_open_tmp("lockprof-XXXXXX.pb.gz", &spare, NULL);
    if (fd >= 0) {
        close(fd);
        if (pprof_save(profile, spare, NULL))
            return fail(error, "%s; the profile is in %s instead", cause->message, spare);
        unlink(spare);
    }
    return fail(error, "%s", cause->message);
}

static void follow(struct run_collector *collector, struct child *child, char **command)
{
    gint64 start_us = g_get_real_time(), started_at_us = g_get_monotonic_time();
    g_autofree char *whole = g_strjoinv(" ", command);
    g_autofree char *line = g_strndup(whole, COMMAND_BYTES);
    profile_add_command(collector->profile, line);
    for (bool behind = false; !child_wait(child, behind ? 0 : GATHER_PERIOD_MS);)
        behind = run_collector_gather(collector);
    gint64 duration_us = g_get_monotonic_time() - started_at_us;
    profile_add_span(collector->profile, (struct span){start_us * 1000, duration_us * 1000});
    run_collector_finish(collector);
}

static int profile_command(char **command, const char *shim, const struct settings *settings,
                           const char *output, bool quiet, GError **error)
{
    struct run_collector collector;
    run_collector_begin(&collector, settings);
    enum program_kind kind = program_inspect(command[0]);
    g_auto(GStrv) environment =
        program_rejects_shim(kind)
            ? g_get_environ()
            : preload_environment(shim, &collector.settings, collector.run_token);
    struct child child;
    int problem = child_start(&child, command, environment);
    if (problem != 0) {
        run_collector_clear(&collector);
        return report_not_started(command[0], problem);
    }
    run_collector_follow(&collector, child.pid);
    struct observer *observer = start_observer(&collector, child.pid);
    follow(&collector, &child, command);
    describe_run(&collector, command[0], kind, observer);
    if (observer)
        observer_read(observer, collector.profile);
    observer_stop(observer);
    profile_sort_waits(collector.profile);
    groups_judge(collector.profile);
    bool saved = save(collector.profile, output, error);
    groups_assign(collector.profile);
    count_stalls_in_progress(collector.profile);
    arrays_join(collector.profile);
    if (saved && !quiet)
        report_write_closing(stderr, collector.profile, output);
    run_collector_clear(&collector);
    return saved ? child_pass_on_status(&child) : EXIT_ERROR;
}

static int run(const struct command *self, int argc, char **argv, GError **error)
{
    g_autofree char *chosen_output = NULL;
    gboolean quiet = FALSE;
    g_auto(settings_options_t) sources = {0};
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &chosen_output,
         "where to write the profile (default " DEFAULT_OUTPUT ")", "FILE"},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &quiet, "print no summary at the end", NULL},
        SETTINGS_OPTION_ENTRIES(sources),
        G_OPTION_ENTRY_NULL,
    };
    if (!command_parse_leading(self, options, &argc, &argv, error))
        return EXIT_ERROR;
    if (argc < 2)
        return command_misused(self, error, "there is no command to run");

    const char *output = chosen_output ? chosen_output : DEFAULT_OUTPUT;
    struct settings settings;
    if (!configure(&settings, &sources, error) || !file_check_writable(output, error))
        return EXIT_ERROR;
    g_autofree char *shim = preload_find_shim(LOCKPROF_SHIM_FROM_COMMAND, error);
    return shim ? profile_command(argv + 1, shim, &settings, output, quiet, error) : EXIT_ERROR;
}

const struct command command_run = {
    .name = "run",
    .arguments = "[-o FILE] [--config FILE] [--set KEY=VALUE]... -- COMMAND...",
    .summary = "Run a command, and profile it and its children",
    .details = "Signals are passed on to the command, and lockprof exits as it did.\n"
               "'lockprof tune --keys' lists the settings.",
    .example = "lockprof run -o app.pb.gz --set target_overhead=2% -- ./app --port 8080",
    .operands = OPERANDS_PROGRAM,
    .run = run,
};
