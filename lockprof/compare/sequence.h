/*
 * When a comparison that gains a round at a time may stop. Looking after every round would inflate
 * its false alarms, so it looks only at planned rounds, and each look spends a share of the allowed
 * rate: a group sequential test, with Bonferroni spending.
 */
#ifndef LOCKPROF_COMPARE_SEQUENCE_H
#define LOCKPROF_COMPARE_SEQUENCE_H

#include "lockprof/diff/request.h"

/* Which side runs first in the next round. */
enum diff_side sequence_first_side(GRand *random);

/*
 * Takes the look that is planned for the rounds in `request`, if there is one. *clear becomes the
 * result if it needs no more rounds, else NULL. `limit_pct` is the gate's, or INFINITY.
 */
bool sequence_look(const struct diff_request *request, double limit_pct, struct diff **clear,
                   GError **error);

/* The verdict when no more rounds can be had. */
struct diff *sequence_last_look(const struct diff_request *request, enum diff_ending ending,
                                GError **error);

#endif
