#include "shim/unwind/eh_frame.h"

#include "shim/unwind/cfi.h"

enum {
    INDEX_ENTRY_BYTES = 8,
    LONGEST_RECORD_BYTES = 1 << 20, /* bounds the time spent on a damaged one */
    LONGEST_AUGMENTATION = 8
};

static void seek(struct cursor *cursor, uintptr_t address)
{
    cursor->at = address;
    cursor->end = UINTPTR_MAX;
}

static uintptr_t read_index_field(struct cursor *cursor, uintptr_t header, uintptr_t address)
{
    seek(cursor, address);
    return header + (int32_t)cursor_unsigned(cursor, 4);
}

/* The record of the last function that starts at or before `address`, or 0. */
static uintptr_t search_index(struct cursor *cursor, uintptr_t header, uintptr_t address)
{
    seek(cursor, header);
    uint8_t version = cursor_byte(cursor);
    uint8_t section_encoding = cursor_byte(cursor);
    uint8_t count_encoding = cursor_byte(cursor);
    if (version != 1 || cursor_byte(cursor) != (POINTER_FROM_HEADER | POINTER_S32))
        return 0;
    cursor_pointer(cursor, section_encoding);
    uint64_t low = 0;
    uint64_t high = cursor_pointer(cursor, count_encoding);
    uintptr_t index = cursor->at;
    while (low < high && !cursor->failed) {
        uint64_t middle = low + (high - low) / 2;
        if (read_index_field(cursor, header, index + middle * INDEX_ENTRY_BYTES) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? read_index_field(cursor, header, index + low * INDEX_ENTRY_BYTES - 4) : 0;
}

static void enter_record(struct cursor *cursor, uintptr_t record)
{
    seek(cursor, record);
    uint64_t size = cursor_unsigned(cursor, 4);
    cursor->failed |= size > LONGEST_RECORD_BYTES;
    cursor->end = cursor->at + size;
}

static void read_augmentation(struct cursor *cursor, const char *letters, struct cfi *cfi)
{
    uintptr_t end = cursor_block_end(cursor);
    for (; *letters; letters++) {
        if (*letters == 'R')
            cfi->pointer_encoding = cursor_byte(cursor);
        else if (*letters == 'P')
            cursor_pointer(cursor, cursor_byte(cursor) & POINTER_FORMAT_MASK);
        else if (*letters == 'L')
            cursor_byte(cursor);
        else if (*letters == 'S')
            cfi->is_signal_frame = true;
    }
    cursor->at = end;
}

/* Reads the part that functions share (the CIE). True if their records have augmentation data. */
static bool read_common(struct cursor *cursor, uintptr_t record, struct cfi *cfi)
{
    enter_record(cursor, record);
    cursor->failed |= cursor_unsigned(cursor, 4) != 0;
    uint8_t version = cursor_byte(cursor);
    char letters[LONGEST_AUGMENTATION + 1] = "";
    for (unsigned i = 0; i < LONGEST_AUGMENTATION; i++) {
        letters[i] = (char)cursor_byte(cursor);
        if (!letters[i])
            break;
    }
    cursor->failed |= (version != 1 && version != 3) || (letters[0] && letters[0] != 'z');
    cfi->code_alignment = cursor_uleb(cursor);
    cfi->data_alignment = cursor_sleb(cursor);
    cfi->return_register = version == 1 ? cursor_byte(cursor) : cursor_uleb(cursor);
    if (letters[0])
        read_augmentation(cursor, letters + 1, cfi);
    cfi->common = (struct range){cursor->at, cursor->end};
    return letters[0];
}

static bool read_function(struct cursor *cursor, uintptr_t record, struct cfi *cfi)
{
    *cfi = (struct cfi){.pointer_encoding = POINTER_NATIVE};
    enter_record(cursor, record);
    struct range own = {cursor->at, cursor->end};
    bool is_augmented = read_common(cursor, own.low - cursor_unsigned(cursor, 4), cfi);
    cursor->at = own.low + 4;
    cursor->end = own.high;
    cfi->code.low = cursor_pointer(cursor, cfi->pointer_encoding);
    cfi->code.high =
        cfi->code.low + cursor_pointer(cursor, cfi->pointer_encoding & POINTER_FORMAT_MASK);
    cfi->own = (struct range){is_augmented ? cursor_block_end(cursor) : cursor->at, own.high};
    return !cursor->failed;
}

static bool find_function(struct cursor *cursor, uintptr_t header, uintptr_t address,
                          struct cfi *cfi)
{
    uintptr_t record = search_index(cursor, header, address);
    return record && read_function(cursor, record, cfi) && range_holds(cfi->code, address, 1);
}

union rule eh_frame_rule(const struct eh_frame *tables, uintptr_t address)
{
    struct cursor cursor = {.readable = tables->readable};
    struct cfi cfi;
    if (find_function(&cursor, tables->header, address, &cfi))
        return cfi.is_signal_frame ? rule_of_kind(RULE_SIGNAL) : cfi_rule(&cfi, &cursor, address);
    /* No call returns to the very start of a function: makecontext, or its like, put that there. */
    if (find_function(&cursor, tables->header, address + 1, &cfi))
        return rule_of_kind(cfi.is_signal_frame ? RULE_SIGNAL : RULE_ROOT);
    return rule_of_kind(RULE_UNKNOWN);
}
