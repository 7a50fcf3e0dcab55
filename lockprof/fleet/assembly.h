/* Makes a profile of the rows that subqueries return. subqueries.c has each one's columns. */
#ifndef LOCKPROF_FLEET_ASSEMBLY_H
#define LOCKPROF_FLEET_ASSEMBLY_H

#include "lockprof/fleet/name_lookup.h"
#include "lockprof/fleet/rowbinary.h"

struct assembly {
    struct profile *profile;
    struct name_lookup *lookup;
    int64_t slot_ns; /* the timeline's resolution */
    int64_t lost_processes;
};

/* The second argument is a struct assembly. */
void assemble_waits(struct reader *reader, void *assembly);
void assemble_holds(struct reader *reader, void *assembly);
void assemble_wait_variances(struct reader *reader, void *assembly);
void assemble_hold_variances(struct reader *reader, void *assembly);
void assemble_rare(struct reader *reader, void *context);
void assemble_histogram(struct reader *reader, void *context);
void assemble_profiler(struct reader *reader, void *assembly);
void assemble_lock(struct reader *reader, void *context);
void assemble_span(struct reader *reader, void *context);
void assemble_exemplar(struct reader *reader, void *context);
void assemble_stall(struct reader *reader, void *context);
void assemble_command(struct reader *reader, void *context);
void assemble_note(struct reader *reader, void *context);

#endif
