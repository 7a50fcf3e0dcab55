/* Locks whose name, or whose holder's, could depend on chance or on the optimiser. */
#include <lockprof/labels.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <pthread.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#define FRAME __attribute__((noinline))
#define KEEP_FRAME(tag) __asm__ volatile("/* " tag " */")

/* One contention, with no need of time or a second thread. */
static inline __attribute__((always_inline)) void time_out_on(pthread_mutex_t *mutex)
{
    const timespec long_ago = {0, 0};
    pthread_mutex_lock(mutex);
    pthread_mutex_timedlock(mutex, &long_ago);
    pthread_mutex_unlock(mutex);
}

#define TAKER(name)                               \
    FRAME void name()                             \
    {                                             \
        std::lock_guard<std::mutex> guard(mutex); \
        KEEP_FRAME(#name);                        \
    }

struct Store {
    std::mutex mutex;
    TAKER(clear_once)
    TAKER(erase)
    TAKER(get)
    TAKER(put)
};

struct Queue {
    std::mutex mutex;
    TAKER(pop)
    TAKER(push)
};

static FRAME void Audit(std::mutex &mutex)
{
    std::lock_guard<std::mutex> guard(mutex);
    KEEP_FRAME("audit");
}

/* `first` chooses which function takes each lock first. */
static void take_in_any_order(int first)
{
    void (Store::*const methods[])() = {&Store::erase, &Store::get, &Store::put};
    auto *stores = new Store[3];
    auto *queue = new Queue;
    if (first == 0)
        stores[0].clear_once();
    for (int i = first; i < first + 300; i++) {
        (stores[i / 3 % 2].*methods[i % 3])();
        i % 2 ? queue->pop() : queue->push();
        Audit(i % 2 ? queue->mutex : stores[i / 2 % 2].mutex);
    }
    delete queue;
    delete[] stores;
}

static FRAME void make_parser(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes)
{
    pthread_mutex_init(mutex, attributes);
    KEEP_FRAME("parser");
}

static FRAME void use_parser(pthread_mutex_t *mutex)
{
    time_out_on(mutex);
    KEEP_FRAME("use parser");
}

static FRAME void use_queue(pthread_mutex_t *mutex)
{
    time_out_on(mutex);
    KEEP_FRAME("use queue");
}

/* A library's wrapper, which every lock of the program is made through. */
static FRAME void app_mutex_init(pthread_mutex_t *mutex)
{
    if (pthread_mutex_init(mutex, nullptr) != 0)
        abort();
}

static FRAME void make_left(pthread_mutex_t *mutex)
{
    app_mutex_init(mutex);
    KEEP_FRAME("left");
}

static FRAME void make_right(pthread_mutex_t *mutex)
{
    app_mutex_init(mutex);
    KEEP_FRAME("right");
}

/* None of these locks is destroyed: each just gives way to the next. */
static void reuse_an_address(int rounds)
{
    auto *mutex = new pthread_mutex_t;
    pthread_mutexattr_t without_spare_byte;
    pthread_mutexattr_init(&without_spare_byte);
    pthread_mutexattr_setpshared(&without_spare_byte, PTHREAD_PROCESS_SHARED);
    for (int i = 0; i < rounds; i++) {
        make_parser(mutex, i % 5 ? nullptr : &without_spare_byte);
        if (i % 2)
            use_parser(mutex);
        *mutex = i % 3 ? pthread_mutex_t PTHREAD_MUTEX_INITIALIZER
                       : pthread_mutex_t PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
        use_queue(mutex);
        make_left(mutex);
        use_parser(mutex);
        make_right(mutex);
        use_parser(mutex);
    }
    delete mutex;
}

/* Three threads meet a new mutex at the same instant, and contend for it only now and then. */
static void take_at_once(int rounds)
{
    auto *store = new Store;
    std::atomic<int> arrived{0};
    auto take = [&](void (Store::*method)()) {
        // With two halves, all three take it before it is first contended, or all three after.
        for (int half = 1; half <= 2; half++) {
            for (arrived++; arrived < 3 * half;)
                std::this_thread::yield();
            for (int i = 0; i < rounds / 2; i++)
                (store->*method)();
        }
    };
    std::thread threads[] = {std::thread(take, &Store::erase), std::thread(take, &Store::get),
                             std::thread(take, &Store::put)};
    for (auto &thread : threads)
        thread.join();
    delete store;
}

static void use_after_fork(int generations)
{
    auto *mutexes = new pthread_mutex_t[3]();
    make_parser(&mutexes[0], nullptr);
    make_left(&mutexes[1]);
    lockprof_name_lock(&mutexes[2], "inherited name");
    use_queue(&mutexes[1]);
    for (int i = 0; i < generations; i++)
        if (fork() != 0)
            _exit(wait(nullptr) < 0);
    for (int i = 0; i < 3; i++)
        use_queue(&mutexes[i]);
    delete[] mutexes;
}

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
static volatile bool is_open = true;

FRAME void ends_in_its_unlock()
{
    pthread_mutex_lock(&ledger);
    usleep(1000);
    pthread_mutex_unlock(&ledger);
}

/* gcc splits the test from the rest. */
void flush_if_open(int rows)
{
    if (__builtin_expect(!is_open, 1))
        return;
    pthread_mutex_lock(&ledger);
    usleep(1000);
    for (int i = 0; i < rows; i++)
        for (const char *text : {"a", "b", "c"})
            if (write(STDOUT_FILENO, text, 1) < 0 || fsync(STDOUT_FILENO) < 0)
                abort();
    pthread_mutex_unlock(&ledger);
    KEEP_FRAME("flush");
}

static FRAME void begin_work()
{
    pthread_mutex_lock(&ledger);
    KEEP_FRAME("begin");
}

static void (*volatile by_pointer)() = ends_in_its_unlock;

static FRAME void work(int rows)
{
    for (int i = 0; i < 20; i++) {
        by_pointer();
        flush_if_open(rows);
        begin_work();
        usleep(100);
        pthread_mutex_unlock(&ledger);
        usleep(100);
        flush_if_open(rows * 2);
    }
}

static void hold_in_optimised_code(int rows)
{
    std::thread other(work, rows);
    work(rows);
    other.join();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(int);
    } modes[] = {{"any_order", take_in_any_order},
                 {"at_once", take_at_once},
                 {"reuse", reuse_an_address},
                 {"fork", use_after_fork},
                 {"optimised", hold_in_optimised_code}};
    std::thread([] {}).join();
    for (const auto &mode : modes) {
        if (argc == 3 && strcmp(argv[1], mode.name) == 0) {
            mode.run((int)strtol(argv[2], nullptr, 10));
            return 0;
        }
    }
    return 2;
}
