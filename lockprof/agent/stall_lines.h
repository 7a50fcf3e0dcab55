/* A line of JSON in the log for each stall, within a rate. */
#ifndef LOCKPROF_AGENT_STALL_LINES_H
#define LOCKPROF_AGENT_STALL_LINES_H

#include "lockprof/agent/deltas.h"

struct stall_lines {
    int64_t paid_us; /* until when the lines so far use up the rate */
};

/* The deltas must have been judged. Where the rate leaves some out, the longest are logged. */
void stall_lines_write(struct stall_lines *lines, const GPtrArray *deltas);

#endif
