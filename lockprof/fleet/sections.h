/* The parts of a fleet's profile: for each, what the server sums, and how its rows are read. */
#ifndef LOCKPROF_FLEET_SECTIONS_H
#define LOCKPROF_FLEET_SECTIONS_H

#include "lockprof/fleet/glossary.h"
#include "lockprof/fleet/rowbinary.h"

struct assembly {
    struct profile *profile;
    struct glossary *glossary;
    int64_t slot_ns; /* the timeline's resolution */
};

enum section_kind {
    IS_SUM,    /* each batch must count once. Together these read all of its `summands` */
    IS_CHOICE, /* of the longest or the commonest, in which a repeat does no harm */
};

struct section {
    const char *columns;
    const char *array_join; /* or NULL */
    const char *rest;       /* what follows the filter; {slot} stands for slot_ns */
    void (*read_row)(struct reader *reader, void *assembly);
    enum section_kind kind;
};

enum {
    SECTION_COUNT = 12
};

extern const struct section sections[SECTION_COUNT];

#endif
