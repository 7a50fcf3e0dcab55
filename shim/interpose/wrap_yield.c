/* Yields of the CPU, which may be the start of a sleep. */
#include "shim/interpose/next.h"
#include "shim/sleeps/yields.h"

exported int sched_yield(void)
{
    yield_begin();
    int result = next(sched_yield)();
    yield_end();
    return result;
}
