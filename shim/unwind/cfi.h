/* Runs one function's call frame instructions up to an address. */
#ifndef SHIM_UNWIND_CFI_H
#define SHIM_UNWIND_CFI_H

#include "shim/unwind/cursor.h"
#include "shim/unwind/rule.h"

struct cfi {
    struct range code;
    struct range common; /* instructions shared with other functions, which run first */
    struct range own;
    uint64_t code_alignment;
    uint64_t data_alignment; /* negative; unsigned so that a damaged table can only wrap */
    uint64_t return_register;
    uint8_t pointer_encoding;
    bool is_signal_frame;
};

union rule cfi_rule(const struct cfi *cfi, struct cursor *cursor, uintptr_t address);

#endif
