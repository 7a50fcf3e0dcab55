/* Another tool that wraps mutexes. It prints how many calls on the witness reached it. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

typedef int mutex_call(pthread_mutex_t *);

extern pthread_mutex_t witness __attribute__((weak));

static atomic_int acquisitions, releases;

static int forward(const char *name, mutex_call *_Atomic *next, pthread_mutex_t *mutex,
                   atomic_int *successes)
{
    if (!*next)
        *next = (mutex_call *)dlsym(RTLD_NEXT, name);
    int result = (*next)(mutex);
    *successes += result == 0 && mutex == &witness;
    return result;
}

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    static mutex_call *_Atomic next;
    return forward(__func__, &next, mutex, &acquisitions);
}

int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    static mutex_call *_Atomic next;
    return forward(__func__, &next, mutex, &acquisitions);
}

int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    static mutex_call *_Atomic next;
    return forward(__func__, &next, mutex, &releases);
}

__attribute__((destructor)) static void print_counts(void)
{
    printf("interposer saw %d acquisitions and %d releases\n", acquisitions, releases);
}
