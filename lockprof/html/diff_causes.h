/* The diff page's stories and causes, which are those of each side's first run. */
#ifndef LOCKPROF_HTML_DIFF_CAUSES_H
#define LOCKPROF_HTML_DIFF_CAUSES_H

#include "lockprof/diff/result.h"
#include "lockprof/html/stack_table.h"
#include "lockprof/html/story.h"

/* Writes the member "stories" of one lock: for each side its story, or null. */
void diff_causes_write_stories(struct json *json, struct findings *const *sides,
                               const struct diff_lock *lock);

/* Writes the flame graph's rows of causes, with rates in multiples of `step`. */
void diff_causes_write_rows(struct json *json, struct findings *const *sides,
                            const struct diff *diff, double step, struct stack_table *stacks);

#endif
