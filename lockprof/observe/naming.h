/* Gives the stacks and locks of a ledger their names in a profile, as the shim's would have. */
#ifndef LOCKPROF_OBSERVE_NAMING_H
#define LOCKPROF_OBSERVE_NAMING_H

#include "lockprof/observe/ledger.h"

struct naming {
    struct symbols *symbols;
    int64_t stall_threshold_ns;
    GHashTable *classes;    /* from the name of a site to that of another in its class */
    GHashTable *mutex_like; /* the stacks that sleep on a word as on a mutex's */
    GHashTable *instances;  /* the locks that have been counted */

    /* The rest is for one profile. */
    struct profile *profile;
    bool shim_saw_loops;           /* it sees those that yield, and the observer those that sleep */
    struct coverage shim_coverage; /* zero if it holds nothing from the shim */
    GHashTable *modules, *stacks[2];
    struct tally locks, shim_locks;
};

void naming_init(struct naming *naming, struct symbols *symbols);
void naming_clear(struct naming *naming);
void naming_begin(struct naming *naming, struct profile *profile);

struct module *naming_module(struct naming *naming, const struct code_file *file);

/* The frames of the C library are left out, but `with_entry` keeps the function that was called. */
uint32_t name_stack(struct naming *naming, const struct seen_stack *stack, bool with_entry);
uint32_t name_frames(struct naming *naming, const struct call_site *const *frames, unsigned depth);

/* The stack of one call alone; 0 for NULL. */
uint32_t name_site(struct naming *naming, const struct call_site *site);

/* "fdatasync" for "__libc_fdatasync". */
const char *name_call(struct naming *naming, const char *symbol);

#endif
