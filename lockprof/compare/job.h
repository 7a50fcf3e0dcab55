/* A command that runs away from the terminal, in a process group of its own. */
#ifndef LOCKPROF_COMPARE_JOB_H
#define LOCKPROF_COMPARE_JOB_H

#include "lockprof/compare/printout.h"

#include <stdbool.h>

struct job {
    GPid pid; /* 0 unless it has been started and not yet reaped */
    int streams[PRINTOUT_STREAMS];
    struct printout *printout;
};

/* From here on, the signals that would end this process wait in the descriptor that is returned. */
int jobs_catch_signals(void);

/* A NULL `environment` is this process's. */
bool job_start(struct job *job, char **argv, char **environment, struct printout *printout,
               GError **error);

bool job_has_ended(const struct job *job);

/*
 * Reads what the jobs print, until one of them or a signal stirs, or the time is up. `other` may be
 * NULL. Returns the signal that asks for an end, or 0.
 */
int jobs_await(struct job *job, struct job *other, int signals, int timeout_ms);

/* Ends it with its whole group, unless it has ended. Returns its status as waitpid gave it. */
int job_finish(struct job *job, int signals);

#endif
