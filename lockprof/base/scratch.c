#include "lockprof/base/scratch.h"

#include <glib.h>

void *scratch_allocate(size_t count, size_t size)
{
    return g_malloc0_n(MAX(count, 1), size);
}
