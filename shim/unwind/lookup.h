/* The slow way to a rule: through the loader's list of modules and their tables. */
#ifndef SHIM_UNWIND_LOOKUP_H
#define SHIM_UNWIND_LOOKUP_H

#include "shim/unwind/rule.h"

void rule_lookup_init(void);

/* The rule for the frame that `pc` returns to. Caches it if it will hold until unwind_forget. */
union rule rule_lookup(uintptr_t pc);

#endif
