#ifndef LOCKPROF_REPORT_CALLERS_H
#define LOCKPROF_REPORT_CALLERS_H

#include "lockprof/profile/summary.h"

/*
 * Extends `line`, up to `width` columns, with the heaviest path of callers of the function `site`:
 * " < get (62%) < serve". A share marks where the path stops standing for nearly all of them.
 * `stacks` are groups by stack, ranked by `metric`.
 */
void append_callers(GString *line, int width, const struct profile *profile, const GArray *stacks,
                    enum metric metric, const char *site);

/* The same for one stack, with lines. */
void append_stack_callers(GString *line, int width, const struct profile *profile, uint32_t stack);

#endif
