/* Builds a string in a fixed buffer, without stdio. What does not fit is dropped. */
#ifndef SHIM_CONTRACT_PHRASE_H
#define SHIM_CONTRACT_PHRASE_H

#include <stddef.h>
#include <stdint.h>

/* `text` always ends in a zero byte. */
struct phrase {
    char *text;
    size_t size;
    size_t length;
};

/* Part of a longer string. */
struct slice {
    const char *start;
    size_t length;
};

struct phrase phrase_in(char *buffer, size_t size);
void phrase_add(struct phrase *phrase, const char *text);
void phrase_add_slice(struct phrase *phrase, struct slice text);

/* For foreign text: control characters become '?', and past `limit` bytes it ends in "...". */
void phrase_add_foreign(struct phrase *phrase, struct slice text, size_t limit);

void phrase_add_integer(struct phrase *phrase, uint64_t value, unsigned base,
                        unsigned least_digits);

struct slice slice_of(const char *text);

/* Without the blanks at either end. */
struct slice slice_trim(struct slice text);

#endif
