/* Memory for the blocks that grow large and are read at random. */
#ifndef LOCKPROF_AGGREGATOR_PAGES_H
#define LOCKPROF_AGGREGATOR_PAGES_H

#include <stddef.h>

/* As malloc, but in huge pages where the block fills one and the kernel has them. */
void *pages_allocate(size_t size);

#endif
