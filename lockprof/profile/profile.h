/*
 * The one model of a profile. Segments, files and fleet queries fill it; every output reads it.
 *
 * Frames, stacks, locks, threads and label sets are interned by content and known by index. Every
 * string is owned by the profile and has passed through text_clean, so it is valid UTF-8 without
 * control characters. One thread at a time may use a profile.
 */
#ifndef LOCKPROF_PROFILE_PROFILE_H
#define LOCKPROF_PROFILE_PROFILE_H

#include "lockprof/profile/coverage.h"
#include "lockprof/profile/estimate.h"
#include "lockprof/profile/frame_kinds.h"

#include <glib.h>

/* Names that stand for something other than a lock, function or thread of the host. */
#define NAME_OTHER "[other]"                   /* what overflowed a table */
#define NAME_WAKE_UP "[wake-up]"               /* blame for the time a lock was free */
#define NAME_UNKNOWN "[unknown]"               /* a holder, or a frame, that was not seen */
#define NAME_UNKNOWN_HOLDER "[unknown holder]" /* see unknown_holders.h */
#define NAME_SIGNAL "[signal handler]"         /* the frame from which the kernel called one */
#define NAME_JOIN "pthread_join"               /* the class of waits for a thread to end */
#define NAME_FILTERED_OUT "[filtered out]"
#define NAME_NOT_SAMPLED "[not sampled]" /* waits that were counted, and that no sample is like */
#define NAME_TRUNCATED "[truncated]"     /* the root of a stack that was cut short */

/* Frame indexes from root to leaf. Stack 0 is empty. */
struct profile_stack {
    const uint32_t *frames;
    uint32_t depth;
};

struct profile_thread {
    const char *name;
    int32_t tid; /* 0 if unknown. Thread 0 has no name either */
    int32_t pid; /* 0 if unknown; no part of what tells threads apart */
};

struct profile_process {
    int32_t pid;
    const char *name;         /* of its program */
    uint64_t identity;        /* see proc_identity; 0 if unknown */
    int64_t start_ns, end_ns; /* of the time covered */
};

struct profile_label {
    const char *key;
    const char *value;
};

/* Sorted by key. Set 0 is empty; the overflow set is the one pair [other]=[other]. */
struct profile_labels {
    const struct profile_label *pairs;
    uint32_t count;
};

struct histogram {
    int64_t *weights; /* HISTOGRAM_BUCKETS of them, or NULL if all are 0 */
    int64_t longest_ns;
    double lean; /* how far above the middle of their buckets its values lie, in buckets */
};

/* Contentions, wait and blame: the measures whose rows are fitted to a counted total. */
#define FITTED_METRICS (METRIC_BLAME_NS + 1)

/* The variance of such rows, and how much of it cancels in their sum. See uncertainty.h. */
struct fitting {
    double variance;
    double cancelled;
};

/* What a filter took away, without which shares would be of the wrong whole. */
struct left_out {
    int64_t wait_ns;
    int64_t blame_ns;
};

/* A lock, or another class of wait. Known by its first three fields. Its totals sum its rows. */
struct profile_lock {
    const char *name;
    enum lock_kind kind;
    /* The stack that tells it from other sleeps of its name, or 0. Each is judged by itself, and
       groups_assign then joins those that have one `joined_name`. */
    uint32_t callers;
    const char *joined_name;
    enum wait_group group; /* its rows keep their figures as metric_in_group says */
    const char *reason;    /* for the group, as "it mostly times out"; "" if its kind is all */
    bool group_is_fixed;   /* it is not to be judged again */
    bool group_is_doubtful;
    struct left_out left_out;
    int64_t instances;
    uint64_t hottest_instance; /* its address in the host, or 0 */
    int64_t hottest_wait_ns;
    struct histogram wait;
    struct histogram hold;
    int64_t measured_blame_ns; /* as sampled, before its rows were scaled to add up to the wait */
    int64_t samples;
    struct fitting fittings[FITTED_METRICS];
    bool is_shared; /* between processes */
    bool has_exact;
    int64_t exact_contentions;
    int64_t exact_wait_ns;
    int64_t dropped_stalls;          /* at most */
    int64_t stalls_dropped_until_ns; /* Unix time */
};

struct row_key {
    uint32_t lock;
    uint32_t stack;       /* a waiter's at the lock call; a holder's at the release */
    uint32_t acquired_at; /* a stack of the lock call's site alone (with inlined frames), or 0 */
    uint32_t thread;
    uint32_t labels;
    uint16_t mode;   /* enum lock_mode */
    uint16_t traits; /* enum trait */
};

