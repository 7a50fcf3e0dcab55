/* Finds the entry of .eh_frame that covers an address, and turns it into a rule. */
#ifndef SHIM_UNWIND_EH_FRAME_H
#define SHIM_UNWIND_EH_FRAME_H

#include "shim/unwind/readable.h"
#include "shim/unwind/rule.h"

struct eh_frame {
    uintptr_t header;      /* .eh_frame_hdr */
    struct range readable; /* the segment around it, or empty if that is not known */
};

union rule eh_frame_rule(const struct eh_frame *tables, uintptr_t address);

#endif
