/* The two faces of `lockprof top`. */
#ifndef LOCKPROF_TOP_TOP_H
#define LOCKPROF_TOP_TOP_H

#include "lockprof/top/monitor.h"

struct top_options {
    int64_t interval_us;
    unsigned iterations; /* 0 for no end */
    unsigned top;        /* locks in each block of plain lines */
};

/* Prints a block of lines at each interval, until the one process watched ends. */
bool top_print(struct monitor *monitor, const struct top_options *options, GError **error);

/* Takes over the terminal until the user quits. Without one that can be drawn on, it prints. */
bool top_show(struct monitor *monitor, const struct top_options *options, GError **error);

#endif
