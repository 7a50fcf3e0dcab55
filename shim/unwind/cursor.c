#include "shim/unwind/cursor.h"

static uint64_t refuse(struct cursor *cursor)
{
    cursor->failed = true;
    return 0;
}

UNSANITIZED static uint8_t next_byte(struct cursor *cursor)
{
    if (cursor->failed || cursor->at >= cursor->end)
        return refuse(cursor);
    if (!range_holds(cursor->readable, cursor->at, 1)) {
        cursor->readable = readable_pages(cursor->at & -sizeof(uintptr_t));
        if (cursor->readable.high == 0)
            return refuse(cursor);
    }
    return *(const uint8_t *)cursor->at++;
}

uint64_t cursor_unsigned(struct cursor *cursor, unsigned size)
{
    if (!cursor->failed && range_holds(cursor->readable, cursor->at, sizeof(uintptr_t)) &&
        cursor->at + size <= cursor->end) {
        cursor->at += size;
        return load_word(cursor->at - size) & UINT64_MAX >> (64 - 8 * size);
    }
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value |= (uint64_t)next_byte(cursor) << (8 * i);
    return cursor->failed ? 0 : value;
}

static uint64_t read_leb(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = next_byte(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        if (is_signed && (byte & 0x40))
            value |= UINT64_MAX << shift << 7;
        return cursor->failed ? 0 : value;
    }
    return refuse(cursor);
}

uint64_t cursor_uleb(struct cursor *cursor)
{
    return read_leb(cursor, false);
}

int64_t cursor_sleb(struct cursor *cursor)
{
    return (int64_t)read_leb(cursor, true);
}

static uint64_t read_format(struct cursor *cursor, unsigned format)
{
    switch (format) {
    case POINTER_NATIVE:
    case POINTER_U64:
    case POINTER_S64:
        return cursor_unsigned(cursor, 8);
    case POINTER_U32:
        return cursor_unsigned(cursor, 4);
    case POINTER_S32:
        return (int32_t)cursor_unsigned(cursor, 4);
    case POINTER_U16:
        return cursor_unsigned(cursor, 2);
    case POINTER_S16:
        return (int16_t)cursor_unsigned(cursor, 2);
    case POINTER_ULEB:
        return cursor_uleb(cursor);
    case POINTER_SLEB:
        return cursor_sleb(cursor);
    default:
        return refuse(cursor);
    }
}

uintptr_t cursor_pointer(struct cursor *cursor, unsigned encoding)
{
    unsigned relation = encoding & ~POINTER_FORMAT_MASK;
    if (relation != 0 && relation != POINTER_FROM_HERE)
        return refuse(cursor);
    uintptr_t base = relation == POINTER_FROM_HERE ? cursor->at : 0;
    return base + read_format(cursor, encoding & POINTER_FORMAT_MASK);
}

uintptr_t cursor_block_end(struct cursor *cursor)
{
    uint64_t size = cursor_uleb(cursor);
    if (cursor->at > cursor->end || size > cursor->end - cursor->at)
        size = refuse(cursor);
    return cursor->at + size;
}
