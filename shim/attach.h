/* Gives a process its segment. */
#ifndef SHIM_ATTACH_H
#define SHIM_ATTACH_H

#include "shim/process.h"

/* Maps the private state and reserves the segment's address. Returns 0 or a negative errno. */
int attach_setup(void);

/*
 * Makes the segment if the process has none, or waits briefly for the thread that is making it.
 * Returns 0 if the process is active, else a negative errno.
 */
int attach(void);

/* In the child of a fork: lets go of the parent's segment. */
void attach_after_fork(void);

/* Tells one runtime directory from another of the same path; 0 if none can be seen. */
uint64_t attach_directory_id(void);

/* The runtime directory is out of reach: children are not to make another in its place. */
void attach_no_children(void);

/* At a normal exit: a segment with nothing in it is of no use to anyone. True if it went. */
bool attach_remove_if_unused(void);

#endif
