/* Finds the stack that a thread was born with. pthread_getattr_np would allocate and lock. */
#ifndef SHIM_UNWIND_OWN_STACK_H
#define SHIM_UNWIND_OWN_STACK_H

#include "shim/unwind/readable.h"

void own_stack_init(void);

/* Empty if unknown. Only the part above a stack pointer seen in it is sure to be mapped. */
struct range own_stack(void);

#endif
