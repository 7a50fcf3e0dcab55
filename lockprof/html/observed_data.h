/* The report page's data from the observer: where threads' time went, and the causes of waits. */
#ifndef LOCKPROF_HTML_OBSERVED_DATA_H
#define LOCKPROF_HTML_OBSERVED_DATA_H

#include "lockprof/analysis/thread_time.h"
#include "lockprof/html/stack_table.h"
#include "lockprof/profile/observation.h"
#include "lockprof/profile/summary.h"

/* Writes the members "time_parts", "time_covers_total" and "thread_time". */
void observed_write_thread_time(struct json *json, const struct time_account *time);

/* The frames of one chain in a flame graph, from root to leaf. `stacks` keeps their names. */
GPtrArray *observed_chain_names(struct stack_table *stacks, const struct profile *profile,
                                const struct cause_key *key);

/* Writes the flame graph's rows of causes, in which a stack runs through the whole chain. */
void observed_write_cause_rows(struct json *json, const struct summary *summary,
                               struct stack_table *stacks);

/* What a thread was doing: "in I/O (fdatasync)". Free it with g_free. */
char *observed_activity(enum thread_state state, const char *call);

#endif
