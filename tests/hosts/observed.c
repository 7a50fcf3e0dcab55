/*
 * Workloads for the observer. Each runs until its input ends, and answers every line of input with
 * the time, and with how long its threads have slept on its locks so far.
 */
#include "tests/hosts/truth.h"

#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#define LINKS 4

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t chain_locks[LINKS];
static pthread_mutex_t *heap_lock;
static pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static int64_t slept_ns, operations;
static int slow_pipe[2];
static FILE *shared_stream;
static _Thread_local int schedstat_fd;

/* The time, less what this thread has spent on a CPU or queued for one. */
static int64_t asleep_clock_ns(void)
{
    char text[80] = "";
    struct timespec cpu;
    schedstat_fd = schedstat_fd ?: open("/proc/thread-self/schedstat", O_RDONLY);
    if (pread(schedstat_fd, text, sizeof text - 1, 0) <= 0)
        abort();
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
    return now_ns() - cpu.tv_sec * 1000 * MS - cpu.tv_nsec - strtoll(strchr(text, ' '), NULL, 10);
}

#define HOLDING(take, work, release)                                                    \
    do {                                                                                \
        int64_t before_ns = asleep_clock_ns();                                          \
        take;                                                                           \
        __atomic_fetch_add(&slept_ns, asleep_clock_ns() - before_ns, __ATOMIC_RELAXED); \
        work;                                                                           \
        release;                                                                        \
        KEEP_FRAME();                                                                   \
    } while (0)
#define WITH(mutex, work) HOLDING(pthread_mutex_lock(mutex), work, pthread_mutex_unlock(mutex))

static void read_slowly(void)
{
    char byte;
    if (read(slow_pipe[0], &byte, 1) != 1)
        abort();
}

static void feed_pipe(void)
{
    sleep_ns(3 * MS);
    if (write(slow_pipe[1], "", 1) != 1)
        abort();
}

static int sleep_in_loader(struct dl_phdr_info *module, size_t size, void *context)
{
    sleep_ns(2 * MS);
    return module || size || context;
}

static void become_lowly(void)
{
    setpriority(PRIO_PROCESS, (id_t)gettid(), getpriority(PRIO_PROCESS, (id_t)getpid()) + 10);
}

FRAME static void hold_a_file(void)
{
    int fd = open("/proc/self/comm", O_RDONLY);
    flock(fd, LOCK_EX);
    sleep_ns(2 * MS);
    close(fd);
}

FRAME static void hold_a_flag(void)
{
    static pthread_cond_t flag_lowered = PTHREAD_COND_INITIALIZER;
    static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
    static bool is_raised;
    pthread_mutex_lock(&guard);
    while (is_raised) // NOLINT(bugprone-infinite-loop): another thread lowers it
        pthread_cond_wait(&flag_lowered, &guard);
    is_raised = true;
    pthread_mutex_unlock(&guard);
    sleep_ns(2 * MS);
    pthread_mutex_lock(&guard);
    is_raised = false;
    pthread_mutex_unlock(&guard);
    pthread_cond_signal(&flag_lowered);
}

// clang-format off
FRAME static void serve(void) { WITH(&ledger_lock, ); }
FRAME static void hold_asleep(void) { WITH(&ledger_lock, sleep_ns(2 * MS)); }
FRAME static void hold_computing(void) { WITH(&ledger_lock, spin_ns(2 * MS)); }
FRAME static void hold_briefly(void) { WITH(&ledger_lock, spin_ns(50 * US)); }
FRAME static void hold_reading(void) { WITH(&ledger_lock, read_slowly()); }
FRAME static void hold_lowly(void) { become_lowly(); WITH(&ledger_lock, spin_ns(2 * MS)); }
FRAME static void link_1(void) { WITH(&chain_locks[0], WITH(&chain_locks[1], )); }
FRAME static void link_2(void) { WITH(&chain_locks[1], WITH(&chain_locks[2], )); }
FRAME static void link_3(void) { WITH(&chain_locks[2], WITH(&chain_locks[3], )); }
FRAME static void chain_root(void) { WITH(&chain_locks[3], sleep_ns(40 * MS)); }
FRAME static void chain_victim(void) { WITH(&chain_locks[0], ); }
FRAME static void heap_get(void) { WITH(heap_lock, sleep_ns(MS)); }
FRAME static void heap_put(void) { WITH(heap_lock, sleep_ns(2 * MS)); }
FRAME static void write_index(void)
{ HOLDING(pthread_rwlock_wrlock(&index_lock), sleep_ns(2 * MS), pthread_rwlock_unlock(&index_lock)); }
FRAME static void read_index(void)
{ HOLDING(pthread_rwlock_rdlock(&index_lock), , pthread_rwlock_unlock(&index_lock)); }
FRAME static void take_in_order(void)
{ WITH(&ledger_lock, sleep_ns(200 * MS); WITH(&chain_locks[0], )); }
FRAME static void take_in_reverse(void)
{ WITH(&chain_locks[0], sleep_ns(200 * MS); WITH(&ledger_lock, )); }
FRAME static void read_then_lock(void)
{ HOLDING(pthread_rwlock_rdlock(&index_lock), sleep_ns(200 * MS); WITH(&ledger_lock, ), pthread_rwlock_unlock(&index_lock)); }
FRAME static void lock_then_write(void) { WITH(&ledger_lock, sleep_ns(200 * MS); write_index()); }
FRAME static void await_work(void) { WITH(&chain_locks[1], pthread_cond_wait(&never, &chain_locks[1])); }
FRAME static void hold_awaiting(void) { WITH(&ledger_lock, await_work()); }
FRAME static void allocate(void) { void *volatile block = malloc(4000); free(block); KEEP_FRAME(); }
FRAME static void print_slowly(void) { flockfile(shared_stream); sleep_ns(2 * MS); funlockfile(shared_stream); }
FRAME static void print(void) { fprintf(shared_stream, "%d\n", LINKS); KEEP_FRAME(); }
FRAME static void tell_time(void) { localtime_r(&(time_t){0}, &(struct tm){0}); }
FRAME static void list_modules(void) { dl_iterate_phdr(sleep_in_loader, NULL); KEEP_FRAME(); }
static void compute(void) { spin_ns(MS); }
static void doze(void) { sleep_ns(5 * MS); }
static void rest(void) { pause(); }
static void *serve_once(void *unused) { hold_asleep(); return unused; }
static void spawn(void) { pthread_join(start_thread_at(serve_once, NULL), NULL); }
// clang-format on

