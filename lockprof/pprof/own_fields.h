/* lockprof's own fields of a pprof message: what other readers skip. */
#ifndef LOCKPROF_PPROF_OWN_FIELDS_H
#define LOCKPROF_PPROF_OWN_FIELDS_H

#include "lockprof/pprof/reader.h"
#include "lockprof/pprof/writer.h"

bool read_own_fields(struct reader *reader);
bool read_own_key(struct reader *reader, const Pb__Key *message, struct row_key *key);
void write_own_fields(struct writer *writer);

#endif
