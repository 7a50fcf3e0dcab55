#include "lockprof/compare/trial.h"

#include "lockprof/base/own_path.h"
#include "lockprof/base/terminal.h"

#define PROGRESS_PERIOD_MS 250

enum trial_end trial_follow(struct trial *trial, struct job *job, struct job *server,
                            int64_t until_us)
{
    for (;;) {
        int64_t now_us = g_get_monotonic_time(),
                left_us = MIN(until_us, trial->deadline_us) - now_us;
        if (job_has_ended(job) || (server && job_has_ended(server)))
            return TRIAL_EXITED;
        if (left_us <= 0)
            return TRIAL_OUT_OF_TIME;
        progress_show(trial->progress, (size_t)(now_us - trial->start_us),
                      (size_t)(trial->deadline_us - trial->start_us));
        trial->signal = jobs_await(job, server, trial->signals,
                                   (int)MIN(PROGRESS_PERIOD_MS, left_us / 1000 + 1));
        if (trial->signal)
            return TRIAL_INTERRUPTED;
    }
}

bool trial_run(struct trial *trial, GError **error)
{
    g_autofree char *self = own_path(error);
    if (!self)
        return false;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, self, "run", "--quiet", "--output", trial->path, NULL);
    g_strv_builder_addv(builder, (const char **)trial->run_options);
    g_strv_builder_add_many(builder, "--", "/bin/sh", "-c", trial->command, NULL);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    struct job job;
    if (!job_start(&job, argv, NULL, &trial->printout, error))
        return false;
    trial->end = trial_follow(trial, &job, NULL, trial->deadline_us);
    trial->status = job_finish(&job, trial->signals);
    return true;
}
