/*
 * A zeroed array for a g_autofree variable; never NULL. It stands in for g_new0 there because the
 * static analyser does not see the automatic free, and would report a leak.
 */
#ifndef LOCKPROF_BASE_SCRATCH_H
#define LOCKPROF_BASE_SCRATCH_H

#include <stddef.h>

#define scratch_new(type, count) ((type *)scratch_allocate(count, sizeof(type)))

void *scratch_allocate(size_t count, size_t size);

#endif
