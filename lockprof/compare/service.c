#include "lockprof/compare/service.h"

#include "lockprof/analysis/groups.h"
#include "lockprof/base/clock.h"
#include "lockprof/base/proc.h"
#include "lockprof/collect/blind_spots.h"
#include "lockprof/collect/family.h"
#include "lockprof/launch/preload.h"
#include "lockprof/observe/kernel_fault.h"
#include "lockprof/observe/target.h"
#include "lockprof/pprof/pprof.h"
#include "lockprof/profile/single_waits.h"
#include "lockprof/symbols/symbols.h"
#include "shim/contract/runtime_dir.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STEP_US = 100 * 1000,
    MOST_READY_SECONDS = 60,
    GRACE_US = 3 * G_USEC_PER_SEC,
    GRACE_STEP_US = 10 * 1000,
};

struct service {
    struct trial *trial;
    const struct service_plan *plan;
    struct job server;
    bool is_ready;
    GError **error;
};

static bool start_shell(struct job *job, const char *command, char **environment,
                        struct printout *printout, GError **error)
{
    return job_start(job, (char *[]){"/bin/sh", "-c", (char *)command, NULL}, environment, printout,
                     error);
}

static bool goes_on(const struct service *service)
{
    return !service->trial->signal && !*service->error && !job_has_ended(&service->server) &&
           g_get_monotonic_time() < service->trial->deadline_us;
}

/* Runs a command until it ends, or until then. Returns its status, or -1 if it had to be ended. */
static int run_beside(struct service *service, const char *command, struct printout *printout,
                      int64_t until_us)
{
    struct job job;
    if (!start_shell(&job, command, NULL, printout, service->error))
        return -1;
    trial_follow(service->trial, &job, &service->server, until_us);
    bool has_ended = job_has_ended(&job);
    int status = job_finish(&job, service->trial->signals);
    return has_ended ? status : -1;
}

static void await_readiness(struct service *service, struct printout *printout)
{
    int64_t until_us = g_get_monotonic_time() + (int64_t)MOST_READY_SECONDS * G_USEC_PER_SEC;
    const char *ready = service->plan->ready;
    while (goes_on(service) && g_get_monotonic_time() < until_us &&
           !(service->is_ready = !ready || run_beside(service, ready, printout, until_us) == 0) &&
           goes_on(service))
        trial_follow(service->trial, &service->server, NULL, g_get_monotonic_time() + STEP_US);
}

/* By the load itself. Without --ready, it may fail for as long. */
static void warm_up(struct service *service, struct printout *printout)
{
    int64_t until_us = g_get_monotonic_time() + (int64_t)(service->plan->warm_up_seconds * 1e6);
    while (goes_on(service) && g_get_monotonic_time() < until_us)
        if (run_beside(service, service->plan->load, printout, until_us) > 0 && goes_on(service))
            trial_follow(service->trial, &service->server, NULL, g_get_monotonic_time() + STEP_US);
}

static struct observer *start_observer(const struct service *service, struct symbols *symbols,
                                       struct profile *profile)
{
    const struct settings *settings = service->plan->settings;
    if (settings->observe == OBSERVE_OFF)
        return NULL;
    kernel_fault_configure(settings);
    struct observer_options options = {settings->tunables.sampler.target_pct,
                                       (int64_t)settings->stall_threshold_ns,
                                       .is_beside_shim = true, .follows_children = true};
    g_autoptr(GError) cause = NULL;
    struct observer *observer = observer_start(service->server.pid, &options, symbols, &cause);
    if (!observer)
        note_lack_of_observer(profile, cause);
    return observer;
}

