/* The process that a user names, and which of the two sources can tell of it. */
#ifndef LOCKPROF_OBSERVE_TARGET_H
#define LOCKPROF_OBSERVE_TARGET_H

#include "lockprof/collect/segments.h"
#include "lockprof/observe/observer.h"
#include "shim/contract/settings.h"

struct target {
    struct segment_info *segment; /* NULL for a process without the shim */
    int32_t pid;
    int64_t start_time; /* proc_start_time; -1 if it has ended, or cannot be seen from here */
    bool is_to_be_observed;
    bool needs_observer; /* otherwise the shim alone will do */
    struct observer_options options;
    const char *note; /* for the profile, or NULL */
};

/*
 * `operand` is a process id, or the path of a segment. Where an ended process and a live one have
 * the id, `must_be_live` chooses. Free `segment` afterwards.
 */
bool target_find(struct target *target, const struct settings *settings, const char *operand,
                 bool must_be_live, GError **error);

/* Whether the process of an earlier target_find still runs, though perhaps another program. */
bool target_lives(int32_t pid, int64_t start_time);

/* Tells in a profile why the observer did not run, and what is missing for that. */
void note_lack_of_observer(struct profile *profile, const GError *cause);

#endif