struct profile_row {
    struct row_key key;
    struct estimate metrics[METRIC_COUNT];
};

/* A stretch of wall time, from the Unix epoch. */
struct span {
    int64_t start_ns;
    int64_t duration_ns;
};

#define ALL_TIME ((struct span){0, INT64_MAX})

static inline int64_t span_end_ns(struct span span)
{
    return add_saturating(span.start_ns, span.duration_ns);
}

/* The profiler's own state over one span of one process. Spans of several processes overlap. */
struct profile_tick {
    struct span span;
    int64_t budget_ns;
    int64_t overhead_ns;
    double multiplier;
};

/* One lock over one such span. A lock that did not wait in a span has no entry for it. */
struct profile_lock_tick {
    struct span span;
    uint32_t lock;
    int64_t wait_ns;
    double rate_pct;
};

/* One wait: among the slowest that ended, or one still in progress when the profile was taken. */
struct profile_wait {
    struct row_key key; /* in progress, TRAIT_TIMED_OUT says that it has a deadline */
    struct span span;
    const char *trace_id; /* "" if none */
    uint32_t owner;       /* the thread that held the lock, or 0 */
    uint32_t owner_site;  /* the stack of the call with which it took the lock, or 0 */
    bool is_final; /* its process ended during it, with each lock's holder known to the last */
    bool is_in_standstill; /* every thread of its process slept with no deadline */
    /* What the observer saw that thread do. The rest means nothing if the stack is 0. */
    uint32_t owner_stack;
    uint32_t owner_state;   /* enum thread_state */
    const char *owner_call; /* as in struct cause_key */
};

/* A thread's part in a stall. */
struct stall_party {
    uint32_t thread; /* 0 if it is not known */
    uint32_t stack;
    uint32_t labels;
    int32_t pid;
    const char *trace_id; /* "" if none */
};

enum {
    STALL_LANES_KEPT = 8
};

/* One event in which a lock kept threads waiting for longer than the threshold. */
struct profile_stall {
    struct span span;
    uint32_t lock;
    uint32_t waiters;
    int64_t wait_ns; /* of them all */
    struct stall_party victim;
    struct stall_party holder; /* its stack is that of the release, unless it was only observed */
    struct stall_lane {
        uint32_t thread; /* 0 past the last */
        int32_t pid;
        int64_t wait_ns; /* up to the stall's end */
    } lanes[STALL_LANES_KEPT];
    bool is_observed; /* only from outside, so its times are good to the gap between two looks */
    /* What the observer saw the holder do. The rest means nothing if the state is unexplained. */
    uint32_t state; /* enum thread_state */
    uint32_t inner_stack;
    const char *call, *file; /* as in struct cause_key */
};

#define STALL_LOG_UNSET (-1)

/* What making the profile cost. Overhead in percent is 100 * overhead_ns / budget_ns. */
struct profile_cost {
    int64_t cpu_ns;
    int64_t budget_ns;
    int64_t overhead_ns;
    int64_t fast_path_ns; /* the part of the overhead that no sampling lowers */
    int64_t samples;
    int64_t overflowed_samples;
};

struct profile {
    const char *sampler; /* "" if unknown; "mixed" after a merge of several */
    double target_overhead_pct;
    bool has_intervals;       /* false once a foreign profile is part of it */
    bool used_locks;          /* false if no process called a pthread lock function */
    struct coverage coverage; /* COVERAGE_ALL until a source narrows it */
    uint32_t gaps;            /* enum gap; each has its note too */
    const char *filter;       /* as typed: "--thread reader"; "" if there was none */
    struct left_out left_out; /* of all locks, those that have gone included */
    struct profile_cost cost;
    int64_t stall_threshold_ns; /* of the log; 0 if some source kept none, or STALL_LOG_UNSET */
    GPtrArray *commands;        /* const char *: what was profiled, each once */
    GPtrArray *builds; /* const char *: the build id of each module, in hex; "" for one without */
    GPtrArray *notes;  /* const char *: sentences on what the profile lacks, each once */
    GArray *processes; /* struct profile_process; see processes.h */
    GArray *spans;     /* struct span: the time covered, sorted, without overlaps */

    /* Read these freely. Add to the first six only through the functions below. */
    GArray *frames;     /* struct profile_frame */
    GArray *stacks;     /* struct profile_stack */
    GArray *locks;      /* struct profile_lock */
    GArray *threads;    /* struct profile_thread */
    GArray *labels;     /* struct profile_labels */
    GArray *rows;       /* struct profile_row */
    GArray *ticks;      /* struct profile_tick */
    GArray *lock_ticks; /* struct profile_lock_tick */
    GArray *exemplars;  /* struct profile_wait */
    GArray *live_waits; /* struct profile_wait; not yet part of any row */
    GArray *stalls;     /* struct profile_stall, newest first once sorted */

