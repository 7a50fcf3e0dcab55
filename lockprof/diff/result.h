/*
 * The result of comparing two sides, each of one or more runs. Every output format reads it.
 *
 * A rate is nanoseconds of wait (or blame) per second, per acquisition or per unit of work, as
 * `per` says. Changes are in percent of the rate before, and INFINITY if that was 0.
 */
#ifndef LOCKPROF_DIFF_RESULT_H
#define LOCKPROF_DIFF_RESULT_H

#include "lockprof/profile/profile.h"

enum verdict {
    VERDICT_UNCHANGED,
    VERDICT_BETTER,
    VERDICT_WORSE,
    VERDICT_NEW,          /* locks only */
    VERDICT_GONE,         /* locks only */
    VERDICT_MOVED,        /* the whole only: some locks gained what others lost */
    VERDICT_INCONCLUSIVE, /* the whole only: no change was found, and none ruled out */
};

enum diff_per {
    PER_SECOND,
    PER_ACQUISITION,
    PER_WORK,
    PER_PROFILE, /* plain totals, for profiles that do not say how long they ran */
};

enum diff_side {
    BEFORE,
    AFTER,
    SIDE_COUNT
};

enum diff_role {
    ROLE_WAITER, /* its rates are of wait */
    ROLE_HOLDER, /* its rates are of blame */
    ROLE_COUNT
};

struct diff_change {
    enum diff_per per;
    double rate[SIDE_COUNT];
    double change_pct;
    double low_pct; /* the interval, widened for the number of locks compared */
    double high_pct;
    double log_error; /* the standard error of the ratio's logarithm */
};

/* The stacks of one lock that have the same function names, whatever their lines. */
struct diff_stack {
    const struct profile *profile; /* where `stack` is found: a run after, if one has it */
    uint32_t stack;
    double rate[SIDE_COUNT]; /* in the unit of the lock's `wait` */
};

struct diff_lock {
    const char *name;        /* as it is after, unless it is gone */
    const char *name_before; /* NULL unless it differs */
    enum lock_kind kind;
    const char *reason; /* for its group, or "" */
    enum verdict verdict;
    bool matters;            /* changed, and by enough to count in the overall verdict */
    bool is_one_sided;       /* each run of one side has many times the wait of any of the other */
    bool is_slight;          /* it has too little wait for any change to matter */
    bool hangs;              /* a wait after has not ended, and is far longer than usual */
    double impact_pct;       /* the wait it gained or lost, in percent of the worse side's total */
    double share_pct;        /* its greater wait, on the same scale */
    struct diff_change wait; /* in the unit of the whole comparison */
    struct diff_change judged; /* what the verdict rests on: `wait`, unless `remark` says why not */
    struct diff_change hold;   /* of a typical hold, where that settled the verdict; else zeroed */
    const char *remark;        /* a sentence, or NULL */
    /* struct diff_stack: all of them, those that best explain the change first */
    GArray *stacks[ROLE_COUNT];
};

struct diff_side_summary {
    const char *title; /* its file's name, or "a.pb.gz and 2 more" */
    const struct profile *first_run;
    unsigned runs;
    int64_t duration_ns; /* of all its runs together */
};

/* Why a comparison that runs the two sides in turns came to its end. */
enum diff_ending {
    ENDING_NONE, /* the runs were given */
    ENDING_CLEAR,
    ENDING_TIME,
    ENDING_ROUNDS,
    ENDING_INTERRUPTED,
};

/* How fast the work was done, where that is known. */
struct diff_throughput {
    struct diff_change change;  /* its rates are units of work per second, or 0 if unknown */
    struct diff_change latency; /* in the unit that the runs gave, or 0 likewise */
    double least_pct;           /* of a change that matters */
    double foretold_gain;       /* by the first profile, for `foretold_lock`; 0 if unknown */
    const char *foretold_lock;
};

struct diff {
    enum verdict verdict; /* neither new nor gone */
    const char *headline; /* the verdict explained in a sentence or two */
    struct diff_change total;
    enum verdict total_verdict; /* of the sum alone: unchanged, better or worse */
    bool conflicting;   /* inconclusive because the changes that are sure may be outweighed */
    bool negligible;    /* neither side has enough wait for any verdict */
    double bound_pct;   /* the largest change of the whole that the intervals allow */
    unsigned more_runs; /* of each side, to tell whether a large change is real; or 0 */
    int confidence_pct; /* of the intervals */
    enum diff_ending ending;
    struct diff_throughput throughput;
    struct diff_side_summary sides[SIDE_COUNT];
    GArray *locks;       /* struct diff_lock: changes, greatest first; then the rest by wait */
    GArray *other_waits; /* the same for GROUP_OTHER, which no figure above includes */
    GPtrArray *notes;    /* const char *: sentences on what limits the comparison */
    GStringChunk *strings;
};

struct diff *diff_new(void);
void diff_free(struct diff *diff);

/* A string that lives as long as `diff`. */
const char *diff_string(struct diff *diff, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Adds a note, unless it stands there already. */
void diff_add_note(struct diff *diff, const char *note);

/* One of a lock's stacks, with its rates in the unit of the lock's `judged`. */
struct diff_stack diff_stack_as_judged(const struct diff_lock *lock,
                                       const struct diff_stack *stack);

/* For sorting: stacks, as judged, that moved furthest in the lock's own direction come first. */
int diff_order_explaining(const struct diff_lock *lock, const struct diff_stack *a,
                          const struct diff_stack *b);

/* What a change of a lock's wait by `change_pct` is in percent of the total wait. */
double diff_impact_pct(const struct diff_lock *lock, double change_pct);

/* The larger of the rise and the fall that an interval allows. */
static inline double diff_reach_pct(const struct diff_change *change)
{
    return MAX(change->high_pct, -change->low_pct);
}

static inline bool diff_lock_rose(const struct diff_lock *lock)
{
    return lock->verdict == VERDICT_WORSE || lock->verdict == VERDICT_NEW;
}

#define diff_lock_at(diff, i) (&g_array_index((diff)->locks, struct diff_lock, i))
#define diff_other_wait_at(diff, i) (&g_array_index((diff)->other_waits, struct diff_lock, i))
#define diff_stack_at(stacks, i) (&g_array_index(stacks, struct diff_stack, i))

#endif
