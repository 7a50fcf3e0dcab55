/* A process under observation, and its threads. */
#ifndef LOCKPROF_OBSERVE_SUBJECT_H
#define LOCKPROF_OBSERVE_SUBJECT_H

#include "lockprof/observe/blocking_calls.h"
#include "lockprof/observe/cpu_probe.h"
#include "lockprof/observe/hindrances.h"
#include "lockprof/observe/ledger.h"

/* What a thread was doing when it was last looked at. */
struct look {
    struct cpu_times times;
    struct system_call call;
    int64_t since_ns; /* it has not run since then */
    enum thread_state state;
    const struct blocking_call *blocked_in; /* NULL while it runs */
    struct seen_stack *stack;               /* NULL unless it was needed and could be had */
    bool is_stack_settled;                  /* another try would give nothing more */
    struct lock_ref lock;                   /* has a stack if the thread sleeps on a futex */
    struct futex_wait futex;
    uint64_t lock_address;
    bool keeps_owner, is_on_stream, is_on_gil;
    const char *python_lock; /* its name, if it is one */
    uint64_t file_id;        /* the inode of a file that it waits to lock */
    int32_t joined_tid; /* the thread whose end it waits for; -1 if that is not known, else 0 */
};

struct remembered_stack {
    uint64_t sp, pc;
    struct seen_stack *stack;
    unsigned repeats; /* sleeps there since one had another stack */
};

/* How a thread's stack was caught while it ran with a lock held. */
struct running_holder {
    struct cpu_probe *probe;
    uint64_t lock_address;
    struct remembered_stack asleep; /* where it last slept with that lock held */
    struct seen_stack *caught;      /* the latest stack that was caught inside the hold */
    unsigned inside, outside;
    struct hindrance hindrance;
};

struct task {
    struct task_files files;
    int32_t own_tid; /* as the process knows it */
    char name[THREAD_NAME_BYTES];
    GList link; /* in `active` or in `quiet`, unless it has ended */
    bool is_quiet, has_ended;
    unsigned listing; /* the last one that it was in */
    uint64_t looks;

    struct look look;
    uint64_t stack_end; /* what a copy of its stack must reach; 0 if not known */
    struct remembered_stack remembered[4];
    struct python_identity {
        uint64_t state, id;
        int64_t listed_at_ns;
    } python;
    struct running_holder as_holder;
    struct holder waits_for;    /* if it waits for a lock */
    int64_t counted_in_hold_ns; /* when it was last seen behind a long hold */

    /* Its time is accounted for up to `counted_at_ns`. */
    int64_t counted_at_ns, moved_at_ns;
    struct time_key counted_as;
    int64_t deadline_ns;               /* before which that sleep cannot time out; or 0 */
    struct cpu_times measured, recent; /* at `measured_at_ns`, if that is set; a fading sum */
    int64_t measured_at_ns;
    uint32_t account; /* 1 + its index in the ledger, or 0 */
};

struct subject {
    int32_t pid;
    struct seen_process process; /* all 0 until a thread has been counted, and after an exec */
    int directory_fd;            /* /proc/PID/task */
    int memory_fd; /* never read from, but to learn that the program has been replaced */
    struct address_space space;
    struct python_process *python; /* or NULL */
    int64_t python_sought_ns;      /* in the list of files of that time */
    int32_t python_holder;         /* of the lock that was last asked about */
    bool is_in_other_namespace;
    bool is_stopped, may_be_stopped;
    int problem; /* an errno that ends the observation, or 0 */

    GHashTable *tasks, *by_own_tid;
    GQueue active, quiet; /* a quiet thread has slept for long, and is looked at less often */
    bool lost_a_task;
    unsigned listing, moments_since_listing;
    int64_t listed_at_ns;

    GArray *last_waits; /* as of the last moment at which it was stuck */
    int64_t checked_at_ns;
    unsigned moments_unstuck;
};

/* Returns NULL with errno set: ESRCH if it has ended, EACCES or EPERM if it may not be read. */
struct subject *subject_open(int32_t pid, GHashTable *code_files);
void subject_close(struct subject *subject);

enum subject_change {
    SUBJECT_SAME,
    SUBJECT_REPLACED, /* by exec; it goes on with new threads */
    SUBJECT_ENDED,    /* see `problem` */
};

enum subject_change subject_check(struct subject *subject);

/* Puts new threads at the head of `active`, and returns their number. */
unsigned subject_find_new_tasks(struct subject *subject);

/* Moves a thread to the tail of a queue. */
void subject_requeue(struct subject *subject, struct task *task, bool is_quiet);
void subject_lose_task(struct subject *subject, struct task *task);

/* Its live threads. Free the list with g_ptr_array_unref. */
GPtrArray *subject_tasks(const struct subject *subject);

/* NULL if it has no live thread with that id. */
struct task *subject_task(const struct subject *subject, int32_t own_tid);

/* Appends the ids of its child processes, as int32_t. */
void subject_list_children(const struct subject *subject, GArray *pids);

void task_read_name(struct task *task);

#endif
