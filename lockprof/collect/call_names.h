/* Names a class of locks or sleeps after calls, whichever source saw them. Free with g_free. */
#ifndef LOCKPROF_COLLECT_CALL_NAMES_H
#define LOCKPROF_COLLECT_CALL_NAMES_H

#include "lockprof/symbols/symbols.h"

struct module_call {
    struct module *module; /* NULL for code that is in none */
    uint64_t offset;       /* of the return address */
};

/* "get (cache.c:41)", or else "get+0x1f". `frame` is one of the call's. */
char *call_name(const struct profile_frame *frame, struct module_call call);

/* For a futex, condition or semaphore that is slept on under these calls, the innermost first. */
char *sleep_class_name(const struct module_call *calls, size_t count, enum lock_kind kind);

/* Whether many places of its module call the same function. */
static inline bool call_is_common(struct module_call call)
{
    return call.module && module_fact(call.module, call.offset, FACT_CALLEE_IS_COMMON);
}

#endif
