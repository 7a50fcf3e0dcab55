/*
 * All that there is to tell of a profile, as plain data. Every output shows this, and chooses only
 * its words. The figures that it goes by are in thresholds.h.
 */
#ifndef LOCKPROF_ANALYSIS_FINDINGS_H
#define LOCKPROF_ANALYSIS_FINDINGS_H

#include "lockprof/analysis/advice.h"
#include "lockprof/analysis/cpu_use.h"
#include "lockprof/analysis/culprit.h"
#include "lockprof/analysis/deadlocks.h"
#include "lockprof/analysis/gain.h"
#include "lockprof/analysis/nested_waits.h"
#include "lockprof/analysis/roots.h"
#include "lockprof/analysis/stall_list.h"
#include "lockprof/analysis/thread_time.h"

/* The first that applies. */
enum finding_kind {
    FINDING_DEADLOCK,
    FINDING_STALLED,
    FINDING_SHORT_OF_CPU, /* the CPUs are the limit, and no holder explains the waiting */
    FINDING_CONTENTION,
    FINDING_OTHER_WAIT,
    FINDING_LITTLE,
    FINDING_NONE,    /* there is evidence that no thread was held up */
    FINDING_UNKNOWN, /* no wait was seen, but there is no such evidence */
};

/* Why a profile has no wait. */
enum absence {
    ABSENCE_RULED_OUT,
    ABSENCE_NOT_SEEN,
    ABSENCE_FILTERED,
    ABSENCE_ONLY_TRIES,
    ABSENCE_TOO_FEW_LOOKS,
    ABSENCE_NO_LOCK_USED,
    ABSENCE_NO_PROCESS,
};

typedef struct findings {
    const struct profile *profile; /* it must not change while these live */
    struct summary *summary;
    struct behaviour *behaviours; /* by lock */
    struct gain *gains;           /* likewise */
    struct time_account time;
    struct cpu_use cpus;

    enum finding_kind kind;
    uint32_t lock;                       /* or NO_LOCK */
    const struct profile_frame *culprit; /* or NULL */

    GArray *waits; /* struct live_wait, for locks: those in a deadlock, then those for `lock` */
    guint deadlocked, waiting_for_lock;
    bool stands_still; /* every thread of some process sleeps with no deadline */
    bool is_hang;      /* the waits will not end by themselves, so throughput means nothing */
    const struct profile_frame
        *handler; /* a signal handler that waits for its own thread, or NULL */
    struct stall_list stalls;
    bool total_lacks_stalls; /* the shim alone counts a wait only when it ends */

    bool locks_matter;
    bool lead_is_all;     /* the other locks add nothing to speak of */
    enum absence absence; /* it means nothing if there is a wait */
    guint rival_waits;    /* how many of the summary's other waits rival the locks */

    /* Each is NULL if there is none to tell of. */
    const struct group *lead; /* the class whose story is told */
    const struct group *costly_calls, *herd;

    /* Where contention could hide. These are set only if none was found. */
    bool missed_sleeps;
    struct estimate nameless_wait_ns;
    const struct group *doubtfully_idle;
} findings_t;

struct findings *findings_new(const struct profile *profile);
void findings_free(struct findings *findings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(findings_t, findings_free)

static inline bool findings_are_alarming(const struct findings *findings)
{
    return findings->kind == FINDING_DEADLOCK || findings->kind == FINDING_STALLED;
}

/* "deadlock", "short_of_cpu" */
const char *finding_kind_name(enum finding_kind kind);

/* In a deadlock, the lock that a holder of `lock` waits for; else NO_LOCK. */
uint32_t findings_next_in_cycle(const struct findings *findings, uint32_t lock);

/* All that there is to tell of one class of the summary, of any group. */
typedef struct story {
    const struct group *lock;
    struct culprit culprit;
    GArray *roots;
    const struct root *cause;   /* the one of those that explains enough to lead; or NULL */
    struct nested_chain nested; /* what stands in for it without the observer */
    GArray *advice;
    bool is_churn;            /* who takes it says more than who holds it */
    int64_t missing_waits_ns; /* blame for the waits of processes that the profile lacks */
} story_t;

struct story story_of(const struct findings *findings, const struct group *lock);
void story_clear(struct story *story);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(story_t, story_clear)

#endif
