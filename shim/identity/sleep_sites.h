/* Finds the queue of the code that is about to sleep, mostly without walking its stack. */
#ifndef SHIM_IDENTITY_SLEEP_SITES_H
#define SHIM_IDENTITY_SLEEP_SITES_H

#include "shim/base/wait_key.h"

/* As many frames tell one queue from another: enough to see past Abseil's to its caller. */
#define SLEEP_FRAMES 9

struct sleep_site {
    uintptr_t site;  /* where the host called */
    uintptr_t frame; /* any address in the wrapper's frame, the same in every call */
    uint32_t stack_hash;
    bool is_walked; /* otherwise it is as the last time at this site and depth */
};

/* What another process says that a queue is named by: a place in a file, or else a stack. */
struct lent_site {
    const char *name;
    uint16_t stack;
};

/* Set only in own work, while such a queue is given its class. */
extern hidden __thread const struct lent_site *lent_site __attribute__((tls_model("initial-exec")));

/* Fills in the last two fields. With `must_walk`, it never goes by the last time. */
void sleep_site_find(struct sleep_site *found, bool must_walk);

/* The hash of the stack, if it has always been the same at this site and depth; else 0. */
uint32_t sleep_site_recall(uintptr_t site, uintptr_t frame);

/* False once this code has slept on another global too, as on one of an array for each thread. */
bool sleep_site_has_one_global(const struct sleep_site *found, const void *address);

#endif
