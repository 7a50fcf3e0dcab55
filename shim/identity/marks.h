/*
 * A lock can end, and another begin at its address, with no call: by free and a static initialiser,
 * as with every std::mutex. The shim tells the two apart by a byte that glibc does not use, and
 * that every initialiser clears. A host may compare or save its locks, so the byte is set only in
 * one that has been contended, and only in private memory that no file backs.
 */
#ifndef SHIM_IDENTITY_MARKS_H
#define SHIM_IDENTITY_MARKS_H

#include "shim/glibc/glibc_locks.h"
#include "shim/identity/mappings.h"
#include "shim/runtime/process.h"

static inline bool lock_is_marked(const void *lock, enum lock_kind kind)
{
    const unsigned char *spare = lock_spare_byte(lock, kind);
    return spare && load_relaxed(*spare);
}

static inline bool lock_may_be_marked(const void *lock, enum lock_kind kind)
{
    return shim.settings.mark_locks && shim.speaks_lock_protocol && lock_spare_byte(lock, kind) &&
           memory_is_private(lock);
}

static inline void lock_set_mark(const void *lock, enum lock_kind kind)
{
    publish(*lock_spare_byte(lock, kind), 1);
}

#endif
