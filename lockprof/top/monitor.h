/* What the profiled processes did over the last seconds. */
#ifndef LOCKPROF_TOP_MONITOR_H
#define LOCKPROF_TOP_MONITOR_H

#include "lockprof/analysis/findings.h"
#include "lockprof/base/error.h"
#include "lockprof/collect/family.h"
#include "lockprof/collect/watch.h"
#include "lockprof/observe/target.h"

struct process {
    struct watch *watch;       /* NULL for a process without the shim */
    struct observer *observer; /* only for the one process that was asked for */
    struct family *family;     /* likewise, unless its descendants are left out */
    int32_t pid;
    uint64_t id; /* its segment's, or 0 */
    const char *command;
    GQueue slices; /* the reads that are still within the window, oldest first */
    int64_t read_at_ns;
    int64_t ended_at_ns;    /* 0 while it runs */
    struct profile *recent; /* the sum of the slices, with the waits now in progress */
    struct findings *findings;
    int64_t covered_ns;
    char *latest_stall; /* in words, even if it has left the window; or NULL */
    int64_t stalled_at_ns;
};

/* One lock, or one other wait, of one process. */
struct hot_lock {
    const struct process *process;
    uint32_t lock;
    struct estimate metrics[METRIC_COUNT]; /* its wait includes the waits in progress */
    unsigned waiting;
    const struct group *totals; /* of the waits that ended; NULL if none has */
};

struct monitor {
    const struct settings *settings;
    int32_t pid;        /* 0 for every process */
    int64_t start_time; /* of that one; see target_lives */
    bool follows_children;
    int64_t window_ns;
    struct symbols *symbols;
    int64_t trimmed_at_ns; /* when the symbols last were */
    GPtrArray *processes;  /* struct process */
    GArray *locks;         /* struct hot_lock, most waited for first */
    char *refusal;         /* why the one process is not observed, or NULL */
    char *problem;         /* why the last poll left a process out, or NULL */
};

/*
 * `operand` names one process as a user would, or is NULL for all. What happened before this call
 * is left out, unless a process is younger than the window.
 */
struct monitor *monitor_new(const struct settings *settings, const char *operand,
                            bool follows_children, int64_t window_ns, GError **error);
void monitor_free(struct monitor *monitor);

/* Moves the window up to now. Pointers into `processes` and `locks` hold until the next poll. */
bool monitor_poll(struct monitor *monitor, GError **error);

/* The last step of a poll: fills `locks`. */
void monitor_rank_locks(struct monitor *monitor);

/* Whether the one process asked for has ended. Its last figures then stay. */
bool monitor_ended(const struct monitor *monitor);

/* `amount` over the seconds that the process's window covers. */
double process_rate(const struct process *process, double amount);

const char *hot_lock_name(const struct hot_lock *lock);
bool hot_lock_is_lock(const struct hot_lock *lock);

#define hot_lock_at(monitor, i) (&g_array_index((monitor)->locks, struct hot_lock, i))

#endif
