/* The parts of a name that a rebuild shifts: the 42 of "f (a.c:42)", the 0x2f of "f+0x2f". */
#ifndef LOCKPROF_DIFF_PLACE_H
#define LOCKPROF_DIFF_PLACE_H

#include <stdint.h>

struct place {
    uint64_t exact;    /* a hash of the name */
    uint64_t loose;    /* a hash of the rest of it; equal to `exact` if it has no such part */
    uint64_t position; /* the sum of those parts, by which places of one `loose` keep their order */
};

struct place place_of_name(const char *name);

static inline uint64_t place_mix(uint64_t hash, uint64_t value)
{
    hash = (hash + value + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ (hash >> 29);
}

/* The place of a stack is that of its frames, added from root to leaf. */
static inline void place_append(struct place *path, struct place next)
{
    path->exact = place_mix(path->exact, next.exact);
    path->loose = place_mix(path->loose, next.loose);
    path->position += next.position;
}

#endif
