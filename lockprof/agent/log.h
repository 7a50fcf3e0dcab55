/* What the agent tells its operator, on standard error. Any thread may. */
#ifndef LOCKPROF_AGENT_LOG_H
#define LOCKPROF_AGENT_LOG_H

#include <glib.h>

void agent_log(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* For a fault that recurs: says it only if it differs from `*last`, which then remembers it. */
void agent_log_change(char **last, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
