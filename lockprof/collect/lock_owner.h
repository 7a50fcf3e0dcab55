/* Reads who holds a mutex or rwlock of glibc's in another process. It takes a debugger's right. */
#ifndef LOCKPROF_COLLECT_LOCK_OWNER_H
#define LOCKPROF_COLLECT_LOCK_OWNER_H

#include "shim/contract/vocabulary.h"

#include <stdint.h>

enum {
    OWNER_NONE = 0,
    OWNER_UNKNOWN = -1, /* it cannot be read, or makes no sense */
    OWNER_READERS = -2,
};

/* The owner's thread id as its process knows it, or one of the above. */
int32_t lock_owner_read(int32_t pid, uint64_t address, enum lock_kind kind);

#endif
