/* Calls that map memory. The shim only notes what is shared or backed by a file. */
#include "shim/interpose/wrap_mapping.h"

#include "shim/base/kernel_calls.h"
#include "shim/identity/mappings.h"
#include "shim/interpose/next.h"
#include "shim/runtime/process.h"

#include <errno.h>
#include <sys/syscall.h>

static void *after_map(void *start, size_t size, int flags)
{
    if (start != MAP_FAILED &&
        (flags & (MAP_TYPE | MAP_ANONYMOUS)) != (MAP_PRIVATE | MAP_ANONYMOUS))
        mappings_add(start, size);
    else if (start != MAP_FAILED && flags & MAP_FIXED)
        mappings_remove(start, size);
    return start;
}

static int after_unmap(int result, const void *start, size_t size, bool was_listed)
{
    if (result != 0 && was_listed)
        mappings_add(start, size);
    return result;
}

static void *after_remap(void *start, size_t size, void *old_start, size_t old_size, int flags,
                         bool was_listed)
{
    if (was_listed && (start == MAP_FAILED || flags & MREMAP_DONTUNMAP))
        mappings_add(old_start, old_size);
    if (start != MAP_FAILED && (was_listed || !old_size)) /* that makes a second view */
        mappings_add(start, size);
    return start;
}

/* Only the kernel knows the size. If it may not be asked, all that follows is taken for shared. */
static void *after_attach(void *start, int id)
{
    if (start == MAP_FAILED || shim.only_passes_on)
        return start;
    int saved_errno = errno;
    struct shmid_ds status;
    bool is_known = kernel_calls_begin();
    if (is_known) {
        is_known = next(syscall)(SYS_shmctl, id, IPC_STAT, &status) == 0;
        kernel_calls_end();
    }
    mappings_add(start, is_known ? status.shm_segsz : SIZE_MAX - (uintptr_t)start);
    errno = saved_errno;
    return start;
}

exported void *mmap(void *place, size_t size, int access, int flags, int file, off_t offset)
{
    return after_map(next(mmap)(place, size, access, flags, file, offset), size, flags);
}

exported void *mmap64(void *place, size_t size, int access, int flags, int file, off64_t offset)
{
    return after_map(next(mmap64)(place, size, access, flags, file, offset), size, flags);
}

exported int munmap(void *start, size_t size)
{
    bool was_listed = mappings_remove(start, size);
    return after_unmap(next(munmap)(start, size), start, size, was_listed);
}

exported void *wrapped_mremap(void *old_start, size_t old_size, size_t size, int flags,
                              void *place) __asm__("mremap");

void *wrapped_mremap(void *old_start, size_t old_size, size_t size, int flags, void *place)
{
    bool was_listed = mappings_remove(old_start, old_size);
    return after_remap(next(mremap)(old_start, old_size, size, flags, place), size, old_start,
                       old_size, flags, was_listed);
}

/* glibc maps a named semaphore by a call of its own. */
exported sem_t *wrapped_sem_open(const char *name, int flags, mode_t mode,
                                 unsigned value) __asm__("sem_open");

sem_t *wrapped_sem_open(const char *name, int flags, mode_t mode, unsigned value)
{
    sem_t *semaphore = next(sem_open)(name, flags, mode, value);
    if (semaphore != SEM_FAILED)
        mappings_add(semaphore, sizeof *semaphore);
    return semaphore;
}

exported void *shmat(int id, const void *place, int flags)
{
    return after_attach(next(shmat)(id, place, flags), id);
}

exported int shmdt(const void *start)
{
    size_t size = mappings_size_at(start);
    bool was_listed = mappings_remove(start, size);
    return after_unmap(next(shmdt)(start), start, size, was_listed);
}

long mapping_call(long number, long first, long second, long third, long fourth, long fifth,
                  long sixth)
{
    void *start = (void *)first;
    size_t size = number == SYS_shmdt ? mappings_size_at(start) : (size_t)second;
    bool was_listed = number != SYS_mmap && number != SYS_shmat && mappings_remove(start, size);
    long result = next(syscall)(number, first, second, third, fourth, fifth, sixth);
    if (number == SYS_mmap)
        after_map((void *)result, size, (int)fourth);
    else if (number == SYS_mremap)
        after_remap((void *)result, (size_t)third, start, size, (int)fourth, was_listed);
    else if (number == SYS_shmat)
        after_attach((void *)result, (int)first);
    else
        after_unmap((int)result, start, size, was_listed);
    return result;
}
