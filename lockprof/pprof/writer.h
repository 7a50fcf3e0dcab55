/* A pprof message being written, and the tables to which its fields refer. */
#ifndef LOCKPROF_PPROF_WRITER_H
#define LOCKPROF_PPROF_WRITER_H

#include "lockprof/pprof/format.h"
#include "lockprof/pprof/wire.h"

struct writer {
    const struct profile *profile;
    GString *out;
    GPtrArray *strings;
    GHashTable *string_indexes;
    GArray *stack_ids, *acquired_ids; /* uint64_t; behind the last writer_key's messages */
    bool is_whole;                    /* or else it has only what Go's contention profiles have */
};

int64_t writer_string(struct writer *writer, const char *text);

/* Lists the locations of a stack in `ids`, and returns its elements. */
uint64_t *writer_locations(const struct writer *writer, uint32_t stack, GArray *ids);

/* Also fills writer->stack_ids with the locations of the key's stack. */
Pb__Key writer_key(struct writer *writer, const struct row_key *key);

#endif
