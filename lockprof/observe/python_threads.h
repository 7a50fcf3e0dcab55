/* Reads the Python frames of an observed process's threads. */
#ifndef LOCKPROF_OBSERVE_PYTHON_THREADS_H
#define LOCKPROF_OBSERVE_PYTHON_THREADS_H

#include "lockprof/observe/subject.h"
#include "lockprof/python/locks.h"

/* It never changes, so any thread may read it. */
struct python_stack {
    const char *wanted; /* the lock that it waits for, if it sleeps on a semaphore; or NULL */
    GPtrArray *held;    /* like that, interned names */
    bool is_cut;
    size_t count;
    struct python_call calls[];
};

/* What all processes of an observer share. It must outlive their stacks. */
struct python_store *python_store_new(void);
void python_store_free(struct python_store *store);

/* Whether the process runs a Python that can be read. An unknown one is noted in the ledger. */
bool python_attach(struct subject *subject, struct ledger *ledger);
void python_detach(struct subject *subject);

/* NULL if it has no Python frames. Unless the thread stood still meanwhile, they may be torn. */
const struct python_stack *python_read_stack(struct python_store *store, struct subject *subject,
                                             struct task *task);

/* As read_owner, if this futex word is of the GIL's condition; else OWNER_UNKNOWN. */
int32_t python_gil_owner(const struct subject *subject, uint64_t word);

#endif
