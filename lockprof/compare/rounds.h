/* Runs two commands in turns until their comparison is clear. A round is one run of each. */
#ifndef LOCKPROF_COMPARE_ROUNDS_H
#define LOCKPROF_COMPARE_ROUNDS_H

#include "lockprof/compare/service.h"
#include "lockprof/diff/request.h"

struct rounds_plan {
    const char *commands[SIDE_COUNT];
    char **run_options; /* for `lockprof run` */
    double max_seconds;
    double limit_pct;                     /* of the gate, or INFINITY */
    const char *keep;                     /* a directory for the profiles, or NULL */
    const struct service_plan *service;   /* NULL unless the commands are servers */
    const GRegex *patterns[FIGURE_COUNT]; /* or NULL; each run then did `work` */
    double work[SIDE_COUNT];
    /* Reads a profile as it is to be compared. */
    struct profile *(*load)(const char *path, const void *context, GError **error);
    const void *context;
};

struct rounds {
    struct diff_request request; /* the caller fills in all but the runs */
    GArray *runs[SIDE_COUNT];    /* struct diff_run */
    int signal;                  /* that interrupted them, or 0 */
};

/*
 * The result needs `rounds`, which the caller clears after it, whatever it is. If a command fails,
 * its last lines go to standard error.
 */
struct diff *rounds_play(struct rounds *rounds, const struct rounds_plan *plan, GError **error);
void rounds_clear(struct rounds *rounds);

#endif
