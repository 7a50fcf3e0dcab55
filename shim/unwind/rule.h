/* How to get from the frame at one address to its caller's: a row of .eh_frame in one word. */
#ifndef SHIM_UNWIND_RULE_H
#define SHIM_UNWIND_RULE_H

#include <stdint.h>

/* The CFA, or canonical frame address, is the caller's stack pointer. */
enum rule_kind {
    RULE_NOT_CODE,  /* in no module: generated code, or not a return address at all */
    RULE_UNKNOWN,   /* in a module, but with no row or one that a rule cannot express */
    RULE_ROOT,      /* has no caller */
    RULE_SIGNAL,    /* the kernel saved the caller's registers at the stack pointer */
    RULE_OFFSET,    /* the CFA is a register plus cfa_words */
    RULE_REALIGNED, /* the CFA is stored at that address */
    RULE_LARGE,     /* as RULE_OFFSET, but slots count from a word below the register */
};

enum {
    SLOT_UNSAVED = 0,       /* the value is still in its register */
    SLOT_AT_FP = INT16_MIN, /* it is stored where the frame pointer points */
    CFA_WORDS_BITS = 22
};

union rule {
    struct {
        signed fp_slot : 16; /* where the caller's value is stored, in words from the CFA */
        unsigned is_usual_from_sp : 1; /* RULE_OFFSET, with slots between that register and CFA */
        unsigned is_usual_from_fp : 1;
        unsigned kind : 3;
        unsigned cfa_register : 5;
        int64_t return_slot : 16;
        int64_t cfa_words : CFA_WORDS_BITS;
    };
    uint64_t bits;
};

static inline union rule rule_of_kind(enum rule_kind kind)
{
    return (union rule){.kind = kind};
}

#endif
