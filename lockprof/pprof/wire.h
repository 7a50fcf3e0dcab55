/*
 * The outermost level of a Profile message, one field at a time. Handed a whole file, protobuf-c
 * would take tens of times its size in memory before anything could be checked.
 */
#ifndef LOCKPROF_PPROF_WIRE_H
#define LOCKPROF_PPROF_WIRE_H

#include "profile.pb-c.h"

#include <glib.h>
#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

/* Fields go by their names in profile.proto. */
void wire_put_number(GString *out, const char *field, uint64_t number);
void wire_put_bytes(GString *out, const char *field, const char *text);
void wire_put_message(GString *out, const char *field, const ProtobufCMessage *message);

struct wire_value {
    uint64_t number;     /* for a number; else the size of `data` */
    const uint8_t *data; /* NULL for a number */
};

/* The occurrences of one field that are yet to be read. */
struct wire_cursor {
    const ProtobufCFieldDescriptor *field;
    const uint8_t *at, *end;
    size_t count;
};

struct wire;

/* Finds the fields in `data`, which must outlive the result. NULL unless they fill it. */
struct wire *wire_open(const uint8_t *data, size_t size);
void wire_close(struct wire *wire);

struct wire_cursor wire_find(const struct wire *wire, const char *field);
bool wire_next(struct wire_cursor *cursor, struct wire_value *value);

/* The last value of a numeric field, or 0. */
uint64_t wire_number(const struct wire *wire, const char *field);

/* The message in `value`, which lasts until the next call; NULL if malformed or absurdly large. */
const void *wire_unpack(struct wire *wire, const struct wire_cursor *cursor,
                        struct wire_value value);

/* The same for a sample that lockprof wrote, less its labels, in a fraction of the time. */
const Pb__Sample *wire_unpack_own_sample(struct wire *wire, struct wire_value message);

#endif
