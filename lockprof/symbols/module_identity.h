#ifndef LOCKPROF_SYMBOLS_MODULE_IDENTITY_H
#define LOCKPROF_SYMBOLS_MODULE_IDENTITY_H

#include <stddef.h>
#include <stdint.h>

/* A module as a host recorded it. None of it is trusted. */
struct module_identity {
    const char *path;
    const uint8_t *build_id;
    size_t build_id_size;
    int32_t pid;             /* a live host, whose root and mappings may also be searched; or 0 */
    struct kept_files *kept; /* the last resort, which the cache of names sets; or NULL */
};

#endif
