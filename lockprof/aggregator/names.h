/* Interned strings: the frames and thread ids. Make every lookup inside a read section. */
#ifndef LOCKPROF_AGGREGATOR_NAMES_H
#define LOCKPROF_AGGREGATOR_NAMES_H

#include "lockprof/aggregator/interner.h"

/* 0 if there is no such name. */
arena_ref names_find(const struct interner *names, const char *text);

/* The same, but made if it is new. 0 if memory is short. */
arena_ref names_get(struct interner *names, const char *text);

/* Quicker than one at a time, but `names` must not be empty. False if memory is short. */
bool names_get_all(struct interner *names, const char *const *texts, size_t count, arena_ref *refs);

static inline const char *name_text(const struct interner *names, arena_ref name)
{
    return interner_record(names, name)->entry;
}

#endif
