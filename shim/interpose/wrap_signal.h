/* Signals and broadcasts of conditions. */
#ifndef SHIM_INTERPOSE_WRAP_SIGNAL_H
#define SHIM_INTERPOSE_WRAP_SIGNAL_H

#include <pthread.h>
#include <stdbool.h>

/* On x86-64, programs from before glibc 2.3.2 have conditions of another layout. Those pass by. */
#ifdef __x86_64__
#define CONDITION_VERSION(name) __asm__(".symver " #name ", " #name "@@@GLIBC_2.3.2")
#else
#define CONDITION_VERSION(name) _Static_assert(true, #name " has one version")
#endif

/* At start-up: finds out whether a signal that has no waiter may return without calling glibc. */
void signals_setup(void);

bool condition_may_be_shared(const pthread_cond_t *condition);

#endif
