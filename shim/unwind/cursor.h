/* Reads DWARF's encodings from tables that may hold anything. After a failure, reads give 0. */
#ifndef SHIM_UNWIND_CURSOR_H
#define SHIM_UNWIND_CURSOR_H

#include "shim/unwind/readable.h"

enum pointer_encoding {
    POINTER_NATIVE = 0x00,
    POINTER_ULEB = 0x01,
    POINTER_U16 = 0x02,
    POINTER_U32 = 0x03,
    POINTER_U64 = 0x04,
    POINTER_SLEB = 0x09,
    POINTER_S16 = 0x0a,
    POINTER_S32 = 0x0b,
    POINTER_S64 = 0x0c,
    POINTER_FORMAT_MASK = 0x0f,
    POINTER_FROM_HERE = 0x10,
    POINTER_FROM_HEADER = 0x30
};

struct cursor {
    uintptr_t at;
    uintptr_t end;
    struct range readable; /* outside it, the kernel is asked first */
    bool failed;
};

/* Little-endian, of 1 to 8 bytes. */
uint64_t cursor_unsigned(struct cursor *cursor, unsigned size);
uint64_t cursor_uleb(struct cursor *cursor);
int64_t cursor_sleb(struct cursor *cursor);
uintptr_t cursor_pointer(struct cursor *cursor, unsigned encoding);

/* Reads a block's length, and returns where the block ends. */
uintptr_t cursor_block_end(struct cursor *cursor);

static inline uint8_t cursor_byte(struct cursor *cursor)
{
    return (uint8_t)cursor_unsigned(cursor, 1);
}

#endif
