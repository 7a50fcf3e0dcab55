/*
 * Pyroscope makes a series of each set of sample labels, and by default refuses profiles once a
 * tenant has 5,000. So only the first sets to be served keep their labels. No set ever changes
 * sides, since a profiler that subtracts pulls would take its past for new wait.
 */
#ifndef LOCKPROF_AGENT_LABEL_SETS_H
#define LOCKPROF_AGENT_LABEL_SETS_H

#include "lockprof/profile/profile.h"

struct label_sets;

struct label_sets *label_sets_new(void);
void label_sets_free(struct label_sets *sets);

/* Replaces a pull of `service`, or of all if NULL, with one in few sets. Any thread may call it. */
void label_sets_bound(struct label_sets *sets, const char *service, struct profile **profile);

#endif
