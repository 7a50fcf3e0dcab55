/*
 * Writes JSON as it goes, on one line. Each `key` names a member of the open object; it is NULL
 * for an element of an array and for the outermost value. Strings come out as valid UTF-8 with <, >
 * and & escaped, so the text may stand inside an HTML script element.
 *
 *     struct json json = {.out = stdout};
 *     json_begin_object(&json, NULL);
 *     json_int(&json, "version", 1);
 *     json_end_object(&json);
 */
#ifndef LOCKPROF_BASE_JSON_H
#define LOCKPROF_BASE_JSON_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct json {
    FILE *out; /* one thread at a time may use it; open_memstream gives a string */
    bool needs_comma;
};

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

void json_string(struct json *json, const char *key, const char *value); /* NULL is null */
void json_strings(struct json *json, const char *key, const GPtrArray *strings);
void json_int(struct json *json, const char *key, int64_t value);
void json_double(struct json *json, const char *key, double value); /* null unless finite */
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);

/* For a string that recurs: json_quote makes its JSON once (free it), and json_raw writes that. */
char *json_quote(const char *value);
void json_raw(struct json *json, const char *key, const char *text);

#endif
