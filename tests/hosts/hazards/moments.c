/* Locking at awkward moments: before main, after it, inside the loader, in handlers. */
#include "hazard.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

/* This runs before any library's constructor, the shim's and glibc's included. */
static void lock_early_if_asked(int argc, char **argv, char **environment)
{
    (void)environment;
    if (argc < 2 || strcmp(argv[1], "before_constructors") != 0)
        return;
    use_every_primitive();
    QUIETLY(pthread_mutex_lock(&witness));
    errno = 0;
}

static void (*const early_entry)(int, char **, char **)
    __attribute__((used, section(".preinit_array"))) = lock_early_if_asked;

SCENARIO(before_constructors)
{
    SHOW(pthread_mutex_trylock(&witness));
    SHOW(pthread_mutex_unlock(&witness));
    bear_witness();
}

static pthread_key_t key;

static void contend_in_last_round(void *rounds_left)
{
    if ((size_t)rounds_left > 1)
        pthread_setspecific(key, (char *)rounds_left - 1);
    else
        contend(&witness);
}

static void set_key(void)
{
    pthread_setspecific(key, (void *)PTHREAD_DESTRUCTOR_ITERATIONS);
}

SCENARIO(in_tls_destructor)
{
    QUIETLY(pthread_key_create(&key, contend_in_last_round));
    start_rival();
    in_thread(set_key);
}

SCENARIO(in_atexit_handler)
{
    start_rival();
    atexit(contend_on_witness);
}

static ssize_t contend_and_discard(void *cookie, const char *bytes, size_t size)
{
    (void)cookie, (void)bytes;
    contend(&witness);
    return (ssize_t)size;
}

/* Streams are flushed after every library's destructor has run. */
SCENARIO(after_destructors)
{
    start_rival();
    take_and_release(&witness);
    FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = contend_and_discard});
    REQUIRE(stream != NULL);
    fputc('x', stream);
}

static void contend_in_handler(int number)
{
    (void)number;
    contend(&witness);
}

SCENARIO(in_signal_handler)
{
    start_rival();
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = contend_in_handler}, NULL);
    raise(SIGUSR1);
}

static pthread_mutex_t handler_mutex = PTHREAD_MUTEX_INITIALIZER;
static volatile sig_atomic_t signals_handled;

static void lock_in_handler(int number)
{
    (void)number;
    int saved_errno = errno;
    time_out_on(&handler_mutex);
    signals_handled++;
    errno = saved_errno;
}

SCENARIO(storm_of_signals)
{
    static pthread_mutex_t interrupted = PTHREAD_MUTEX_INITIALIZER;
    bear_witness();
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = lock_in_handler}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    while (signals_handled < 100)
        take_and_release(&interrupted);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
}

static sigjmp_buf escape;
static pthread_mutex_t never_released = PTHREAD_MUTEX_INITIALIZER;
static pthread_t blocked_thread;

static void jump_out(int number)
{
    siglongjmp(escape, number);
}

static void *interrupt_waiter(void *unused)
{
    AWAIT(has_waiter(&never_released));
    pthread_kill(blocked_thread, SIGUSR1);
    return unused;
}

SCENARIO(jump_out_of_a_wait)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = jump_out}, NULL);
    blocked_thread = pthread_self();
    QUIETLY(pthread_mutex_lock(&never_released));
    pthread_t interrupter = start_thread(interrupt_waiter, NULL);
    if (sigsetjmp(escape, 1) == 0)
        SHOW(pthread_mutex_lock(&never_released));
    join_thread(interrupter);
    SHOW(pthread_mutex_unlock(&never_released));
    bear_witness();
}

/* The caller holds a lock of the loader's, so the rival hangs if the shim needs that lock. */
void contend_inside_loader(void)
{
    send_rival(use_every_primitive);
    contend(&witness);
}

static int visit_first_module(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)module, (void)size, (void)unused;
    contend_inside_loader();
    return 1;
}

SCENARIO(in_dl_iterate_phdr)
{
    start_rival();
    SHOW(dl_iterate_phdr(visit_first_module, NULL));
}

SCENARIO(during_dlopen_and_dlclose)
{
    start_rival();
    void *library = dlopen(library_path("constructor"), RTLD_NOW);
    REQUIRE(library != NULL);
    SHOW(dlclose(library));
}

SCENARIO(pending_dlerror)
{
    start_rival();
    void *library = dlopen(library_path("plugin"), RTLD_NOW);
    REQUIRE(library != NULL && dlerror() == NULL);
    REQUIRE(dlopen("/no/such/library.so", RTLD_NOW) == NULL);
    contend(&witness);
    use_every_primitive();
    say("%s", dlerror());
    SHOW(dlclose(library));
    SHOW(dlerror() == NULL);
}

/* That namespace has a glibc of its own and no shim, yet shares the witness. */
SCENARIO(dlmopen_namespace)
{
    start_rival();
    void *library = dlmopen(LM_ID_NEWLM, library_path("plugin"), RTLD_NOW);
    REQUIRE(library != NULL);
    int (*lock)(pthread_mutex_t *) = dlsym(library, "plugin_lock");
    int (*unlock)(pthread_mutex_t *) = dlsym(library, "plugin_unlock");
    void (*call)(void (*)(void)) = dlsym(library, "plugin_call");
    SHOW(lock(&witness));
    SHOW(pthread_mutex_unlock(&witness));
    SHOW(pthread_mutex_lock(&witness));
    SHOW(unlock(&witness));
    call(contend_on_witness);
    SHOW(dlclose(library));
}
