/* What the machine code says of a call, where an optimiser has made the stack misleading. */
#ifndef LOCKPROF_SYMBOLS_CODE_FACTS_H
#define LOCKPROF_SYMBOLS_CODE_FACTS_H

#include <stdbool.h>
#include <stdint.h>

struct image;

enum code_fact {
    /* The calling function can end by jumping to a release, and is then gone from the stack. */
    FACT_CALLER_JUMPS_TO_RELEASE,
    FACT_CALLEE_RELEASES,  /* it is a release, or jumps to one */
    FACT_CALLEE_IS_A_PART, /* the compiler split it off from a function of the same name */
    FACT_CALLEE_IS_COMMON, /* many places of the module call it */
    CODE_FACT_COUNT
};

/* Of the call that returns to `address`. False if the code does not say. */
bool code_fact_holds(struct image *image, uint64_t address, enum code_fact fact);

#endif
