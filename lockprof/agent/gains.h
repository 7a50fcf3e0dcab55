/* What processes have gained, summed by service. */
#ifndef LOCKPROF_AGENT_GAINS_H
#define LOCKPROF_AGENT_GAINS_H

#include "lockprof/profile/profile.h"

struct gain {
    char *service;
    int64_t period;     /* 0 for the present; processes that ended long ago are kept apart by it */
    unsigned processes; /* those that were alive at the last read */
    struct profile *profile;
};

/* An array of struct gain pointers that frees its elements. */
GPtrArray *gains_new(void);

/* Made empty if it is new. */
struct gain *gains_find(GPtrArray *gains, const char *service, int64_t period);

/* Leaves `from` empty. */
void gains_move(GPtrArray *into, GPtrArray *from);

#define gain_at(gains, i) ((struct gain *)(gains)->pdata[i])

#endif
