/* The part of a profile that only the observer gives: where threads' time went, and why. */
#ifndef LOCKPROF_PROFILE_OBSERVATION_TABLES_H
#define LOCKPROF_PROFILE_OBSERVATION_TABLES_H

#include "lockprof/base/index.h"
#include "lockprof/profile/estimate.h"

/* What a thread is doing at one moment. Stored files hold these numbers. */
enum thread_state {
    STATE_UNEXPLAINED, /* blocked for a reason that is not known, or not seen at all */
    STATE_RUNNING,
    STATE_RUNNABLE, /* queued for a CPU */
    STATE_SLEEPING, /* for a set time */
    STATE_IO,
    STATE_WAITING,   /* on a lock, a condition or the like */
    STATE_IDLE,      /* for work to arrive: in epoll_wait, accept, pthread_join */
                     /* Only holders are told apart so finely. */
    STATE_FAULTING,  /* in page faults */
    STATE_THROTTLED, /* by its control group's quota */
    THREAD_STATE_COUNT
};

#define NO_LOCK UINT32_MAX

struct state_key {
    uint32_t thread;
    uint32_t state; /* enum thread_state */
    uint32_t lock;  /* what STATE_WAITING sleeps on, if that is known; else NO_LOCK */
    uint32_t stack; /* where it was blocked, or 0 */
};

/* The entries of one thread add up to the time for which it was observed. */
struct state_time {
    struct state_key key;
    struct estimate time_ns;
};

enum {
    CAUSE_MAX_LINKS = 8
};

/* A lock, and where its holder was: waiting for the next link's lock, unless this is the last. */
struct cause_link {
    uint32_t lock;
    uint32_t stack;
};

/* The first link's lock was waited for; the last link's holder was the root cause. */
struct cause_key {
    struct cause_link links[CAUSE_MAX_LINKS]; /* zero past `length` */
    uint32_t length;                          /* at least 1 */
    uint32_t state;                           /* of the last holder: enum thread_state */
    const char *call;                         /* the call that it was blocked in, or "" */
    const char *file;                         /* that this call was on, or "" */
};

struct profile_cause {
    struct cause_key key;
    struct estimate wait_ns; /* as observed; analysis/causes.h scales it to the lock's wait */
};

struct observer_totals {
    int64_t observed_ns; /* wall time; 0 if the profile has no observation */
    int64_t capacity_ns; /* that, times the CPUs that the process may use */
    int64_t moments;
    int64_t cost_ns; /* the CPU time that sampling took */
    /* The time of those CPUs, and the part of it that no program used; both 0 if not known. */
    int64_t machine_ns, unused_ns;
};

struct observation {
    struct observer_totals totals;
    GArray *times;  /* struct state_time */
    GArray *causes; /* struct profile_cause */
    struct index time_index, cause_index;
};

struct observation *observation_new(void);
void observation_free(struct observation *observation);

#endif
