#ifndef LOCKPROF_PPROF_GZIP_H
#define LOCKPROF_PPROF_GZIP_H

#include "lockprof/pprof/input.h"

GBytes *gzip_compress(const void *data, size_t size);

bool gzip_is_compressed(const struct input *input);

/* What the input holds, or NULL on failure. A bomb is refused before it has taken much memory. */
GBytes *gzip_expand(struct input *input);

#endif
