/* The futex calls that a host makes through syscall(), as glibc has no function for them. */
#include "shim/base/bare_syscall.h"
#include "shim/interpose/next.h"
#include "shim/interpose/wrap_process.h"
#include "shim/sleeps/sleep.h"
#include "shim/sleeps/wake.h"
#include "shim/unwind/readable.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>

/* Newer than some headers, and the same on every architecture. */
enum {
    LOCK_PI2 = 13,
    SYSCALL_FUTEX_WAITV = 449,
    SYSCALL_FUTEX_WAKE = 454,
    SYSCALL_FUTEX_WAIT = 455,
    SYSCALL_FUTEX_REQUEUE = 456,
};

/* Of a call that sleeps on several words, a wake of one of the first this many takes blame. */
#define LISTED_WORDS 8

/* An entry of the list that futex_waitv and futex_requeue are given. */
struct listed_futex {
    uint64_t value;
    uint64_t address;
    uint64_t flags;
};

struct system_call {
    long number;
    long arguments[6];
    uintptr_t site;
    bool may_be_shared;
};

#define THIS_CALL(number, flags)                                         \
    (&(struct system_call){number,                                       \
                           {first, second, third, fourth, fifth, sixth}, \
                           site,                                         \
                           !((flags)&FUTEX_PRIVATE_FLAG)})

/* `value` is the futex's, for a sleep, and the most to wake, for a wake. */
always_inline struct word_call on_word(const struct system_call *call, long address, long value)
{
    return (struct word_call){
        (const void *)address, call->site, LOCK_FUTEX, call->may_be_shared, {(uint32_t)value}};
}

always_inline long pass_on(const struct system_call *call)
{
    const long *arguments = call->arguments;
    return next(syscall)(call->number, arguments[0], arguments[1], arguments[2], arguments[3],
                         arguments[4], arguments[5]);
}

/* Made here, the call has no more frames to return through than it has natively. */
always_inline long pass_on_without_frame(const struct system_call *call)
{
    const long *arguments = call->arguments;
    if (unlikely(!shim.makes_bare_calls))
        return pass_on(call);
    long result = bare_syscall_of_six(call->number, arguments[0], arguments[1], arguments[2],
                                      arguments[3], arguments[4], arguments[5]);
    if (likely(result >= 0))
        return result;
    errno = (int)-result;
    return -1;
}

static enum sleep_outcome outcome_of(long result)
{
    if (result >= 0)
        return SLEEP_WOKEN;
    if (errno == ETIMEDOUT)
        return SLEEP_TIMED_OUT;
    return errno == EAGAIN || errno == EINTR ? SLEEP_CUT_SHORT : SLEEP_FAILED;
}

/* Inline, since every return that follows a switch of threads is mispredicted. */
always_inline long sleep_on(const struct system_call *call, long address, long value)
{
    struct sleep sleep;
    struct word_call word = on_word(call, address, value);
    if (!address || tuning_passes_waits_on() || !sleep_begin(&sleep, &word))
        return pass_on_without_frame(call);
    long result = pass_on_without_frame(call);
    sleep_end(&sleep, outcome_of(result));
    return result;
}

always_inline long wake(const struct system_call *call, long address, long most)
{
    const struct word_call word = on_word(call, address, most);
    if (wake_passes(&word))
        return pass_on_without_frame(call);
    struct release release;
    wake_begin(&release, &word);
    long result = pass_on(call);
    release_end(&release);
    return result;
}

static never_inline long wake_both(struct system_call call)
{
    const struct word_call other = on_word(&call, call.arguments[4], call.arguments[3]);
    struct release release;
    wake_begin(&release, &other);
    long result = wake(&call, call.arguments[0], call.arguments[2]);
    release_end(&release);
    return result;
}

static never_inline long wrapped_futex(uintptr_t site, long first, long second, long third,
                                       long fourth, long fifth, long sixth)
{
    const struct system_call *call = THIS_CALL(SYS_futex, second);
    long most = third;
    switch ((int)second & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
    case FUTEX_WAIT_REQUEUE_PI:
    case FUTEX_LOCK_PI:
    case LOCK_PI2:
        return sleep_on(call, first, third);
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
        break;
    case FUTEX_UNLOCK_PI:
        most = 1;
        break;
    case FUTEX_WAKE_OP:
        return wake_both(*call);
    /* Those that are moved to another word are as good as woken from this one. */
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
    case FUTEX_CMP_REQUEUE_PI:
        most = (int)fourth ? WAKE_ALL : third;
        break;
    default:
        return pass_on(call);
    }
    return wake(call, first, most);
}

