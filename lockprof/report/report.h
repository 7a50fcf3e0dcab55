/* A profile for people and for programs. Write errors are left in the stream. */
#ifndef LOCKPROF_REPORT_REPORT_H
#define LOCKPROF_REPORT_REPORT_H

#include "lockprof/profile/profile.h"

#include <stdio.h>

enum report_view {
    VIEW_LOCK,
    VIEW_STACK,
    VIEW_THREAD,
    VIEW_LABEL,
    VIEW_STALLS,
};

/* Zeroed for the defaults. */
struct report_options {
    enum report_view view;
    unsigned top;       /* entries to show; 0 is one screen of text, and everything in JSON */
    bool idle;          /* show conditions, semaphores and barriers too */
    struct span period; /* to which the stalls were narrowed; for VIEW_STALLS */
};

void report_write_text(FILE *out, const struct profile *profile,
                       const struct report_options *options);
void report_write_json(FILE *out, const struct profile *profile,
                       const struct report_options *options);

/* The stalls as Chrome's trace JSON, which Perfetto and Chromium read. */
void report_write_trace(FILE *out, const struct profile *profile);

/*
 * One line for each stack that has some of `metric`, as flamegraph.pl and speedscope read them;
 * only the `top` heaviest unless that is 0. Returns the number of lines.
 */
unsigned report_write_folded(FILE *out, const struct profile *profile, enum metric metric,
                             unsigned top);

/* The few lines that end `lockprof run`: the worst lock, the notes, and how to open `path`. */
void report_write_closing(FILE *out, const struct profile *profile, const char *path);

#endif
