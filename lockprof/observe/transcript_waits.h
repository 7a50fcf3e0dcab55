/* The single waits of a ledger, joined with what the shim has of them. */
#ifndef LOCKPROF_OBSERVE_TRANSCRIPT_WAITS_H
#define LOCKPROF_OBSERVE_TRANSCRIPT_WAITS_H

#include "lockprof/observe/naming.h"

void transcribe_live_waits(struct naming *naming, const struct ledger *ledger);

/* Gives each of the shim's stalls its cause, and adds those that the shim cannot see. */
void transcribe_long_holds(struct naming *naming, const struct ledger *ledger);

#endif
