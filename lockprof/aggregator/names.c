#include "lockprof/aggregator/names.h"

#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

const char *names_find(const struct names *names, const char *text)
{
    return interner_find(&names->texts, text, strlen(text) + 1);
}

const char *names_get(struct names *names, const char *text)
{
    size_t index = (uintptr_t)text * UINT64_C(0x9e3779b97f4a7c15) >> (64 - NAME_GUESS_BITS);
    /* Pairs with the release below, which passes on the interner's own ordering. */
    const char *name = atomic_load_explicit(&names->guesses[index], memory_order_acquire);
    if (name && strcmp(name, text) == 0)
        return name;
    name = interner_get(&names->texts, text, strlen(text) + 1, NULL, 0);
    atomic_store_explicit(&names->guesses[index], name, memory_order_release);
    return name;
}
