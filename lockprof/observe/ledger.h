/* What the sampling thread has gathered since the last read, before anything has a name. */
#ifndef LOCKPROF_OBSERVE_LEDGER_H
#define LOCKPROF_OBSERVE_LEDGER_H

#include "lockprof/observe/cpus.h"
#include "lockprof/observe/seen_stack.h"
#include "lockprof/profile/observation.h"

enum {
    THREAD_NAME_BYTES = 16
};

/* Enough to name a lock. These keys have no padding, so that they can be hashed. */
struct lock_ref {
    const struct seen_stack *stack; /* of a thread that slept on it */
    struct location global;         /* no file for a lock on the heap or a stack */
    const char *name;               /* of a lock that the kernel keeps; else NULL */
    uint16_t kind, mode;
    uint16_t traits;
    uint16_t is_the_shims; /* the wait went through the shim, which records it */
};

/* An array whose elements begin with their key. */
struct tally {
    GArray *entries;
    struct index index;
};

struct tally tally_new(size_t entry_size);
void tally_clear(struct tally *tally);

struct seen_process {
    int32_t pid;
    uint64_t identity;
    char name[THREAD_NAME_BYTES];
};

/* The time of one thread; past a limit, of all further threads with one name. */
struct account {
    char name[THREAD_NAME_BYTES];
    int32_t tid;
    struct seen_process process; /* all 0 if `tid` is */
    uint32_t looks, moves;       /* a move is a look that found that the thread had run */
    double life_ns;
    double squares;                            /* of the weights of the moves */
    double measured_ns, running_ns, queued_ns; /* from the scheduler */
};

/* Account 0 is for the threads that there was no time to look at. Others stand in for them. */
#define STAND_IN_ACCOUNT 0

struct time_key {
    struct lock_ref lock;
    const struct seen_stack *place; /* where it was blocked, on a lock or not; or NULL */
    uint32_t account;
    uint32_t state; /* enum thread_state; STATE_RUNNING includes runnable */
};

/* A look that finds a thread in the same sleep as before is certain, so only moves add variance. */
struct time_tally {
    struct time_key key;
    double weight_ns, moved_ns;
    double squares;  /* of the weights of the moves */
    double products; /* of each such weight and the same moment's for the whole lock */
    uint32_t looks;
    bool has_deadline, was_woken_early; /* in any of its sleeps */
};

struct chain_link {
    struct lock_ref lock;
    const struct seen_stack *holder;
};

struct chain {
    struct chain_link links[CAUSE_MAX_LINKS];
    const char *call, *file;
    uint32_t length; /* 0 if the lock keeps no owner */
    uint16_t state;
    uint16_t unused;
};

struct chain_key {
    struct chain chain;
    uint64_t holder_account;          /* of the first link */
    const struct call_site *taken_at; /* likewise; or NULL */
};

struct chain_tally {
    struct chain_key key;
    double weight_ns, products;
};

/* One lock in memory. */
struct instance {
    uint64_t address, pid;    /* the key */
    struct lock_ref locks[4]; /* by each of the first stacks that slept on it */
    uint32_t stacks, latest;
    bool
        alternates; /* a stack came back after another, so it is not a new lock at an old address */
    double weight_ns;
    uint32_t sleeps, sleeps_on_two; /* a contended mutex's word is 2 */
    int32_t first_tid;
    bool has_several_sleepers;
};

struct bin_key {
    struct lock_ref lock;
    struct span span; /* from the ledger's start */
};

struct bin_tally {
    struct bin_key key;
    double weight_ns;
};

struct holder {
    int32_t tid; /* 0 if not known */
    int32_t pid; /* 0 unless it is in another process */
    char name[THREAD_NAME_BYTES];
    const struct seen_stack *stack;
    const struct call_site *taken_at; /* NULL if not known */
    enum thread_state state;
    const char *call;
    const char *file; /* NULL if the call is on none */
};

struct wait_in_progress {
    struct lock_ref lock;
    int32_t tid, pid;
    char name[THREAD_NAME_BYTES];
    int64_t duration_ns;
    int64_t seen_ns; /* when it had lasted that long */
    bool has_deadline;
    bool is_in_standstill;
    struct holder holder;
    const struct seen_stack *joining; /* in place of `lock`: where it waits for `holder` to end */
};

/* A hold for which some thread was seen to wait for long, with no break. */
struct long_hold {
    struct lock_ref lock;
    uint64_t address;
    int32_t pid, victim_tid;
    char victim_name[THREAD_NAME_BYTES];
    int64_t first_ns, last_ns; /* the looks that saw that wait */
    uint32_t waiters;
    struct holder holder; /* as it mostly was */
    int32_t lead;         /* of that over other activities, in looks */
    bool goes_on;         /* past the end of its ledger */
};

/* What the profile should tell of. */
enum incident {
    FOUND_STOPPED = 1 << 0,
    FOUND_EXEC = 1 << 1,
    FOUND_FOREIGN_CODE = 1 << 2,
    FOUND_UNREADABLE_STACK = 1 << 3,
    FOUND_NO_PROBE = 1 << 4,
    FOUND_FULL_TABLE = 1 << 5,
    FOUND_RIGHT_LOST = 1 << 6,
    FOUND_UNREAD_PYTHON = 1 << 7,
};

struct ledger {
    int64_t start_ns, end_ns; /* monotonic */
    int64_t start_unix_ns;
    int64_t moments, cost_ns;
    double gap_squares;
    double cpus; /* that the process may use; 0 if not known */
    struct machine_time machine;
    unsigned incidents;
    uint32_t gaps; /* enum gap */
    const struct code_file *go_program;
    GArray *accounts;
    GHashTable *shared_accounts; /* by name, to the index */
    struct tally times, chains, instances, bins;
    GArray *waits;      /* struct wait_in_progress */
    GArray *last_waits; /* likewise, of processes that then died */
    GArray *long_holds;
};

struct ledger *ledger_new(void);
void ledger_free(struct ledger *ledger);

/* Returns the index of a new account. */
uint32_t ledger_open_account(struct ledger *ledger, const char *name, int32_t tid);

/* The entry for a key, zeroed if new; NULL if it is new and the tally is full. */
void *ledger_entry(struct ledger *ledger, struct tally *tally, const void *key, size_t size);

#define account_at(ledger, i) (&g_array_index((ledger)->accounts, struct account, i))
#define tally_at(tally, type, i) (&g_array_index((tally).entries, type, i))

#endif
