#include "lockprof/fleet/rowbinary.h"

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

static void put(GByteArray *out, const void *data, size_t size)
{
    g_byte_array_append(out, data, (guint)size);
}

void put_length(GByteArray *out, uint64_t length)
{
    for (; length >= 0x80; length >>= 7)
        put_byte(out, (length & 0x7f) | 0x80);
    put_byte(out, length);
}

void put_byte(GByteArray *out, unsigned value)
{
    put(out, &(uint8_t){value}, 1);
}

void put_unsigned(GByteArray *out, uint64_t value, size_t size)
{
    put(out, &value, size);
}

void put_date(GByteArray *out, uint16_t day)
{
    put(out, &day, sizeof day);
}

void put_integer(GByteArray *out, int64_t value)
{
    put(out, &value, sizeof value);
}

void put_hash(GByteArray *out, uint64_t hash)
{
    put(out, &hash, sizeof hash);
}

void put_double(GByteArray *out, double value)
{
    put(out, &value, sizeof value);
}

void put_bytes(GByteArray *out, const void *bytes, size_t count)
{
    put_length(out, count);
    put(out, bytes, count);
}

void put_string(GByteArray *out, const char *text)
{
    put_bytes(out, text, strlen(text));
}

void put_integers(GByteArray *out, const int64_t *values, size_t count)
{
    put_length(out, count);
    put(out, values, count * sizeof *values);
}

void put_strings(GByteArray *out, const char *const *texts, size_t count)
{
    put_length(out, count);
    for (size_t i = 0; i < count; i++)
        put_string(out, texts[i]);
}

struct nested nested_begin(unsigned column_count)
{
    g_assert(column_count <= NESTED_MAX_COLUMNS);
    struct nested nested = {.column_count = column_count};
    for (unsigned i = 0; i < column_count; i++)
        nested.columns[i] = g_byte_array_new();
    return nested;
}

void nested_end(struct nested *nested, GByteArray *out)
{
    for (unsigned i = 0; i < nested->column_count; i++) {
        put_length(out, nested->length);
        put(out, nested->columns[i]->data, nested->columns[i]->len);
        g_byte_array_unref(nested->columns[i]);
    }
}

struct reader reader_over(GBytes *bytes)
{
    struct reader reader = {0};
    reader.next = g_bytes_get_data(bytes, &reader.left);
    return reader;
}

static void give_up(struct reader *reader)
{
    reader->broken = true;
    reader->left = 0;
}

/* `into` stays as it is if the bytes are not there. */
static void take(struct reader *reader, void *into, size_t size)
{
    if (size > reader->left) {
        give_up(reader);
    } else if (size > 0) {
        memcpy(into, reader->next, size);
        reader->next += size;
        reader->left -= size;
    }
}

size_t take_length(struct reader *reader)
{
    uint64_t length = 0;
    uint8_t byte = 0x80;
    for (unsigned shift = 0; shift < 63 && (byte & 0x80); shift += 7) {
        byte = 0;
        take(reader, &byte, 1);
        length |= (uint64_t)(byte & 0x7f) << shift;
    }
    if (!(byte & 0x80) && length <= reader->left)
        return length;
    give_up(reader);
    return 0;
}

int64_t take_integer(struct reader *reader)
{
    return (int64_t)take_hash(reader);
}

uint64_t take_hash(struct reader *reader)
{
    uint64_t value = 0;
    take(reader, &value, sizeof value);
    return value;
}

double take_double(struct reader *reader)
{
    double value = 0;
    take(reader, &value, sizeof value);
    return value;
}

char *take_string(struct reader *reader)
{
    size_t length = take_length(reader);
    char *text = g_malloc0(length + 1);
    take(reader, text, length);
    return text;
}

GPtrArray *take_strings(struct reader *reader)
{
    GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);
    for (size_t count = take_length(reader); count > 0 && !reader->broken; count--)
        g_ptr_array_add(texts, take_string(reader));
    return texts;
}

GArray *take_numbers(struct reader *reader)
{
    size_t count = take_length(reader);
    GArray *numbers = g_array_new(FALSE, TRUE, sizeof(int64_t));
    if (count > reader->left / sizeof(int64_t)) {
        give_up(reader);
        return numbers;
    }
    g_array_set_size(numbers, (guint)count);
    take(reader, numbers->data, count * sizeof(int64_t));
    return numbers;
}
