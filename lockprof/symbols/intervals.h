/* Finds which of many address ranges holds an address. They may overlap. */
#ifndef LOCKPROF_SYMBOLS_INTERVALS_H
#define LOCKPROF_SYMBOLS_INTERVALS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct interval {
    uint64_t low;
    uint64_t high;
    uint64_t reach; /* the highest end of this interval and those before it */
    uint64_t value;
};

GArray *intervals_new(void);
void intervals_add(GArray *intervals, uint64_t low, uint64_t high, uint64_t value);

/* Call once, after the last add. */
void intervals_sort(GArray *intervals);

/* Of those that hold `address`, the one that starts last, and then has the least value; or NULL. */
const struct interval *intervals_find(const GArray *intervals, uint64_t address);

#endif