struct crew {
    const char *scenario, *name;
    void (*step)(void);
    int threads;
    int64_t pause_ns;
};

static const struct crew crews[] = {
    {"sleeper", "holder", hold_asleep, 1, 2 * MS},
    {"sleeper", "server", serve, 1, 100 * US},
    {"computer", "holder", hold_computing, 1, 1 * MS},
    {"computer", "server", serve, 2, 100 * US},
    {"brief", "holder", hold_briefly, 3, 50 * US},
    {"reader", "holder", hold_reading, 1, 100 * US},
    {"reader", "feeder", feed_pipe, 1, 0},
    {"reader", "server", serve, 2, 100 * US},
    {"preempted", "holder", hold_lowly, 1, 100 * US},
    {"preempted", "hog", compute, 2, 0},
    {"preempted", "server", serve, 2, 100 * US},
    {"chain", "root", chain_root, 1, 2 * MS},
    {"chain", "first", link_1, 1, 700 * US},
    {"chain", "second", link_2, 1, 400 * US},
    {"chain", "third", link_3, 1, 100 * US},
    {"chain", "victim", chain_victim, 4, MS},
    {"heap", "getter", heap_get, 2, 100 * US},
    {"heap", "putter", heap_put, 2, 100 * US},
    {"rwlock", "writer", write_index, 2, MS},
    {"rwlock", "reader", read_index, 2, 100 * US},
    {"deadlock", "forward", take_in_order, 1, 0},
    {"deadlock", "backward", take_in_reverse, 1, 0},
    {"read-deadlock", "reader", read_then_lock, 1, 0},
    {"read-deadlock", "writer", lock_then_write, 1, 0},
    {"stall", "holder", hold_awaiting, 1, 0},
    {"stall", "server", serve, 1, MS},
    {"malloc", "worker", allocate, 4, 0},
    {"stdio", "holder", print_slowly, 1, 500 * US},
    {"stdio", "worker", print, 2, 100 * US},
    {"localtime", "worker", tell_time, 4, 0},
    {"loader", "worker", list_modules, 3, 100 * US},
    {"states", "computing", compute, 1, 0},
    {"states", "dozing", doze, 2, 0},
    {"states", "reading", read_slowly, 1, 0},
    {"states", "resting", rest, 1, 0},
    {"states", "pool", await_work, 3, 0},
    {"file", "holder", hold_a_file, 4, 100 * US},
    {"flag", "holder", hold_a_flag, 4, 100 * US},
    {"churn", "spawner", spawn, 3, 0},
    {"idle", "pool", await_work, 1, 0},
};

static void *work(void *argument)
{
    const struct crew *crew = argument;
    for (;; __atomic_fetch_add(&operations, 1, __ATOMIC_RELAXED)) {
        crew->step();
        if (crew->pause_ns)
            sleep_ns(crew->pause_ns);
    }
    return NULL;
}

static void start_crews(const char *scenario, long times)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    for (const struct crew *crew = crews; crew < crews + sizeof crews / sizeof *crews; crew++) {
        for (long i = 0; strcmp(crew->scenario, scenario) == 0 && i < times * crew->threads; i++) {
            pthread_t thread;
            char name[40];
            snprintf(name, sizeof name, "%s-%ld", crew->name, i);
            if (pthread_create(&thread, &small, work, (void *)crew) != 0)
                abort();
            pthread_setname_np(thread, name);
        }
    }
}

/*
 * observed SCENARIO [IDLE_THREADS]. The input "exec" starts the program anew, "shed" does so
 * without the shim, and "leave" ends the main thread alone.
 */
int main(int argc, char **argv)
{
    heap_lock = calloc(1, sizeof(pthread_mutex_t));
    shared_stream = fopen("/dev/null", "w");
    if (argc < 2 || pipe(slow_pipe) != 0)
        return 2;
    start_crews("idle", argc > 2 ? strtol(argv[2], NULL, 10) : 0);
    start_crews(argv[1], 1);
    for (char line[16]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        if (strcmp(line, "leave\n") == 0)
            pthread_exit(NULL);
        if (strcmp(line, "shed\n") == 0)
            unsetenv("LD_PRELOAD");
        if (strcmp(line, "exec\n") == 0 || strcmp(line, "shed\n") == 0)
            execv(argv[0], argv);
        printf("%lld %lld %lld\n", (long long)now_ns(),
               (long long)__atomic_load_n(&slept_ns, __ATOMIC_RELAXED),
               (long long)__atomic_load_n(&operations, __ATOMIC_RELAXED));
    }
    _exit(0);
}
