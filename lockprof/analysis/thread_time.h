/*
 * Where the threads' time went, in parts that add up to their lives. The observer gives the parts,
 * and the wait that the shim has counted then stands in for its estimate of that.
 */
#ifndef LOCKPROF_ANALYSIS_THREAD_TIME_H
#define LOCKPROF_ANALYSIS_THREAD_TIME_H

#include "lockprof/profile/observation.h"
#include "lockprof/profile/summary.h"

enum time_part {
    TIME_RUNNING,
    TIME_RUNNABLE,
    TIME_LOCK_WAIT,
    TIME_OTHER_WAIT,
    TIME_SLEEPING,
    TIME_IO,
    TIME_IDLE,
    TIME_UNEXPLAINED,
    TIME_PART_COUNT
};

struct thread_time {
    char *name; /* of a group of threads, such as "worker-*"; NULL for the whole profile */
    unsigned threads;
    int64_t total_ns; /* 0 if the profile has no thread time */
    struct estimate parts[TIME_PART_COUNT];
};

struct time_account {
    struct thread_time whole;
    GArray *groups; /* of threads whose names differ only in numbers; the least idle first */
    /*
     * If so, the part for locks is the summary's total. If not, the observer saw only some of what
     * that total covers, and the parts are its own estimates.
     */
    bool covers_total;
    struct thread_time observed; /* the whole, by those estimates */
};

struct time_account time_account_of(const struct summary *summary);
void time_account_clear(struct time_account *account);

#define thread_group_at(account, i) (&g_array_index((account)->groups, struct thread_time, i))

enum time_part time_part_of(const struct profile *profile, const struct state_key *key);

const char *time_part_key(enum time_part part);   /* in JSON: "lock_wait_ns" */
const char *time_part_words(enum time_part part); /* for people: "waiting for locks" */

#endif
