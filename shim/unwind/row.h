/* The columns of a row of .eh_frame that a walk needs, and their packing into a rule. */
#ifndef SHIM_UNWIND_ROW_H
#define SHIM_UNWIND_ROW_H

#include "shim/unwind/rule.h"

#include <stdbool.h>

enum {
    LARGEST_FRAME_WORDS = (1 << (CFA_WORDS_BITS - 1)) - 1,
    SLOT_UNDEFINED = INT32_MIN,
    SLOT_INEXPRESSIBLE = INT32_MIN + 1,
    NO_REGISTER = UINT8_MAX
};

struct row {
    int64_t cfa_offset;
    int32_t fp_slot;
    int32_t return_slot;
    uint8_t cfa_register;
    bool cfa_is_stored;
};

union rule rule_of_row(struct row *row);

#endif
