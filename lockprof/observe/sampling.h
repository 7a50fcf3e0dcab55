/* What the sampling thread works with, and the steps of one moment. */
#ifndef LOCKPROF_OBSERVE_SAMPLING_H
#define LOCKPROF_OBSERVE_SAMPLING_H

#include "lockprof/collect/lock_owner.h"
#include "lockprof/observe/other_holders.h"
#include "lockprof/observe/subject.h"

#include <lockprof/random.h>

enum {
    STACK_COPY_BYTES = 256 << 10
};

struct sampling {
    struct ledger *ledger;
    GHashTable *code_files, *stacks, *files;
    struct python_store *python;
    struct other_holders *other_holders;
    bool is_beside_shim;
    bool probes_are_forbidden;
    int64_t catches_paid_ns;
    struct cpu_times used; /* by the threads, since the gap between moments was last steered */
    struct lockprof_random random;
    struct leading_stacks *leading;          /* or NULL */
    const struct python_stack *python_stack; /* read with the last copy of a sleeper's stack */
    uint8_t stack_bytes[STACK_COPY_BYTES];
};

/* look.c: updates task->look. Returns false if the thread has ended or cannot be read. */
bool look_at(struct sampling *sampling, struct subject *subject, struct task *task,
             bool wants_stack);
struct seen_stack *look_unwind(struct sampling *sampling, struct subject *subject,
                               const struct stack_copy *copy, struct stack_walk *walk);

/* Whether the frames of an earlier sleep are still on the stack of a thread that runs. */
bool look_finds_stack(struct sampling *sampling, struct subject *subject, const struct task *task,
                      const struct remembered_stack *sleep);

/* Whether the stack of a sleeping thread holds this address. */
bool look_finds_address(struct sampling *sampling, const struct subject *subject,
                        const struct task *task, uint64_t address);

/* lock_words.c: from a sleep and its stack to the lock, if there is one, and from that to its
 * owner. */
void identify_lock(struct sampling *sampling, struct subject *subject, struct task *task);

/* system_locks.c: whether a sleep is on a lock that the kernel keeps, and if so names it. */
bool find_system_lock(struct sampling *sampling, const struct subject *subject, struct task *task);

/* The same for a sleep of a set time, straight from SQLite or a function that takes a lock. */
bool find_backing_off(struct look *look);

/* The id of the thread whose pthread_t this is, or 0. */
int32_t thread_of_descriptor(const struct subject *subject, uint64_t descriptor);

int32_t read_owner(const struct subject *subject, const struct look *waiter);

struct glibc_mutex {
    int32_t word, count, owner, users, kind;
};

/* Bits of its kind. */
enum {
    MUTEX_ROBUST = 16,
    MUTEX_INHERITS_PRIORITY = 32,
};

/* Whether it is held, and of a kind that has the owner's id in its word too. */
bool has_owner_in_word(const struct glibc_mutex *mutex);

/* refused_waits.c: a thread that glibc has put to sleep for good. Its mutex is 0 if not known. */
bool is_refused_wait(const struct look *look);
uint64_t find_refused_mutex(struct sampling *sampling, struct subject *subject,
                            const struct task *task);

/* What has been found out about locks in this moment. Only `count` needs to be cleared. */
struct holds {
    unsigned count;
    struct hold {
        uint64_t lock_address;
        struct holder holder;
        struct look next; /* the holder's, if it sleeps */
    } known[32];
};

/* holders.c: follows a waiter's lock to its holder, and on to a thread that waits for no lock. */
void follow_holders(struct sampling *sampling, struct subject *subject, struct holds *holds,
                    struct look waiter, struct chain *chain, struct holder *first);

/* long_holds.c: after a look at a thread that waits for a lock. */
void note_long_hold(struct ledger *ledger, const struct subject *subject, struct task *waiter,
                    int64_t now_ns);

/* Those that go on belong to the next ledger. */
void carry_long_holds(struct ledger *ledger, struct ledger *next, const struct subject *subject);

/* stuck_threads.c: appends the waits in progress. */
void list_waits(const struct subject *subject, GArray *waits);

/* After a moment in which nothing ran, or a wait had lasted: in case the process is then killed. */
void remember_if_stuck(struct subject *subject);
void leave_last_waits(struct ledger *ledger, const struct subject *subject);

/* moment.c: looks at some threads, or at all. */
void take_moment(struct sampling *sampling, struct subject *subject, bool of_every_thread);

/* Accounts for each thread's time up to now, and lists the waits in progress. */
void close_accounts(struct sampling *sampling, struct subject *subject, int64_t now_ns);

#endif
