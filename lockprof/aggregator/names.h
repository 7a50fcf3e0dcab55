/* Interned strings: the frames and thread ids. Make every lookup inside a read section. */
#ifndef LOCKPROF_AGGREGATOR_NAMES_H
#define LOCKPROF_AGGREGATOR_NAMES_H

#include "lockprof/aggregator/interner.h"

enum {
    NAME_GUESS_BITS = 14
};

/* Zeroed, and then `texts` is initialised. */
struct names {
    struct interner texts;
    /*
     * Callers mostly pass a name from the same place each time, such as a symbol table. What was
     * last seen at an address is a guess that one strcmp confirms, at a third of a lookup's cost.
     */
    const char *_Atomic guesses[1 << NAME_GUESS_BITS];
};

/* The interned copy of `text`, or NULL. */
const char *names_find(const struct names *names, const char *text);

/* The same, but made if it is new. NULL if memory is short. */
const char *names_get(struct names *names, const char *text);

#endif
