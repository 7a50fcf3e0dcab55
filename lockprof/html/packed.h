/*
 * Long lists of numbers, as one JSON string. A browser's time to open a page follows its bytes, and
 * this takes half those of an array. Each number is in base 26: capital letters, but for its last
 * digit, which is a small one. web/stacks.js reads it.
 */
#ifndef LOCKPROF_HTML_PACKED_H
#define LOCKPROF_HTML_PACKED_H

#include "lockprof/base/json.h"

static inline GString *packed_new(void)
{
    return g_string_new("\"");
}

static inline void packed_add(GString *packed, uint64_t number)
{
    char digits[14], *end = digits + sizeof digits, *first = end;
    for (*--first = (char)('a' + number % 26); (number /= 26);)
        *--first = (char)('A' + number % 26);
    while (first < end)
        g_string_append_c(packed, *first++);
}

/* Writes the list and frees it. */
static inline void packed_write(GString *packed, struct json *json, const char *key)
{
    json_raw(json, key, g_string_append_c(packed, '"')->str);
    g_string_free(packed, TRUE);
}

#endif
