/*
 * Does as it is told: first by its arguments, then by the words on standard input if the last
 * argument is "listen". It prints "done" whenever it waits for an order from there.
 *
 *   contend N     N contentions on store_lock, of at least 2 ms each
 *   deadlock      two threads, "left" and "right", take two locks in opposite orders
 *   rename NAME   names the main thread behind the shim's back
 *   exec          runs itself anew, listening
 *   fork          goes on in a child, which prints its id, while the parent exits
 *   raise SIGNAL
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t store_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t left_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t right_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold;
static char **arguments;

/* glibc's lock word is 2 once a thread sleeps on it. */
static void await_waiter(pthread_mutex_t *mutex)
{
    while (__atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED) != 2)
        usleep(200);
}

static void *read_store(void *unused)
{
    pthread_mutex_lock(&store_lock);
    pthread_mutex_unlock(&store_lock);
    return unused;
}

__attribute__((noinline)) static void rewrite_store(void)
{
    pthread_t reader;
    pthread_mutex_lock(&store_lock);
    pthread_create(&reader, NULL, read_store, NULL);
    await_waiter(&store_lock);
    usleep(2000);
    pthread_mutex_unlock(&store_lock);
    pthread_join(reader, NULL);
}

static void *take_both(void *first)
{
    pthread_setname_np(pthread_self(), first == &left_lock ? "left" : "right");
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(first == &left_lock ? &right_lock : &left_lock);
    return NULL;
}

static void deadlock(void)
{
    pthread_t thread;
    pthread_barrier_init(&both_hold, NULL, 2);
    pthread_create(&thread, NULL, take_both, &left_lock);
    pthread_create(&thread, NULL, take_both, &right_lock);
    await_waiter(&left_lock);
    await_waiter(&right_lock);
}

static void move_to_child(void)
{
    if (fork() != 0)
        exit(0);
    printf("%d\n", getpid());
    fflush(stdout);
}

static const char *next_word(void)
{
    static char word[64];
    if (*arguments && strcmp(*arguments, "listen") != 0)
        return *arguments++;
    if (!*arguments || scanf("%63s", word) != 1)
        exit(0);
    return word;
}

static void obey(const char *order, const char *program)
{
    if (strcmp(order, "contend") == 0) {
        for (long left = strtol(next_word(), NULL, 10); left > 0; left--)
            rewrite_store();
    } else if (strcmp(order, "deadlock") == 0) {
        deadlock();
    } else if (strcmp(order, "rename") == 0) {
        FILE *name = fopen("/proc/thread-self/comm", "w");
        if (!name || fputs(next_word(), name) < 0 || fclose(name) != 0)
            abort();
    } else if (strcmp(order, "exec") == 0) {
        execl(program, program, "listen", NULL);
    } else if (strcmp(order, "fork") == 0) {
        move_to_child();
    } else if (strcmp(order, "raise") == 0) {
        raise((int)strtol(next_word(), NULL, 10));
    } else {
        abort();
    }
}

int main(int argc, char **argv)
{
    (void)argc;
    for (arguments = argv + 1;;) {
        if (*arguments && strcmp(*arguments, "listen") == 0) {
            puts("done");
            fflush(stdout);
        }
        obey(next_word(), argv[0]);
    }
}
