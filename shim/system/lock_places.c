#include "shim/system/lock_places.h"

#include "shim/base/bare_syscall.h"
#include "shim/base/kernel_calls.h"
#include "shim/base/text.h"
#include "shim/contract/file_locks.h"

#include <fcntl.h>
#include <sys/sem.h>
#include <sys/stat.h>

#define PATH_BYTES 512

static char *append(char *at, const char *text)
{
    return (char *)memcpy(at, text, strlen(text) + 1) + strlen(text);
}

static char *append_number(char *at, uint32_t number, unsigned base)
{
    uint32_t unit = 1;
    while (number / unit >= base)
        unit *= base;
    for (; unit; unit /= base)
        *at++ = "0123456789abcdef"[number / unit % base];
    return append(at, "");
}

bool place_of_file(int fd, bool is_flock, struct shared_place *place)
{
    if (fd < 0 || !kernel_calls_begin())
        return false;
    struct stat status = {0};
    char link[32], path[PATH_BYTES] = "";
    append_number(append(link, "/proc/self/fd/"), (uint32_t)fd, 10);
    bool is_open = bare_syscall(SYS_fstat, fd, (long)&status, 0, 0) == 0;
    long length = bare_syscall(SYS_readlinkat, AT_FDCWD, (long)link, (long)path, sizeof path - 1);
    kernel_calls_end();
    *place = (struct shared_place){
        hash_add(hash_add(status.st_dev, status.st_ino), 2 + is_flock) | 2, ""};
    bool is_whole = length > 0 && length < (long)sizeof path - 1;
    text_copy(place->name, sizeof place->name, is_whole ? file_lock_name(path) : "a file");
    return is_open;
}

bool place_of_semaphore(int set, unsigned number, struct shared_place *place)
{
    if (!kernel_calls_begin())
        return false;
    struct semid_ds status = {0};
    bool is_there = bare_syscall(SYS_semctl, set, 0, IPC_STAT, (long)&status) == 0;
    kernel_calls_end();
    *place = (struct shared_place){hash_add(hash_add((uint32_t)set, number), 1) | 2, ""};
    char *at =
        append_number(append(place->name, "semaphore 0x"), (uint32_t)status.sem_perm.__key, 16);
    append(append_number(append(at, "["), number, 10), "]");
    return is_there;
}
