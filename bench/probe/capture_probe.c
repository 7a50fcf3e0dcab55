#include "bench/probe/capture_probe.h"

#include "shim/clock.h"
#include "shim/record.h"
#include "shim/section.h"

#define CAPTURES 50000

exported double probe_capture_ns(int *depth)
{
    struct section section;
    if (!section_enter(&section, 0))
        return 0;
    *depth = shim.segment->stacks[record_stack()].depth;
    uint64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < CAPTURES; i++)
        record_stack();
    uint64_t spent_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
    section_leave(&section, ACCOUNT_CONTENDED);
    return (double)spent_ns / CAPTURES;
}