static never_inline long wrapped_futex_wait(uintptr_t site, long first, long second, long third,
                                            long fourth, long fifth, long sixth)
{
    return sleep_on(THIS_CALL(SYSCALL_FUTEX_WAIT, fourth), first, second);
}

static never_inline long wrapped_futex_wake(uintptr_t site, long first, long second, long third,
                                            long fourth, long fifth, long sixth)
{
    return wake(THIS_CALL(SYSCALL_FUTEX_WAKE, fourth), first, third);
}

/* The kernel answers a bad list with an error, so the shim must not fault on one. */
static unsigned read_list(long list, unsigned length, const void *addresses[LISTED_WORDS])
{
    struct range readable = {0, 0};
    unsigned count = 0;
    if (!own_work_may_come())
        return 0;
    for (; count < length && count < LISTED_WORDS; count++) {
        uintptr_t field = (uintptr_t)list + count * sizeof(struct listed_futex) +
                          offsetof(struct listed_futex, address);
        if (!range_holds(readable, field, sizeof field))
            readable = readable_pages(field);
        if (!range_holds(readable, field, sizeof field) || !load_word(field))
            break;
        addresses[count] = (const void *)load_word(field);
    }
    return count;
}

static never_inline long wrapped_futex_waitv(uintptr_t site, long first, long second, long third,
                                             long fourth, long fifth, long sixth)
{
    const struct system_call *call = THIS_CALL(SYSCALL_FUTEX_WAITV, 0);
    const void *addresses[LISTED_WORDS];
    struct sleep_word *others[LISTED_WORDS];
    unsigned count = read_list(first, (unsigned)second, addresses);
    struct sleep sleep;
    struct word_call word = on_word(call, count ? (long)addresses[0] : 0, 0);
    if (!count || !sleep_begin_fully(&sleep, &word))
        return pass_on(call);
    for (unsigned i = 1; i < count; i++)
        others[i] = sleep_also_on(&sleep, addresses[i]);
    long result = pass_on(call);
    for (unsigned i = 1; i < count && own_work_goes_on(sleep.wait.segment_id); i++)
        if (others[i])
            sleep_word_leave(others[i], false);
    sleep_end(&sleep, outcome_of(result));
    if (result >= 0 && result < (long)count)
        sleeper.woken_from = addresses[result];
    return result;
}

static never_inline long wrapped_futex_requeue(uintptr_t site, long first, long second, long third,
                                               long fourth, long fifth, long sixth)
{
    const void *addresses[LISTED_WORDS] = {NULL};
    read_list(first, 1, addresses);
    return wake(THIS_CALL(SYSCALL_FUTEX_REQUEUE, 0), (long)addresses[0],
                (int)fourth ? WAKE_ALL : third);
}

/* Fixed parameters, and as many for each of the above, let this one end in a jump. */
exported long wrapped_syscall(long number, long first, long second, long third, long fourth,
                              long fifth, long sixth) __asm__("syscall");

long wrapped_syscall(long number, long first, long second, long third, long fourth, long fifth,
                     long sixth)
{
#define ARGUMENTS first, second, third, fourth, fifth, sixth
    switch (number) {
    case SYS_futex:
        return wrapped_futex(call_site(), ARGUMENTS);
    case SYSCALL_FUTEX_WAITV:
        return wrapped_futex_waitv(call_site(), ARGUMENTS);
    case SYSCALL_FUTEX_WAKE:
        return wrapped_futex_wake(call_site(), ARGUMENTS);
    case SYSCALL_FUTEX_WAIT:
        return wrapped_futex_wait(call_site(), ARGUMENTS);
    case SYSCALL_FUTEX_REQUEUE:
        return wrapped_futex_requeue(call_site(), ARGUMENTS);
    default:
        return other_syscall(number, ARGUMENTS);
    }
}
