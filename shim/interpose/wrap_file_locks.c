/* flock, fcntl and lockf. The host's own call is always made, with its own arguments. */
#include "shim/base/bare_syscall.h"
#include "shim/base/kernel_calls.h"
#include "shim/interpose/cancellable.h"
#include "shim/system/lock_places.h"
#include "shim/system/retries.h"
#include "shim/system/sqlite.h"
#include "shim/waits/release.h"

#include <errno.h>

struct request {
    int (*make)(const struct request *request); /* the real function */
    int (*real_fcntl)(int fd, int command, ...);
    int fd, command;
    void *argument;
    off_t length;
    uintptr_t site;
    /* What it amounts to. */
    struct flock range;
    bool is_flock, is_of_description, blocks;
};

static int make_flock(const struct request *request)
{
    return next(flock)(request->fd, request->command);
}

static int make_fcntl(const struct request *request)
{
    return request->real_fcntl(request->fd, request->command, request->argument);
}

static int make_lockf(const struct request *request)
{
    return next(lockf)(request->fd, request->command, request->length);
}

static int block(const struct call *call)
{
    const struct request *request = call->lock;
    return request->make(request) == 0 ? 0 : errno;
}

static const struct primitive writing = {LOCK_FILE, MODE_EXCLUSIVE, .block = block,
                                         .timed_out = EINTR};
static const struct primitive reading = {LOCK_FILE, MODE_READ, .block = block, .timed_out = EINTR};

/* flock has no way to ask but to try, and to take a lock twice changes nothing. */
static bool would_block(const struct request *request)
{
    if (!kernel_calls_begin())
        return false;
    struct flock range = request->range;
    bool is_busy =
        request->is_flock
            ? bare_syscall(SYS_flock, request->fd, request->command | LOCK_NB, 0, 0) == -EWOULDBLOCK
            : bare_syscall(SYS_fcntl, request->fd,
                           request->is_of_description ? F_OFD_GETLK : F_GETLK, (long)&range,
                           0) == 0 &&
                  range.l_type != F_UNLCK;
    kernel_calls_end();
    return is_busy;
}

static void abandon(void *wait)
{
    system_wait_end(wait, EINTR);
}

static never_inline int take_by_waiting(const struct request *request)
{
    struct shared_place place;
    struct system_wait wait;
    struct call call = {request->range.l_type == F_RDLCK ? &reading : &writing, (void *)request,
                        .site = request->site};
    if (!place_of_file(request->fd, request->is_flock, &place) ||
        !system_wait_begin(&wait, &call, &place, 0))
        return request->make(request);
    int error = block_cancellably(&call, abandon, &wait);
    system_wait_end(&wait, error);
    return error ? -1 : 0;
}

static never_inline int release_with_blame(const struct request *request)
{
    struct shared_place place;
    struct release release;
    if (!place_of_file(request->fd, request->is_flock, &place))
        return request->make(request);
    system_release_begin(&release, &place, LOCK_FILE);
    int result = request->make(request);
    release_end(&release);
    return result;
}

static int serve(const struct request *request)
{
    enum sqlite_step step = request->is_flock ? SQLITE_NOT_ITS : sqlite_step_of(&request->range);
    if (step == SQLITE_ENDS_WRITING)
        sqlite_note_ended(request->fd);
    if (request->range.l_type == F_UNLCK) {
        /* A reader of SQLite's ends by unlocking the whole file. */
        bool is_readers =
            step == SQLITE_READING || (step == SQLITE_NOT_ITS && !request->is_flock &&
                                       !request->range.l_len && load_relaxed(sqlite_is_here));
        return !is_readers && system_lock_is_wanted() ? release_with_blame(request)
                                                      : request->make(request);
    }
    if (request->blocks)
        return would_block(request) ? take_by_waiting(request) : request->make(request);
    int result = request->make(request);
    if (result != 0 && (errno == EAGAIN || errno == EACCES))
        retry_note_refusal(request->fd, request->is_flock);
    if (result == 0 && step == SQLITE_BEGINS_WRITING)
        sqlite_note_begun(request->fd);
    if (result == 0 && retry.last_ns && step != SQLITE_READING)
        retry_note_success(request->fd, request->site);
    return result;
}

exported int flock(int fd, int operation)
{
    int what = operation & ~LOCK_NB;
    if (!own_work_may_come() || (what != LOCK_SH && what != LOCK_EX && what != LOCK_UN))
        return next(flock)(fd, operation);
    return serve(&(struct request){make_flock, .fd = fd, .command = operation, .site = call_site(),
                                   .range.l_type = what == LOCK_UN   ? F_UNLCK
                                                   : what == LOCK_SH ? F_RDLCK
                                                                     : F_WRLCK,
                                   .is_flock = true, .blocks = !(operation & LOCK_NB)});
}

static never_inline int lock_by_fcntl(int fd, int command, void *argument,
                                      int (*real)(int, int, ...), uintptr_t site)
{
    struct request request = {make_fcntl,
                              real,
                              fd,
                              command,
                              argument,
                              .site = site,
                              .is_of_description =
                                  command == F_OFD_SETLK || command == F_OFD_SETLKW,
                              .blocks = command == F_SETLKW || command == F_OFD_SETLKW};
    return own_work_may_come() && copy_from_host(&request.range, argument, sizeof request.range)
               ? serve(&request)
               : make_fcntl(&request);
}

static inline bool is_about_lock(int command)
{
    return command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK ||
           command == F_OFD_SETLKW;
}

/* On both machines a further argument comes in the register in which a third would. */
exported int wrapped_fcntl(int fd, int command, void *argument) __asm__("fcntl");
exported int wrapped_fcntl64(int fd, int command, void *argument) __asm__("fcntl64");

int wrapped_fcntl(int fd, int command, void *argument)
{
    return unlikely(is_about_lock(command))
               ? lock_by_fcntl(fd, command, argument, next(fcntl), call_site())
               : next(fcntl)(fd, command, argument);
}

int wrapped_fcntl64(int fd, int command, void *argument)
{
    return unlikely(is_about_lock(command))
               ? lock_by_fcntl(fd, command, argument, next(fcntl64), call_site())
               : next(fcntl64)(fd, command, argument);
}

exported int lockf(int fd, int command, off_t length)
{
    if (!own_work_may_come() || (command != F_LOCK && command != F_TLOCK && command != F_ULOCK))
        return next(lockf)(fd, command, length);
    return serve(&(struct request){make_lockf, .fd = fd, .command = command, .length = length,
                                   .site = call_site(),
                                   .range = {.l_type = command == F_ULOCK ? F_UNLCK : F_WRLCK,
                                             .l_whence = SEEK_CUR,
                                             .l_len = length},
                                   .blocks = command == F_LOCK});
}

exported int lockf64(int fd, int command, off64_t length) __attribute__((alias("lockf")));
