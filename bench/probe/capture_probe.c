#include "bench/probe/capture_probe.h"

#include "shim/runtime/clock.h"
#include "shim/upkeep/own_work.h"
#include "shim/waits/record.h"

#define CAPTURES 50000

exported double probe_capture_ns(int *depth)
{
    struct own_work work;
    if (!own_work_enter(&work, 0))
        return 0;
    *depth = shim.segment->stacks[record_stack(0)].depth;
    uint64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < CAPTURES; i++)
        record_stack(0);
    uint64_t spent_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
    own_work_leave(&work, ACCOUNT_CONTENDED);
    return (double)spent_ns / CAPTURES;
}
