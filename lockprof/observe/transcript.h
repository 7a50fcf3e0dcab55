/* Writes a ledger into a profile. */
#ifndef LOCKPROF_OBSERVE_TRANSCRIPT_H
#define LOCKPROF_OBSERVE_TRANSCRIPT_H

#include "lockprof/observe/naming.h"

#define EXEC_NOTE "The process replaced its program (exec); the profile covers both."

void transcribe(struct naming *naming, const struct ledger *ledger, double target_pct,
                struct profile *profile);

/* Only the waits in progress. */
void transcribe_waits_alone(struct naming *naming, const struct ledger *ledger,
                            struct profile *profile);

/* What is missing because the observer held back, and why; NULL if `gaps` say that it did not. */
const char *restraint_note(uint32_t gaps);

#endif
