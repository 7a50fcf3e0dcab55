/* Gives a contended lock its entry, and takes it back. */
#ifndef SHIM_BLAME_INSTANCES_H
#define SHIM_BLAME_INSTANCES_H

#include "shim/blame/instance.h"
#include "shim/identity/classes.h"

/* The entry of a lock that the caller is about to wait for; NULL if all its places are in use. */
struct instance *instance_for(wait_key key, enum lock_kind kind, enum lock_use use,
                              uint64_t now_ns);

/* The lock at this address has ended, or has a new class. */
void instance_forget(wait_key key);

/* Moves the waiting that no release took, which is mostly wake-up time, into the segment. */
void instance_record_wake_up(struct instance *instance);

/* Calls `visit` with the class of each entry in use. */
void instances_visit_classes(void (*visit)(uint16_t class));

#endif
