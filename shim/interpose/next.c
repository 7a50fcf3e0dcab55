#include "shim/interpose/next.h"

#include "shim/base/definitions.h"
#include "shim/interpose/clock_waits.h"

#include <errno.h>

struct next_functions next_functions;

static void *find(const char *name)
{
    return has_glibc_loader() ? definition_after_shim(name) : dlsym(RTLD_NEXT, name);
}

void next_resolve(void)
{
    int saved_errno = errno;
#define RESOLVE(name)                       \
    if (!load_relaxed(next_functions.name)) \
        store_relaxed(next_functions.name, find(#name));
    NEXT_FUNCTIONS(RESOLVE)
    clock_waits_fill_in();
    /* This also keeps the last lookup from being a tail call, which would hide its caller. */
    errno = saved_errno;
}
