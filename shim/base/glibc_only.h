/*
 * What the shim takes from the C library beyond what every glibc since 2.17 has in libc.so.6. A
 * preload is inherited by every program, and the loader refuses to start one if a symbol that is
 * not weak is missing, or if any symbol's version is.
 */
#ifndef SHIM_BASE_GLIBC_ONLY_H
#define SHIM_BASE_GLIBC_ONLY_H

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/single_threaded.h>

/* The shim knows the locks of glibc 2.28 and later. */
#define OLDEST_GLIBC_MINOR 28

/* What pthread_atfork calls, through a stub that would refer to it strongly. */
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                      void *module);

#pragma weak __libc_single_threaded
#pragma weak __register_atfork
#pragma weak _dl_find_object
#pragma weak _r_debug
#pragma weak dlsym
#pragma weak gnu_get_libc_version
#pragma weak strerrordesc_np

/* For a symbol that is newer than glibc 2.28, or that has moved into libc.so.6 since. */
#define ANY_VERSION(name) __asm__(".symver " #name ", " #name "@")

ANY_VERSION(__libc_single_threaded);
ANY_VERSION(_dl_find_object);
ANY_VERSION(_r_debug);
ANY_VERSION(dlsym);
ANY_VERSION(pthread_getcpuclockid);
ANY_VERSION(sem_getvalue);
ANY_VERSION(strerrordesc_np);

static inline bool has_glibc_loader(void)
{
    return gnu_get_libc_version && &_r_debug;
}

/* The 36 of 2.36; 0 for another C library. */
static inline int glibc_minor_version(void)
{
    if (!has_glibc_loader() || strncmp(gnu_get_libc_version(), "2.", 2) != 0)
        return 0;
    int minor = 0;
    for (const char *digit = gnu_get_libc_version() + 2; *digit >= '0' && *digit <= '9'; digit++)
        minor = minor * 10 + *digit - '0';
    return minor;
}

/* If not, the shim never starts, and its wrappers only pass calls on. */
static inline bool runs_on_glibc(void)
{
    return glibc_minor_version() >= OLDEST_GLIBC_MINOR;
}

/* Before 2.32 glibc does not say, and its locks always use atomics. */
static inline bool process_has_one_thread(void)
{
    return &__libc_single_threaded && __libc_single_threaded;
}

/* Unlike strerror, it never loads a translation. */
static inline const char *error_text(int number)
{
    extern const char *const _sys_errlist[] __attribute__((weak));
    ANY_VERSION(_sys_errlist);
    const int errors_in_every_list = 125;
    const char *text = strerrordesc_np                                 ? strerrordesc_np(number)
                       : _sys_errlist && number < errors_in_every_list ? _sys_errlist[number]
                                                                       : NULL;
    return text ? text : "unknown error";
}

#endif
