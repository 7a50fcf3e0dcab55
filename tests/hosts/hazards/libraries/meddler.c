/* Stands behind the shim, and lets the host hear of, and hold up, what the shim asks of glibc. */
#include <dlfcn.h>
#include <pthread.h>

extern void (*before_system_call)(long number) __attribute__((weak));
extern int rwlock_tries __attribute__((weak));

long meddled_syscall(long number, long first, long second, long third, long fourth, long fifth,
                     long sixth) __asm__("syscall");

long meddled_syscall(long number, long first, long second, long third, long fourth, long fifth,
                     long sixth)
{
    static long (*_Atomic next)(long, ...);
    if (!next)
        next = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    if (&before_system_call && before_system_call)
        before_system_call(number);
    return next(number, first, second, third, fourth, fifth, sixth);
}

static int count_try(const char *name, pthread_rwlock_t *rwlock)
{
    if (&rwlock_tries)
        rwlock_tries++;
    return ((int (*)(pthread_rwlock_t *))dlsym(RTLD_NEXT, name))(rwlock);
}

int pthread_rwlock_tryrdlock(pthread_rwlock_t *rwlock)
{
    return count_try(__func__, rwlock);
}

int pthread_rwlock_trywrlock(pthread_rwlock_t *rwlock)
{
    return count_try(__func__, rwlock);
}
