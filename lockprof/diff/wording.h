/* The words and numbers that every format shows. */
#ifndef LOCKPROF_DIFF_WORDING_H
#define LOCKPROF_DIFF_WORDING_H

#include "lockprof/diff/result.h"

const char *verdict_name(enum verdict verdict);
const char *diff_ending_name(enum diff_ending ending); /* "clear"; NULL for ENDING_NONE */
const char *diff_per_name(enum diff_per per);          /* "second" */

/* For people: "12.3 ms/s"; "+212%" or "from 0"; "+150% to +290%" or "". Free with g_free. */
char *diff_format_rate(double rate, enum diff_per per);
char *diff_format_change(const struct diff_change *change);
char *diff_format_interval(const struct diff_change *change);

/* Sentences; free them with g_free. The first is NULL if the work done is not known. */
char *diff_throughput_text(const struct diff *diff);
char *diff_ending_text(const struct diff *diff);

#endif
