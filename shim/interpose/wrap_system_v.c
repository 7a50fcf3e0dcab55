/* System V semaphores. One is a lock if it is taken with SEM_UNDO, or given back by its taker. */
#include "shim/base/bare_syscall.h"
#include "shim/base/kernel_calls.h"
#include "shim/interpose/cancellable.h"
#include "shim/system/lock_places.h"
#include "shim/system/system_waits.h"
#include "shim/waits/release.h"

#include <errno.h>

struct request {
    int set;
    struct sembuf *operations;
    size_t count;
    const struct timespec *timeout;
    bool is_timed; /* by semtimedop */
};

static uint32_t given_back[16];
static __thread uint32_t last_taken __attribute__((tls_model("initial-exec")));

static int make(const struct request *request)
{
    return request->is_timed ? next(semtimedop)(request->set, request->operations, request->count,
                                                request->timeout)
                             : next(semop)(request->set, request->operations, request->count);
}

static int block(const struct call *call)
{
    return make(call->lock) == 0 ? 0 : errno;
}

static const struct primitive taking = {LOCK_SYSV, MODE_EXCLUSIVE, .block = block,
                                        .timed_out = EAGAIN};

static bool would_block(int set, struct sembuf operation)
{
    if (operation.sem_flg & IPC_NOWAIT || !kernel_calls_begin())
        return false;
    long value = bare_syscall(SYS_semctl, set, operation.sem_num, GETVAL, 0);
    kernel_calls_end();
    return value >= 0 && value + operation.sem_op < 0;
}

static void abandon(void *wait)
{
    system_wait_end(wait, EINTR);
}

static int take(const struct request *request, struct sembuf operation, uintptr_t site)
{
    struct shared_place place;
    struct system_wait wait;
    struct call call = {&taking, (void *)request, site, .deadline = request->timeout};
    if (!would_block(request->set, operation) ||
        !place_of_semaphore(request->set, operation.sem_num, &place) ||
        !system_wait_begin(&wait, &call, &place, 0))
        return make(request);
    int error = block_cancellably(&call, abandon, &wait);
    system_wait_end(&wait, error == EINTR ? EAGAIN : error);
    return error ? -1 : 0;
}

static int give(const struct request *request, struct sembuf operation)
{
    struct shared_place place;
    struct release release;
    if (!system_lock_is_wanted() || !place_of_semaphore(request->set, operation.sem_num, &place))
        return make(request);
    system_release_begin(&release, &place, LOCK_SYSV);
    int result = make(request);
    release_end(&release);
    return result;
}

static int serve(const struct request *request, uintptr_t site)
{
    struct sembuf operation;
    if (request->count != 1 || !own_work_may_come() ||
        !copy_from_host(&operation, request->operations, sizeof operation) || !operation.sem_op)
        return make(request);
    uint32_t id = (uint32_t)(hash_add((uint32_t)request->set, operation.sem_num) >> 32) | 1;
    uint32_t *known = &given_back[id / 2 % (sizeof given_back / sizeof *given_back)];
    if (operation.sem_op > 0 && last_taken == id)
        store_relaxed(*known, id);
    last_taken = operation.sem_op < 0 ? id : 0;
    if (operation.sem_op > 0)
        return give(request, operation);
    return operation.sem_flg & SEM_UNDO || load_relaxed(*known) == id
               ? take(request, operation, site)
               : make(request);
}

exported int semop(int set, struct sembuf *operations, size_t count)
{
    return serve(&(struct request){set, operations, count, NULL, false}, call_site());
}

exported int semtimedop(int set, struct sembuf *operations, size_t count,
                        const struct timespec *timeout)
{
    return serve(&(struct request){set, operations, count, timeout, true}, call_site());
}
