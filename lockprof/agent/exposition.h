/* Prometheus's text format. */
#ifndef LOCKPROF_AGENT_EXPOSITION_H
#define LOCKPROF_AGENT_EXPOSITION_H

#include "lockprof/agent/series.h"

void expose_series(GString *out, const struct series *series);

/* A metric without labels. One whose name ends in _total is a counter, any other a gauge. */
void expose_number(GString *out, const char *name, const char *help, double value);

#endif
