/*
 * truth_system_locks KIND SECONDS: two processes take turns at a lock that the kernel keeps, and
 * one prints how long it waited. KIND "hazards" prints what odd calls give, to compare with a plain
 * run.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sem.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))
#define KEEP_FRAME() __asm__ volatile("")

static const char *kind;
static int file, set;
static bool *is_taken;

static double now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static bool is(const char *name)
{
    return strcmp(kind, name) == 0;
}

static FRAME void yielding_lock(void)
{
    while (__atomic_exchange_n(is_taken, true, __ATOMIC_ACQUIRE))
        sched_yield();
}

static FRAME void sleeping_lock(void)
{
    while (__atomic_exchange_n(is_taken, true, __ATOMIC_ACQUIRE))
        usleep(500);
}

static int change(bool takes)
{
    struct flock range = {.l_type = takes ? F_WRLCK : F_UNLCK, .l_start = 8, .l_len = 8};
    if (is("flock"))
        return flock(file, takes ? LOCK_EX : LOCK_UN);
    if (is("fcntl") || is("ofd"))
        return fcntl64(file, is("ofd") ? F_OFD_SETLKW : F_SETLKW, &range);
    if (is("lockf"))
        return lockf(file, takes ? F_LOCK : F_ULOCK, 0);
    if (is("sysv"))
        return semop(set, &(struct sembuf){0, takes ? -1 : 1, SEM_UNDO}, 1);
    if (is("retry")) {
        while (fcntl(file, F_SETLK, &range) != 0)
            usleep(1000);
    } else if (takes) {
        is("yield") ? yielding_lock() : sleeping_lock();
    } else {
        __atomic_store_n(is_taken, false, __ATOMIC_RELEASE);
    }
    return 0;
}

static FRAME void rewrite_table(void)
{
    change(true);
    usleep(70000);
    change(false);
    KEEP_FRAME();
}

static FRAME double read_row(void)
{
    double began_ns = now_ns();
    change(true);
    double wait_ns = now_ns() - began_ns;
    change(false);
    return wait_ns;
}

static void open_file(void)
{
    file = open("table.lock", O_RDWR | O_CREAT, 0600);
}

static void take_turns(double seconds)
{
    double end_ns = now_ns() + seconds * 1e9, wait_ns = 0;
    int waits = 0;
    pid_t holder = fork();
    open_file();
    for (; now_ns() < end_ns; usleep(holder ? 3000 : 15000)) {
        if (holder) {
            double one_ns = read_row();
            wait_ns += one_ns;
            waits += one_ns > 1e6;
        } else {
            rewrite_table();
        }
    }
    if (!holder)
        exit(0);
    waitpid(holder, NULL, 0);
    printf("{\"wait_ns\": %.0f, \"waits\": %d}\n", wait_ns, waits);
}

#define SHOW(call) (errno = EDOM, show(#call, call))

static void show(const char *call, int result)
{
    printf("%s: %s %d, errno %d\n", kind, call, result, errno);
}

static void on_alarm(int number)
{
    (void)number;
}

static void *take(void *unused)
{
    change(true);
    return unused;
}

static void try_odd_calls(void)
{
    void *unreadable = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    SHOW(fcntl(file, F_SETLKW, unreadable));
    SHOW(fcntl(file, F_SETLK, NULL));
    SHOW(fcntl(-1, F_SETLKW, &(struct flock){.l_type = F_WRLCK}));
    SHOW(fcntl(file, F_SETFL, O_APPEND));
    SHOW(fcntl64(file, F_GETFL) & O_APPEND);
    SHOW(fcntl(file, F_DUPFD, 200));
    SHOW(flock(file, 77));
    SHOW(flock(-1, LOCK_UN));
    SHOW(lockf(file, 77, 0));
    SHOW(semop(set, unreadable, 1));
    SHOW(semop(-1, &(struct sembuf){0, -1, SEM_UNDO}, 1));
}

/* Another process holds the lock until it is killed. */
static void try_beside_holder(void)
{
    pid_t holder = fork();
    if (!holder) {
        open_file();
        change(true);
        raise(SIGSTOP);
    }
    waitpid(holder, NULL, WUNTRACED);
    open_file();
    struct itimerval often = {{0, 20000}, {0, 20000}};
    setitimer(ITIMER_REAL, &often, NULL);
    SHOW(change(true));
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    if (is("sysv")) {
        SHOW(semtimedop(set, &(struct sembuf){0, -1, SEM_UNDO}, 1, &(struct timespec){0, 1000000}));
    } else if (is("flock")) {
        SHOW(flock(file, LOCK_EX | LOCK_NB));
        SHOW(nanosleep(NULL, NULL));
        SHOW(flock(file, LOCK_EX | LOCK_NB));
        SHOW(usleep(1000));
    } else {
        pthread_t thread;
        void *result;
        pthread_create(&thread, NULL, take, NULL);
        usleep(20000);
        pthread_cancel(thread);
        pthread_join(thread, &result);
        SHOW(result == PTHREAD_CANCELED);
    }
    kill(holder, SIGKILL);
    SHOW(change(true));
    waitpid(holder, NULL, 0);
    /* The lock is still this process's, until it closes the file. */
    if (is("lockf") && !fork())
        _exit(lockf(file, F_TEST, 0) != 0);
    int status = 0;
    wait(&status);
    SHOW(status);
    SHOW(is("sysv") ? change(false) : close(file));
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    kind = argv[1];
    set = semget(IPC_PRIVATE, 1, 0600);
    semctl(set, 0, SETVAL, 1);
    is_taken = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (is("hazards")) {
        static const char *const kinds[] = {"flock", "fcntl", "ofd", "lockf", "sysv"};
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
        open_file();
        try_odd_calls();
        for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
            kind = kinds[i];
            try_beside_holder();
        }
    } else {
        take_turns(strtod(argv[2], NULL));
    }
    return semctl(set, 0, IPC_RMID);
}