    struct observation *observation; /* observation.h; never NULL */
    struct profile_index *index;
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);

/* Each of these copies what it is given, and returns the same for the same content. */
const char *profile_intern_string(struct profile *profile, const char *text);
uint32_t profile_intern_frame(struct profile *profile, const struct profile_frame *frame);
uint32_t profile_intern_stack(struct profile *profile, const uint32_t *frames, uint32_t depth);
uint32_t profile_intern_lock(struct profile *profile, const char *name, enum lock_kind kind);
uint32_t profile_intern_sleep(struct profile *profile, const char *name, enum lock_kind kind,
                              uint32_t callers);
uint32_t profile_intern_thread(struct profile *profile, const char *name, int32_t tid);
uint32_t profile_intern_labels(struct profile *profile, const struct profile_label *pairs,
                               uint32_t count);

/* The stack of one frame that has only a name, such as NAME_WAKE_UP. */
uint32_t profile_intern_marker(struct profile *profile, const char *name);

/* frame_is_plumbing (frame_kinds.h), worked out once. */
bool profile_frame_is_plumbing(const struct profile *profile, uint32_t frame);

/* Makes it so for a frame that is known to be a wrapper by other means. */
void profile_mark_plumbing(const struct profile *profile, uint32_t frame);

/* A hint to a profile without rows, which spares it from copying them as they grow. */
void profile_expect_rows(struct profile *profile, uint32_t count);

/* The row for `key`, made empty if new. The pointer holds until the next call. */
struct profile_row *profile_row_for(struct profile *profile, const struct row_key *key);

/* Adds to a row's `metric`, or to its twin if the row is not a lock's. METRIC_NONE adds nothing. */
void profile_add_figure(const struct profile *profile, struct profile_row *row, enum metric metric,
                        struct estimate figure);

/* Call it after changing the group of any lock. */
void profile_move_figures_to_groups(struct profile *profile);

/* The profile of several samplers has "mixed". A `sampler` of "" changes nothing. */
void profile_add_sampler(struct profile *profile, const char *sampler);

void profile_add_command(struct profile *profile, const char *command);
void profile_add_build(struct profile *profile, const char *build_id);
void profile_add_note(struct profile *profile, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Adds a note from a file or a table, and the gap that its maker stored as that note alone. */
void profile_add_stored_note(struct profile *profile, const char *note);
void profile_add_span(struct profile *profile, struct span span);

/* The length of the time covered: processes that ran side by side count once. */
int64_t profile_duration_ns(const struct profile *profile);

/* A row's `metric`, whether its class is a lock or not. */
static inline int64_t metric_in_any_group(const struct estimate *metrics, enum metric metric)
{
    enum metric twin = metric_meaning(metric)->twin;
    return add_saturating(metrics[metric].value, twin == METRIC_NONE ? 0 : metrics[twin].value);
}

/* Moves a row's figures to the measures in which a class of `group` keeps them. */
void metrics_move_to_group(struct estimate *metrics, enum wait_group group);

void metrics_add_all(struct estimate *sums, const struct estimate *parts);

void fittings_add(struct fitting sums[FITTED_METRICS], const struct fitting parts[FITTED_METRICS]);

/* Scales the next `part` of `whole` so that all parts add up to `total`. `*so_far` starts at 0. */
int64_t share_out(int64_t total, int64_t whole, int64_t *so_far, int64_t part);

double histogram_sane_lean(double lean);
void histogram_merge(struct histogram *sum, const struct histogram *part);
void histogram_add(struct histogram *histogram, unsigned bucket, int64_t weight);

#define profile_frame_at(profile, i) (&g_array_index((profile)->frames, struct profile_frame, i))
#define profile_stack_at(profile, i) (&g_array_index((profile)->stacks, struct profile_stack, i))
#define profile_lock_at(profile, i) (&g_array_index((profile)->locks, struct profile_lock, i))
#define profile_is_lock(profile, i) (profile_lock_at(profile, i)->group == GROUP_LOCK)
#define profile_thread_at(profile, i) (&g_array_index((profile)->threads, struct profile_thread, i))
#define profile_labels_at(profile, i) (&g_array_index((profile)->labels, struct profile_labels, i))
#define profile_row_at(profile, i) (&g_array_index((profile)->rows, struct profile_row, i))
#define profile_stall_at(profile, i) (&g_array_index((profile)->stalls, struct profile_stall, i))
#define profile_wait_at(waits, i) (&g_array_index(waits, struct profile_wait, i))

#endif
