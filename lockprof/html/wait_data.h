/* The report page's data on single waits: the slowest, and those still in progress. */
#ifndef LOCKPROF_HTML_WAIT_DATA_H
#define LOCKPROF_HTML_WAIT_DATA_H

#include "lockprof/analysis/findings.h"
#include "lockprof/base/json.h"

/* Writes the members "slowest" and "in_progress". */
void wait_data_write(struct json *json, const struct findings *findings);

#endif
