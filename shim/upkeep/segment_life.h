/* Gives a process its segment. */
#ifndef SHIM_UPKEEP_SEGMENT_LIFE_H
#define SHIM_UPKEEP_SEGMENT_LIFE_H

#include "shim/runtime/process.h"

/* Maps the private state and reserves the segment's address. Returns 0 or a negative errno. */
int segment_reserve(void);

/*
 * Makes the segment if the process has none. Returns 0 if the process is active, else a negative
 * errno. It never waits for another thread that is making it.
 */
int segment_make(void);

/* In the child of a fork: lets go of the parent's segment. */
void segment_leave_parents(void);

/* Tells one runtime directory from another of the same path; 0 if none can be seen. */
uint64_t segment_directory_id(void);

/* A vfork child shares the shim's memory with its parent, but not its filter or its end. */
bool segment_is_of_vfork_parent(void);

/* The runtime directory is out of reach: children are not to make another in its place. */
void segment_deny_children(void);

/* At a normal exit: a segment with nothing in it is of no use to anyone. True if it went. */
bool segment_remove_if_unused(void);

#endif
