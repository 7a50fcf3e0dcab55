#include "lockprof/observe/blocking_calls.h"
#include "lockprof/base/clock.h"

#include <linux/futex.h>
#include <sys/syscall.h>

/* The same on every machine. Older headers lack them. */
enum {
    FUTEX2_WAITV = 449,
    FUTEX2_WAIT = 455,
};

// clang-format off
#define CALL(name, state, of_holder) [SYS_##name] = {#name, STATE_##state, STATE_##of_holder, false}
#define IO(name) CALL(name, IO, IO)
#define ON_FILE(name) [SYS_##name] = {#name, STATE_IO, STATE_IO, true}
#define POLLS(name) CALL(name, IDLE, IO)
#define AWAITS_EVENT(name) CALL(name, IDLE, WAITING)
#define WAITS(name) CALL(name, WAITING, WAITING)
#define SLEEPS(name) CALL(name, SLEEPING, SLEEPING)
#define IN_KERNEL(name) CALL(name, UNEXPLAINED, UNEXPLAINED)

static const struct blocking_call calls[] = {
    ON_FILE(read), ON_FILE(readv), ON_FILE(pread64), ON_FILE(preadv), ON_FILE(preadv2),
    ON_FILE(readahead), ON_FILE(write), ON_FILE(writev), ON_FILE(pwrite64), ON_FILE(pwritev),
    ON_FILE(pwritev2), ON_FILE(fsync), ON_FILE(fdatasync), ON_FILE(sync_file_range),
    ON_FILE(ftruncate), ON_FILE(fallocate), ON_FILE(fadvise64), ON_FILE(lseek), ON_FILE(ioctl),
    ON_FILE(fstat), ON_FILE(getdents64), ON_FILE(sendfile),
    IO(sync), IO(syncfs), IO(msync), IO(openat), IO(close), IO(newfstatat), IO(statx), IO(statfs),
    IO(unlinkat), IO(renameat2), IO(mkdirat), IO(linkat), IO(faccessat), IO(readlinkat),
    IO(truncate), IO(splice), IO(copy_file_range), IO(io_submit),
    IO(connect), IO(sendto), IO(sendmsg), IO(sendmmsg), IO(recvfrom), IO(recvmsg), IO(recvmmsg),
    POLLS(ppoll), POLLS(pselect6), POLLS(epoll_pwait), POLLS(accept), POLLS(accept4),
    POLLS(io_getevents), POLLS(io_pgetevents), POLLS(io_uring_enter),
    AWAITS_EVENT(wait4), AWAITS_EVENT(waitid), AWAITS_EVENT(rt_sigtimedwait),
    AWAITS_EVENT(rt_sigsuspend), AWAITS_EVENT(msgrcv), AWAITS_EVENT(mq_timedreceive),
    WAITS(futex), WAITS(flock), WAITS(fcntl), WAITS(semop), WAITS(semtimedop), WAITS(msgsnd),
    WAITS(mq_timedsend),
    SLEEPS(nanosleep), SLEEPS(clock_nanosleep), SLEEPS(restart_syscall),
    IN_KERNEL(mmap), IN_KERNEL(munmap), IN_KERNEL(mremap), IN_KERNEL(mprotect), IN_KERNEL(brk),
    IN_KERNEL(madvise), IN_KERNEL(clone), IN_KERNEL(clone3), IN_KERNEL(execve),
#ifdef SYS_epoll_pwait2
    POLLS(epoll_pwait2),
#endif
#ifdef __x86_64__
    IO(open), IO(stat), IO(lstat), IO(access), IO(unlink), IO(rename), IO(renameat), IO(mkdir),
    IO(rmdir), POLLS(poll), POLLS(select), POLLS(epoll_wait), AWAITS_EVENT(pause), IN_KERNEL(vfork),
#endif
};
// clang-format on

static bool waits_on_word(uint64_t operation)
{
    uint64_t command = (uint32_t)operation & (uint32_t)FUTEX_CMD_MASK;
    const uint64_t lock_pi2 = 13;
    return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI ||
           command == FUTEX_WAIT_REQUEUE_PI || command == lock_pi2;
}

bool is_futex_wait(const struct system_call *call)
{
    return call->number == SYS_futex ? waits_on_word(call->arguments[1])
                                     : call->number == FUTEX2_WAIT || call->number == FUTEX2_WAITV;
}

