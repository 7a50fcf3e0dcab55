/* Narrows a profile to some locks, threads, frames or labels. */
#ifndef LOCKPROF_PROFILE_FILTER_H
#define LOCKPROF_PROFILE_FILTER_H

#include "lockprof/profile/profile.h"

/*
 * Each field is NULL or a NULL-terminated list of patterns. A row stays if it matches one pattern
 * of every list. A pattern is text found anywhere in a name; `*` stands for any text, and `^` and
 * `$` tie it to the ends. A thread or process also matches its id. A label reads "key=value".
 */
struct filter {
    char **locks;
    char **threads;
    char **frames;
    char **labels;
    char **processes;
};

/* Entries for a command's GOptionEntry table, which fill the struct filter `filter`. */
#define FILTER_OPTION(name, patterns, help)                                   \
    {                                                                         \
        name, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(patterns), help, "PATTERN" \
    }
#define FILTER_OPTIONS(filter)                                                                \
    FILTER_OPTION("lock", (filter).locks, "only locks whose name contains this"),             \
        FILTER_OPTION("thread", (filter).threads, "only threads with this name or id"),       \
        FILTER_OPTION("process", (filter).processes, "only processes with this name or id"),  \
        FILTER_OPTION("frame", (filter).frames, "only stacks through this function or file"), \
        FILTER_OPTION("label", (filter).labels, "only work with this label, as key=value")

void filter_clear(struct filter *filter);

bool filter_is_empty(const struct filter *filter);

/*
 * Frees `profile` and returns what matches, which may have no rows; an empty filter returns
 * `profile` itself. A lock that keeps only some rows loses its exact counters, keeps its whole
 * histograms, and has its timeline scaled to the wait that is left. A note says so. The result
 * names the filter, and has in `left_out` what it lacks: a share is of the two together.
 */
struct profile *filter_apply(const struct filter *filter, struct profile *profile);

#endif
