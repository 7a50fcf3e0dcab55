/* The parts of a fleet's profile: for each, what the server sums, and how its rows are read. */
#ifndef LOCKPROF_FLEET_SUBQUERIES_H
#define LOCKPROF_FLEET_SUBQUERIES_H

#include "lockprof/fleet/assembly.h"

enum subquery_kind {
    IS_SUM,    /* each batch must count once. With IS_BULK these read all of its `summands` */
    IS_BULK,   /* likewise, and a rollup gives the same as the batches that it stands for */
    IS_CHOICE, /* of the longest or the commonest, in which a repeat does no harm */
};

struct subquery {
    const char *columns;
    const char *array_join; /* or NULL */
    const char *rest;       /* what follows the filter; {slot} stands for slot_ns */
    void (*read_row)(struct reader *reader, void *assembly);
    enum subquery_kind kind;
};

enum {
    SUBQUERY_COUNT = 13
};

extern const struct subquery subqueries[SUBQUERY_COUNT];

#endif
