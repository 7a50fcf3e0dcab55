/*
 * A loop of failed trylocks is a wait, from the first failure to the success. A thread that does
 * other work between its tries is not waiting.
 */
#ifndef SHIM_LOCKS_TRY_LOOP_H
#define SHIM_LOCKS_TRY_LOOP_H

#include "shim/recording/call.h"

/* After a trylock found its lock busy. */
void try_loop_note_failure(const struct call *call);

/*
 * When a call has got its lock, or is about to block for it. Returns when the loop that this ends
 * began, or 0 if there was none.
 */
uint64_t try_loop_end(const struct call *call, bool has_lock);

/* Gives up a loop that this thread has left, so that it is back on the fast path. */
void try_loop_expire(uint64_t now_ns);

#endif
