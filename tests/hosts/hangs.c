/* Ways to hang, by name. An alarm ends each after the seconds that are given. */
#include "tests/hosts/truth.h"

#include <dlfcn.h>
#include <link.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

pthread_mutex_t state_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t emptied = PTHREAD_COND_INITIALIZER;
static unsigned seconds;

static FRAME void *update_state(void *unused)
{
    sleep_ns(30 * MS);
    pthread_mutex_lock(&state_lock);
    pthread_mutex_unlock(&state_lock);
    return unused;
}

static FRAME void join_while_holding(void)
{
    pthread_mutex_lock(&state_lock);
    pthread_join(start_thread_at(update_state, NULL), NULL);
    pthread_mutex_unlock(&state_lock);
    KEEP_FRAME();
}

static FRAME void *leave_locked(void *stays)
{
    pthread_mutex_lock(&state_lock);
    while (stays)
        pause();
    return NULL;
}

static void outlive_holder(void)
{
    pthread_join(start_thread_at(leave_locked, NULL), NULL);
    update_state(NULL);
}

static void fork_from_holder(void)
{
    start_thread_at(leave_locked, &state_lock);
    while (pthread_mutex_trylock(&state_lock) == 0)
        pthread_mutex_unlock(&state_lock);
    alarm(0);
    if (fork() == 0) {
        alarm(seconds);
        update_state(NULL);
    }
    wait(NULL);
}

static FRAME void *await_emptied(void *unused)
{
    pthread_mutex_lock(&state_lock);
    pthread_cond_wait(&emptied, &state_lock);
    pthread_mutex_unlock(&state_lock);
    return unused;
}

static void lose_wake_up(void)
{
    start_thread_at(await_emptied, NULL);
    start_thread_at(await_emptied, NULL);
    pthread_join(start_thread_at(await_emptied, NULL), NULL);
}

static FRAME void on_signal(int number)
{
    pthread_mutex_lock(&state_lock); /* NOLINT(bugprone-signal-handler): this is the hang */
    _exit(number);
}

static FRAME void raise_while_holding(void)
{
    signal(SIGUSR1, on_signal);
    pthread_mutex_lock(&state_lock);
    raise(SIGUSR1);
    pthread_mutex_unlock(&state_lock);
    KEEP_FRAME();
}

static FRAME void allocate(int number)
{
    void *volatile block = malloc(4000 + (size_t)number); /* NOLINT(bugprone-signal-handler) */
    free(block);                                          /* NOLINT(bugprone-signal-handler) */
    KEEP_FRAME();
}

static FRAME void on_timer(int number)
{
    allocate(number);
    KEEP_FRAME();
}

static void signal_in_malloc(void)
{
    pthread_join(start_thread_at(update_state, NULL), NULL);
    signal(SIGVTALRM, on_timer);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    for (;;)
        allocate(0);
}

static FRAME int visit_module(struct dl_phdr_info *module, size_t size, void *takes_lock)
{
    return (takes_lock ? update_state(NULL) : NULL) || module || size;
}

static void *list_modules(void *takes_lock)
{
    dl_iterate_phdr(visit_module, takes_lock);
    return NULL;
}

static FRAME void cross_the_loader(void)
{
    pthread_mutex_lock(&state_lock);
    start_thread_at(list_modules, &state_lock);
    sleep_ns(100 * MS);
    list_modules(NULL);
    pthread_mutex_unlock(&state_lock);
    KEEP_FRAME();
}

static sem_t told_to_stop;

static void on_alarm(int number)
{
    (void)number;
    sem_post(&told_to_stop);
}

/* No hang: it rests until a signal asks it to end. */
static void rest(void)
{
    sem_init(&told_to_stop, 0, 0);
    signal(SIGALRM, on_alarm);
    start_thread_at(await_emptied, NULL);
    while (sem_wait(&told_to_stop) != 0)
        ;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {{"join", join_while_holding},    {"ended", outlive_holder},
                {"forked", fork_from_holder},    {"wake-up", lose_wake_up},
                {"signal", raise_while_holding}, {"malloc", signal_in_malloc},
                {"loader", cross_the_loader},    {"rest", rest}};
    for (size_t i = 0; argc == 3 && i < sizeof ways / sizeof *ways; i++)
        if (strcmp(argv[1], ways[i].name) == 0) {
            alarm(seconds = (unsigned)strtoul(argv[2], NULL, 10));
            ways[i].run();
            return 0;
        }
    return 2;
}
