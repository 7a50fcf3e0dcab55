/* ClickHouse's RowBinary format: little-endian numbers, and lengths as varints. */
#ifndef LOCKPROF_FLEET_ROWBINARY_H
#define LOCKPROF_FLEET_ROWBINARY_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

void put_length(GByteArray *out, uint64_t length);
void put_byte(GByteArray *out, unsigned value);
void put_unsigned(GByteArray *out, uint64_t value, size_t size); /* its low `size` bytes */
void put_date(GByteArray *out, uint16_t day);
void put_integer(GByteArray *out, int64_t value);
void put_hash(GByteArray *out, uint64_t hash);
void put_double(GByteArray *out, double value);
void put_bytes(GByteArray *out, const void *bytes, size_t count); /* Array(UInt8) or String */
void put_string(GByteArray *out, const char *text);
void put_integers(GByteArray *out, const int64_t *values, size_t count);
void put_strings(GByteArray *out, const char *const *texts, size_t count);

enum {
    NESTED_MAX_COLUMNS = 16
};

/* A Nested column is sent as one array for each field. Add one value to each, then count it. */
struct nested {
    GByteArray *columns[NESTED_MAX_COLUMNS];
    unsigned column_count;
    size_t length;
};

struct nested nested_begin(unsigned column_count);
void nested_end(struct nested *nested, GByteArray *out);

/* Reading past the end sets `broken` and gives zeros, so a caller checks once, at the end. */
struct reader {
    const uint8_t *next;
    size_t left;
    bool broken;
};

struct reader reader_over(GBytes *bytes);

/* Never more than the bytes left, so it is safe to allocate or loop by. */
size_t take_length(struct reader *reader);
int64_t take_integer(struct reader *reader);
uint64_t take_hash(struct reader *reader);
double take_double(struct reader *reader);
char *take_string(struct reader *reader);
GPtrArray *take_strings(struct reader *reader);

/* Array(Int64) or Array(Float64), as `int64_t` or `double` elements. */
GArray *take_numbers(struct reader *reader);

#endif
