/* The calling thread's own place in the scheduler. */
#ifndef LOCKPROF_OBSERVE_SCHEDULING_H
#define LOCKPROF_OBSERVE_SCHEDULING_H

#include <stdbool.h>

/*
 * A sampler that gets a CPU only when some thread blocks sees too many threads blocked. From Linux
 * 6.12, one that asks for short turns gets them at once. Older kernels ignore the request. A
 * thread that the user has put in another class, as with chrt, stays as it is.
 */
void ask_for_prompt_turns(void);

/* Whether a thread has a length of turn, as from Linux 6.12; true if that cannot be told. */
bool scheduler_may_have_slices(void);

#endif
