/* Wraps libc functions in a mutex, as tools that fake the time or trace files and mappings do. */
#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>

static pthread_mutex_t wrapper_mutex = PTHREAD_MUTEX_INITIALIZER;

typedef long any_call(long, long, long, long, long, long);

/* Each of these takes at most six arguments, all in integer registers. */
#define WRAP(name)                                                                   \
    long wrap_##name(long a, long b, long c, long d, long e, long f) __asm__(#name); \
    long wrap_##name(long a, long b, long c, long d, long e, long f)                 \
    {                                                                                \
        static any_call *next;                                                       \
        pthread_mutex_lock(&wrapper_mutex);                                          \
        if (!next)                                                                   \
            next = (any_call *)dlsym(RTLD_NEXT, #name);                              \
        long result = next(a, b, c, d, e, f);                                        \
        pthread_mutex_unlock(&wrapper_mutex);                                        \
        return result;                                                               \
    }

WRAP(clock_gettime)
WRAP(close)
WRAP(getpid)
WRAP(gettid)
WRAP(madvise)
WRAP(mmap)
WRAP(munmap)
WRAP(open)
WRAP(openat)
WRAP(read)
WRAP(readlink)
