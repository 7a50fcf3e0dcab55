/*
 * Scenarios in which a preloaded profiler could harm its host. Each prints the same on every run,
 * so that a run under the shim can be compared with a native one. Nothing declared here is a
 * cancellation point, and all but the functions that start threads are safe in a signal handler.
 */
#ifndef TESTS_HOSTS_HAZARDS_HAZARD_H
#define TESTS_HOSTS_HAZARDS_HAZARD_H

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>
#include <time.h>

#ifdef __cplusplus
extern "C" {
#endif

struct scenario {
    const char *name;
    void (*run)(void);
};

/* Defines the function `name`, and makes it what `hazards name` runs. */
#define SCENARIO(name)                                                                             \
    static void name(void);                                                                        \
    static const struct scenario scenario_##name = {#name, name};                                  \
    static const struct scenario *const entry_##name __attribute__((used, section("scenarios"))) = \
        &scenario_##name;                                                                          \
    static void name(void)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* No call under test sets errno to this. */
#define UNTOUCHED_ERRNO EDOM

/* Prints a call with its result and the errno that it left. */
#define SHOW(call) (errno = UNTOUCHED_ERRNO, show_result(#call, (long)(call)))

/* Ends the process unless a call returns 0 and leaves errno alone. */
#define QUIETLY(call) \
    (errno = UNTOUCHED_ERRNO, (call) == 0 && errno == UNTOUCHED_ERRNO ? (void)0 : fail(#call))

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition))

#define AWAIT(condition) \
    while (!(condition)) \
    nap_us(100)

void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
void show_result(const char *call, long result);
void fail(const char *what) __attribute__((noreturn));

/* Sleeps by the futex call alone, which any program that locks must be allowed. */
void nap_us(long duration_us);
struct timespec after_ms(clockid_t clock, long delay_ms);

pthread_t start_thread(void *(*body)(void *), void *argument);
void *join_thread(pthread_t thread);
void in_thread(void (*body)(void));

/* Runs `body` in a child made by `make_child`, and prints how the child ended. */
void in_child(pid_t (*make_child)(void), void (*body)(void));
int status_of(pid_t child);
pid_t raw_fork(void);

/*
 * A thread's first lock calls are all sampled. In a warm run, the main thread and the rival lock
 * for a while first, so that the scenario's calls take the fast path, as a service's do.
 */
extern bool is_warm;
void warm_up_if_asked(void);

void *map_memory(size_t size, int sharing);
void init_mutex(pthread_mutex_t *mutex, int (*set)(pthread_mutexattr_t *, int), int value);
void take_and_release(pthread_mutex_t *mutex);
bool has_waiter(const pthread_mutex_t *mutex);

/* Counts as one contention, and needs neither time nor a second thread. */
void time_out_on(pthread_mutex_t *mutex);

/* This program, and a library that was built beside it. */
extern const char *program_path;
const char *library_path(const char *name);

/* The lock that the tests look for in the profile. */
extern pthread_mutex_t witness;

/* Starts the thread that `contend` needs. Call it where starting a thread is safe. */
void start_rival(void);
void stop_rival(void);

/* The caller waits 2 ms or more for the rival, then the rival as long for the caller. */
void contend(pthread_mutex_t *mutex);
void contend_on_witness(void);

/* Starts a rival, contends once on the witness, and stops the rival. */
void bear_witness(void);

/* Uses every other kind of lock once, without contention. */
void use_every_primitive(void);

/* With the library "meddler" behind the shim, this hears of each call of syscall(). */
extern void (*before_system_call)(long number);

/* Has the rival run `errand`, and waits until it has. */
void send_rival(void (*errand)(void));

#ifdef __cplusplus
}
#endif

#endif
