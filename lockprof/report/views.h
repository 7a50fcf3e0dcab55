/* What several formats of the report work out from a profile or its summary. */
#ifndef LOCKPROF_REPORT_VIEWS_H
#define LOCKPROF_REPORT_VIEWS_H

#include "lockprof/profile/summary.h"

/* The threads that waited or held, most waiting first, as struct group. */
GArray *view_threads(const struct summary *summary);

/* The stack that waited most, overall and in each thread. */
struct top_stacks;
struct top_stacks *top_stacks_new(const struct summary *summary);
void top_stacks_free(struct top_stacks *tops);

/* Function names from root to leaf; none if it never waited. Free with g_ptr_array_unref. */
GPtrArray *top_stack_of_thread(const struct top_stacks *tops, uint32_t thread);
GPtrArray *top_stack_overall(const struct top_stacks *tops);

/* Work with several labels counts under each of them. Unlabelled work has an empty key. */
struct label_total {
    struct profile_label label;
    struct estimate metrics[METRIC_COUNT];
};

/* Ranked by wait suffered plus wait caused; empty if no work has a label. */
GArray *view_labels(const struct summary *summary);

#endif
