/* The course of one wait: its beginning, its end, and as much recording as the sampler asks. */
#ifndef SHIM_EVENTS_WAIT_H
#define SHIM_EVENTS_WAIT_H

#include "shim/events/wait_state.h"
#include "shim/runtime/thread.h"

/* Call it just before blocking. False if the wait is to be passed on unseen: it then has no end. */
bool wait_begin(struct wait *wait, const struct call *call);

/*
 * Call it with the real function's result. So as not to lengthen the critical section, a short wait
 * is left in `hold` to be recorded after the release; `*is_left` then becomes true. With a NULL
 * `is_left`, no release follows and all is recorded at once.
 */
void wait_end(struct wait *wait, int result, struct hold *hold, bool *is_left);

/* Both, for a wait that began at `began_ns` outside any lock call, and has just got the lock. */
void wait_record_past(const struct call *call, uint64_t began_ns, enum trait trait,
                      struct hold *hold, bool *is_left);

#endif
