/*
 * Names heap locks whose making was not seen, such as every std::mutex, by the code that takes
 * them. Which function comes first is chance. So the name is the first, in the order of the
 * alphabet, of the functions that take the lock often, and that is the same in every run of the
 * same work.
 */
#ifndef LOCKPROF_COLLECT_TAKERS_H
#define LOCKPROF_COLLECT_TAKERS_H

#include <stdint.h>

/* How a taker was seen. One acquisition may be seen in several ways. */
enum sighting {
    SIGHTING_ACQUISITION,
    SIGHTING_RELEASE, /* stands in where the lock call's own caller is only a wrapper */
    SIGHTING_WAIT,
    SIGHTING_BLAME, /* shows that a function takes the lock, but not how often */
    SIGHTING_COUNT
};

struct taker {
    const char *function;
    const char *name; /* the function and the place in it, as the lock would be named */
    enum sighting sighting;
    double calls; /* estimated */
    uint64_t samples;
};

struct takers;

struct takers *takers_new(void);
void takers_free(struct takers *takers);

/* `lock` is any number that tells the caller's locks apart. The strings are copied. */
void takers_add(struct takers *takers, uint64_t lock, const struct taker *taker);

/* Once all are added: `earlier` takes the name of `later`, if they have a taker in common. */
void takers_link(struct takers *takers, uint64_t earlier, uint64_t later);

/* After that. It lasts as long as `takers`; NULL for a lock that has none. */
const char *takers_name(struct takers *takers, uint64_t lock);

#endif