bool may_be_lock_wait(const struct system_call *call)
{
#ifdef SYS_pause
    if (call->number == SYS_pause)
        return true;
#endif
    return is_futex_wait(call) || call->number == SYS_restart_syscall;
}

struct futex_wait futex_wait_of(const struct system_call *call, const struct address_space *space)
{
    const uint64_t *arguments = call->arguments;
    struct futex_wait wait = {.command = FUTEX_WAIT, .has_deadline = arguments[3]};
    if (call->number == SYS_futex)
        return (struct futex_wait){arguments[0],
                                   (uint32_t)arguments[1] & (uint32_t)FUTEX_CMD_MASK,
                                   (uint32_t)arguments[2],
                                   arguments[1] & FUTEX_PRIVATE_FLAG,
                                   wait.has_deadline,
                                   arguments[3],
                                   arguments[1] & FUTEX_CLOCK_REALTIME};
    if (call->number == FUTEX2_WAIT)
        return (struct futex_wait){arguments[0], FUTEX_WAIT, (uint32_t)arguments[1],
                                   arguments[3] & FUTEX_PRIVATE_FLAG, .has_deadline = arguments[4]};
    /* A wait for any of several words goes by the first, and is not that of a mutex. */
    struct {
        uint64_t expected, word, flags;
    } first = {0};
    address_space_read(space, arguments[0], &first, sizeof first);
    wait.word = first.word;
    wait.expected = (uint32_t)arguments[1] == 1 ? (uint32_t)first.expected : 0;
    wait.is_private = first.flags & FUTEX_PRIVATE_FLAG;
    return wait;
}

int64_t earliest_deadline_ns(const struct futex_wait *wait, const struct address_space *space,
                             int64_t since_ns)
{
    struct timespec time;
    if (!wait->timeout ||
        address_space_read(space, wait->timeout, &time, sizeof time) < sizeof time)
        return 0;
    int64_t time_ns = CLAMP(time.tv_sec, 0, UINT32_MAX) * SECOND_NS + time.tv_nsec % SECOND_NS;
    if (wait->command == FUTEX_WAIT)
        return since_ns + time_ns;
    return time_ns + (wait->is_by_wall_clock ? monotonic_ns() - read_clock_ns(CLOCK_REALTIME) : 0);
}

/* Only poll, the sleeps and futex go on in this way. Their arguments can look alike. */
struct system_call call_before_restart(const struct system_call *call,
                                       const struct seen_stack *stack,
                                       const struct address_space *space)
{
    struct system_call before = *call;
    if (call->number != SYS_restart_syscall || strstr(stack->entry, "sleep"))
        return before;
#ifdef SYS_poll
    before.number = SYS_poll;
    if (known_name(KNOWN_POLL_CALL, stack->entry, ""))
        return before;
#endif
    before.number = SYS_futex;
    struct futex_wait wait = futex_wait_of(&before, space);
    uint32_t word = 0;
    bool is_futex = waits_on_word(call->arguments[1]) && wait.has_deadline &&
                    address_space_read(space, wait.word, &word, sizeof word) == sizeof word &&
                    (wait.is_private || word == wait.expected ||
                     (stack->primitive && stack->primitive != PRIMITIVE_SYSCALL));
    return is_futex ? before : *call;
}

const struct blocking_call *blocking_call_of(const struct system_call *call)
{
    static const struct blocking_call unknown = {"", STATE_UNEXPLAINED, STATE_UNEXPLAINED, false};
    static const struct blocking_call timer = {"", STATE_SLEEPING, STATE_SLEEPING, false};
    if (is_futex_wait(call))
        return &calls[SYS_futex];
    if ((uint64_t)call->number >= G_N_ELEMENTS(calls) || !calls[call->number].name)
        return &unknown;
    /* To watch no descriptors is an old way to sleep. */
    const char *name = calls[call->number].name;
    bool is_poll = g_str_has_suffix(name, "poll"), is_select = strstr(name, "select");
    if ((is_poll && (uint32_t)call->arguments[1] == 0 && call->arguments[2]) ||
        (is_select && (uint32_t)call->arguments[0] == 0))
        return &timer;
    return &calls[call->number];
}
