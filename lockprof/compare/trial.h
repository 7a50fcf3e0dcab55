/* One run of one command under `lockprof run`, away from the terminal. */
#ifndef LOCKPROF_COMPARE_TRIAL_H
#define LOCKPROF_COMPARE_TRIAL_H

#include "lockprof/compare/job.h"

enum trial_end {
    TRIAL_EXITED,
    TRIAL_OUT_OF_TIME,
    TRIAL_INTERRUPTED,
};

struct trial {
    const char *command; /* for sh */
    char **run_options;  /* for `lockprof run` */
    const char *path;    /* of the profile to write */
    int signals;         /* from jobs_catch_signals */
    int64_t start_us;    /* of the whole comparison, on the monotonic clock, as is the next */
    int64_t deadline_us;
    bool is_first;        /* of its command */
    const char *progress; /* what to show on a terminal */

    enum trial_end end;
    int status;               /* as waitpid gave it */
    int signal;               /* that interrupted it */
    struct printout printout; /* the caller's to make and clear */
};

/* Until `job` or `server` ends, a signal comes or it is `until_us`. Both give TRIAL_EXITED. */
enum trial_end trial_follow(struct trial *trial, struct job *job, struct job *server,
                            int64_t until_us);

/* A command that is interrupted or runs out of time is ended, with its whole process group. */
bool trial_run(struct trial *trial, GError **error);

#endif
