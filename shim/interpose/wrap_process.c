/* Calls that rename a thread, unload code, or take away what the shim would need later. */
#include "shim/interpose/wrap_process.h"
#include "shim/identity/thread_names.h"
#include "shim/interpose/next.h"
#include "shim/interpose/startup.h"
#include "shim/interpose/wrap_mapping.h"
#include "shim/unwind/find_module.h"
#include "shim/upkeep/own_work.h"
#include "shim/upkeep/segment_life.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/syscall.h>

static void note_name(pthread_t thread, int32_t tid, const char *name)
{
    struct own_work work;
    if (own_work_enter_if_active(&work)) {
        thread_renamed(thread, tid, name);
        own_work_leave(&work, ACCOUNT_UNCONTENDED);
    }
}

exported int pthread_setname_np(pthread_t thread, const char *name)
{
    /* First, since a detached thread may end as soon as it has its name. */
    int32_t tid = thread_id_of(thread);
    int result = next(pthread_setname_np)(thread, name);
    if (result == 0)
        note_name(thread, tid, name);
    return result;
}

static void before_prctl(int option, unsigned long argument)
{
    /* A filter may be set by a bare instruction, but this call nearly always comes first. */
    if (option == PR_SET_NO_NEW_PRIVS && (int)argument == 1)
        shim_confine(KERNEL_CALLS_HELD_BACK);
    if (option == PR_SET_SECCOMP && (int)argument == SECCOMP_MODE_FILTER)
        shim_confine(KERNEL_CALLS_FORBIDDEN);
    if ((option == PR_SET_SECCOMP && (int)argument == SECCOMP_MODE_STRICT) ||
        (option == PR_SET_TSC && (int)argument == PR_TSC_SIGSEGV))
        shim_stop();
}

exported int prctl(int option, ...)
{
    va_list list;
    va_start(list, option);
    unsigned long arguments[4];
    for (int i = 0; i < 4; i++)
        arguments[i] = va_arg(list, unsigned long);
    va_end(list);

    before_prctl(option, arguments[0]);
    int result = next(prctl)(option, arguments[0], arguments[1], arguments[2], arguments[3]);
    if (option == PR_SET_NAME && result == 0)
        note_name(pthread_self(), thread_id_of(pthread_self()), (const char *)arguments[0]);
    return result;
}

/* Libraries probe for seccomp with calls that must fail: strict mode with flags, or no filter. */
static void before_seccomp(unsigned operation, unsigned flags, bool has_filter)
{
    if (operation == SECCOMP_SET_MODE_STRICT && !flags)
        shim_stop();
    else if (operation == SECCOMP_SET_MODE_FILTER && has_filter)
        shim_confine(KERNEL_CALLS_FORBIDDEN);
}

static never_inline long watch_syscall(long number, long first, long second, long third,
                                       long fourth, long fifth, long sixth)
{
    if (number == SYS_seccomp)
        before_seccomp((unsigned)first, (unsigned)second, third != 0);
    else if (number == SYS_prctl)
        before_prctl((int)first, (unsigned long)second);
    return next(syscall)(number, first, second, third, fourth, fifth, sixth);
}

long other_syscall(long number, long first, long second, long third, long fourth, long fifth,
                   long sixth)
{
#define ARGUMENTS first, second, third, fourth, fifth, sixth
    switch (number) {
    case SYS_mmap:
    case SYS_munmap:
    case SYS_mremap:
    case SYS_shmat:
    case SYS_shmdt:
        return mapping_call(number, ARGUMENTS);
    case SYS_seccomp:
    case SYS_prctl:
        return watch_syscall(number, ARGUMENTS);
    default:
        return likely(load_relaxed(next_functions.syscall))
                   ? next_functions.syscall(number, ARGUMENTS)
                   : watch_syscall(number, ARGUMENTS);
    }
}

exported int chroot(const char *path)
{
    shim_make_segment_now();
    uint64_t directory = segment_directory_id();
    int result = next(chroot)(path);
    if (result == 0 && segment_directory_id() != directory)
        segment_deny_children();
    return result;
}

static void forget_addresses(void)
{
    add_relaxed(shim.unloads, 1);
    unwind_forget();
}

exported int dlclose(void *handle)
{
    if (shim.only_passes_on)
        return next(dlclose)(handle);
    /* Before too: another thread may load a library at the same address before this returns. */
    forget_addresses();
    find_module_begin_unload();
    int result = next(dlclose)(handle);
    find_module_end_unload();
    forget_addresses();
    return result;
}
