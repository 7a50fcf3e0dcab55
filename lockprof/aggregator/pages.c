#include "lockprof/aggregator/pages.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    HUGE_PAGE_BYTES = 2 << 20
};

void *pages_allocate(size_t size)
{
    if (size < HUGE_PAGE_BYTES)
        return malloc(size);
    void *block;
    if (posix_memalign(&block, HUGE_PAGE_BYTES, size) != 0)
        return NULL;
    madvise(block, size - size % HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    return block;
}
