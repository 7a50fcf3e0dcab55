/* The table of the definitions that the wrappers stand in front of. next.h fills it. */
#ifndef SHIM_INTERPOSE_NEXT_FUNCTIONS_H
#define SHIM_INTERPOSE_NEXT_FUNCTIONS_H

#include "shim/base/support.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

/* glibc exports these, but no header declares them. */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *handler, void (*run)(void *),
                           void *data);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *handler, int must_run);

/* clang-format off */
#define NEXT_FUNCTIONS(X) \
    X(pthread_mutex_lock) X(pthread_mutex_trylock) X(pthread_mutex_unlock) \
    X(pthread_mutex_timedlock) X(pthread_mutex_clocklock) \
    X(pthread_mutex_init) X(pthread_mutex_destroy) \
    X(pthread_rwlock_rdlock) X(pthread_rwlock_tryrdlock) \
    X(pthread_rwlock_timedrdlock) X(pthread_rwlock_clockrdlock) \
    X(pthread_rwlock_wrlock) X(pthread_rwlock_trywrlock) \
    X(pthread_rwlock_timedwrlock) X(pthread_rwlock_clockwrlock) \
    X(pthread_rwlock_unlock) X(pthread_rwlock_init) X(pthread_rwlock_destroy) \
    X(pthread_spin_lock) X(pthread_spin_trylock) X(pthread_spin_unlock) \
    X(pthread_spin_init) X(pthread_spin_destroy) \
    X(pthread_cond_wait) X(pthread_cond_timedwait) X(pthread_cond_clockwait) \
    X(mtx_lock) X(mtx_trylock) X(mtx_timedlock) X(mtx_unlock) X(mtx_init) X(mtx_destroy) \
    X(pthread_cond_signal) X(pthread_cond_broadcast) X(pthread_cond_init) X(pthread_cond_destroy) \
    X(cnd_wait) X(cnd_timedwait) X(cnd_signal) X(cnd_broadcast) \
    X(sem_post) X(sem_destroy) X(_pthread_cleanup_push) X(_pthread_cleanup_pop) \
    X(sem_open) X(sem_wait) X(sem_timedwait) X(sem_clockwait) X(pthread_barrier_wait) \
    X(sched_yield) X(pthread_setname_np) X(prctl) X(syscall) X(chroot) X(dlclose) \
    X(flock) X(fcntl) X(fcntl64) X(lockf) X(semop) X(semtimedop) \
    X(usleep) X(nanosleep) X(clock_nanosleep) \
    X(mmap) X(mmap64) X(munmap) X(mremap) X(shmat) X(shmdt)
/* clang-format on */

#define DECLARE_NEXT(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
struct next_functions {
    NEXT_FUNCTIONS(DECLARE_NEXT)
};

extern hidden struct next_functions next_functions;

#endif
