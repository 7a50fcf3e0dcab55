#include "lockprof/collect/lock_owner.h"

#include <stdbool.h>
#include <sys/uio.h>

/* glibc's, in words of 32 bits. They have not changed since 2.25. */
enum {
    MUTEX_OWNER = 2,
    RWLOCK_WRITER = 6,
    RWLOCK_WRITE_PHASE = 1,
    RWLOCK_READER_SHIFT = 3,
    MOST_TID = 1 << 22, /* a robust mutex that lost its owner has larger marks */
};

int32_t lock_owner_read(int32_t pid, uint64_t address, enum lock_kind kind)
{
    uint32_t words[RWLOCK_WRITER + 1];
    size_t place = kind == LOCK_MUTEX ? MUTEX_OWNER : RWLOCK_WRITER;
    struct iovec own = {words, (place + 1) * sizeof *words},
                 theirs = {(void *)address, own.iov_len};
    if (pid <= 0 || process_vm_readv(pid, &own, 1, &theirs, 1, 0) != (ssize_t)own.iov_len)
        return OWNER_UNKNOWN;
    if (words[place] != 0)
        return words[place] <= MOST_TID ? (int32_t)words[place] : OWNER_UNKNOWN;
    /* Readers leave no id, and in the write phase they only queue. */
    bool has_readers = !(words[0] & RWLOCK_WRITE_PHASE) && words[0] >> RWLOCK_READER_SHIFT;
    return kind == LOCK_RWLOCK && has_readers ? OWNER_READERS : OWNER_NONE;
}