static void measure(struct service *service)
{
    struct trial *trial = service->trial;
    struct symbols *symbols = symbols_new();
    struct profile *profile = profile_new();
    profile_add_command(profile, trial->command);
    struct family *family =
        family_new(service->server.pid, true, true, service->plan->settings->runtime_dir, symbols);
    struct observer *observer = start_observer(service, symbols, profile);
    int64_t start_ns = read_clock_ns(CLOCK_REALTIME);
    struct job load;
    if (start_shell(&load, service->plan->load, NULL, &trial->printout, service->error)) {
        while ((trial->end = trial_follow(trial, &load, &service->server,
                                          g_get_monotonic_time() + STEP_US)) == TRIAL_OUT_OF_TIME &&
               goes_on(service))
            family_poll(family);
        struct span span = {start_ns, read_clock_ns(CLOCK_REALTIME) - start_ns};
        trial->status = job_finish(&load, trial->signals);
        family_read(family, profile, NULL);
        if (observer)
            observer_read(observer, profile);
        blind_spots_of_process(profile, service->server.pid);
        /* The server was idle for what the reads add at either end. */
        g_array_set_size(profile->spans, 0);
        profile_add_span(profile, span);
        profile_sort_waits(profile);
        groups_judge(profile);
        pprof_save(profile, trial->path, service->error);
    }
    observer_stop(observer);
    family_free(family);
    profile_free(profile);
    symbols_free(symbols);
}

/* As a subreaper, this process is left with all that went into the background or another group. */
static void end_descendants(void)
{
    int64_t deadline_us = g_get_monotonic_time() + GRACE_US;
    for (bool is_first = true;; is_first = false) {
        while (waitpid(-1, NULL, WNOHANG) > 0)
            continue;
        g_autoptr(GArray) pids = proc_descendants(getpid());
        int64_t late_us = g_get_monotonic_time() - deadline_us;
        if (pids->len == 0 || late_us > GRACE_US)
            return;
        for (guint i = 0; (is_first || late_us > 0) && i < pids->len; i++)
            kill(g_array_index(pids, int32_t, i), is_first ? SIGTERM : SIGKILL);
        g_usleep(GRACE_STEP_US);
    }
}

static void remove_segments(const char *runtime_dir, uint64_t run_token)
{
    g_autoptr(GDir) directory = g_dir_open(runtime_dir, 0, NULL);
    for (const char *file; directory && (file = g_dir_read_name(directory));) {
        struct segment_name name;
        g_autofree char *path = g_build_filename(runtime_dir, file, NULL);
        if (runtime_dir_parse_name(file, &name) && name.run_token == run_token)
            unlink(path);
    }
}

static char *describe_death(int status)
{
    if (WIFSIGNALED(status))
        return g_strdup_printf("died of signal %d (%s)", WTERMSIG(status),
                               g_strsignal(WTERMSIG(status)));
    return g_strdup_printf(
        "ended with exit status %d before its load did; a server must stay in the foreground",
        WEXITSTATUS(status));
}

bool service_run(struct trial *trial, const struct service_plan *plan, char **problem,
                 GError **error)
{
    g_autoptr(GError) cause = NULL;
    struct service service = {trial, plan, .error = &cause};
    uint64_t run_token = (uint64_t)g_random_int() << 32 | g_random_int() | 1;
    g_auto(GStrv) environment = preload_environment(plan->shim, plan->settings, run_token);
    struct printout servers, others;
    printout_init(&servers, NULL);
    printout_init(&others, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (start_shell(&service.server, trial->command, environment, &servers, &cause)) {
        int64_t started_us = g_get_monotonic_time();
        await_readiness(&service, &others);
        double waited_s = (double)(g_get_monotonic_time() - started_us) / 1e6;
        if (service.is_ready)
            warm_up(&service, &others);
        trial->end = trial->signal ? TRIAL_INTERRUPTED : TRIAL_OUT_OF_TIME;
        if (service.is_ready && goes_on(&service))
            measure(&service);
        bool has_died = job_has_ended(&service.server);
        int status = job_finish(&service.server, trial->signals);
        if (has_died)
            *problem = describe_death(status);
        else if (!service.is_ready && !trial->signal &&
                 (waited_s >= MOST_READY_SECONDS || trial->is_first))
            *problem =
                g_strdup_printf("was not ready after %.0f s: --ready never succeeded", waited_s);
        end_descendants();
        remove_segments(plan->settings->runtime_dir, run_token);
    }
    printout_clear(*problem ? &trial->printout : &servers);
    if (*problem)
        trial->printout = servers;
    printout_clear(&others);
    return !cause || fail(error, "%s", cause->message);
}
