/*
 * Workloads that measure, for each lock and each function that takes it, all that lockprof
 * estimates. Blame is worked out as the manual defines it, from every waiter.
 */
#include "truth.h"

#include <math.h>

#define LOCKS 3
#define TAKERS 3
#define THREADS 6

struct figures {
    int64_t contentions, wait_ns, blame_ns, hold_ns, acquisitions;
};

/* All but `waiting_since_ns` is written under the lock. */
struct ledger {
    _Alignas(64) int64_t waiting_since_ns[THREADS];
    int64_t charged_ns;
    int64_t turns;
    struct figures takers[TAKERS];
};

struct worker {
    size_t number;
    unsigned seed;
};

static pthread_mutex_t locks[LOCKS];
static struct ledger ledgers[LOCKS];

/* Half of each reading at a hold's two ends lies under the lock, and outside what they measure. */
static int64_t clock_cost_ns = MS;

static void measure_clock(void)
{
    for (int i = 0; i < 1000; i++) {
        int64_t first_ns = now_ns(), cost_ns = now_ns() - first_ns;
        clock_cost_ns = cost_ns < clock_cost_ns ? cost_ns : clock_cost_ns;
    }
}

static int64_t take_accrued_ns(struct ledger *ledger, int64_t at_ns)
{
    int64_t sum_ns = 0;
    for (int i = 0; i < THREADS; i++) {
        int64_t since_ns = __atomic_load_n(&ledger->waiting_since_ns[i], __ATOMIC_RELAXED);
        if (since_ns && since_ns < at_ns)
            sum_ns += at_ns - (since_ns > ledger->charged_ns ? since_ns : ledger->charged_ns);
    }
    ledger->charged_ns = at_ns;
    return sum_ns;
}

static int word_of(const pthread_mutex_t *lock)
{
    return __atomic_load_n(&lock->__data.__lock, __ATOMIC_RELAXED);
}

static inline __attribute__((always_inline)) void
visit(const struct worker *worker, int lock, int taker, void (*work)(int64_t), int64_t work_ns)
{
    struct ledger *ledger = &ledgers[lock];
    struct figures *figures = &ledger->takers[taker];
    int64_t *since_ns = &ledger->waiting_since_ns[worker->number];
    __atomic_store_n(since_ns, now_ns(), __ATOMIC_SEQ_CST);
    int64_t turn = __atomic_load_n(&ledger->turns, __ATOMIC_RELAXED);
    bool was_busy = word_of(&locks[lock]);
    /* Being preempted from here to the call passes for waiting, so all that can miss comes first.
     */
    int64_t asked_ns = now_ns();
    pthread_mutex_lock(&locks[lock]);
    int64_t taken_ns = now_ns();
    __atomic_store_n(since_ns, 0, __ATOMIC_RELAXED);
    if (was_busy || turn != ledger->turns) {
        figures->contentions++;
        figures->wait_ns += taken_ns - asked_ns;
        ledger->charged_ns = taken_ns;
    }
    __atomic_store_n(&ledger->turns, ledger->turns + 1, __ATOMIC_RELAXED);
    figures->acquisitions++;
    work(work_ns);
    /* Fetching the lock is part of the hold, and a waiter that comes at its very end counts too. */
    word_of(&locks[lock]);
    int64_t done_ns = now_ns();
    if (word_of(&locks[lock]) > 1) {
        figures->blame_ns += take_accrued_ns(ledger, done_ns);
        done_ns = now_ns();
    }
    figures->hold_ns += done_ns - taken_ns + clock_cost_ns;
    pthread_mutex_unlock(&locks[lock]);
    KEEP_FRAME();
}

#define TAKER(name, taker)                                                               \
    static FRAME void name(const struct worker *worker, int lock, void (*work)(int64_t), \
                           int64_t ns)                                                   \
    {                                                                                    \
        visit(worker, lock, taker, work, ns);                                            \
    }
TAKER(take_often, 0)
TAKER(take_sometimes, 1)
TAKER(take_rarely, 2)

static double draw(struct worker *worker)
{
    return (rand_r(&worker->seed) + 1.0) / (RAND_MAX + 1.0);
}

static int64_t around_ns(struct worker *worker, int64_t mean_ns)
{
    return (int64_t)(-log(draw(worker)) * (double)mean_ns);
}

/* Each lock is picked half as often as the one before. */
static int pick_lock(struct worker *worker)
{
    double where = draw(worker) * 7;
    return where < 4 ? 0 : where < 6 ? 1 : 2;
}

static void *sleep_in_locks(void *number)
{
    struct worker worker = {(size_t)number, (unsigned)now_ns()};
    for (; keeps_going(); sleep_ns(around_ns(&worker, 50 * US))) {
        double which = draw(&worker);
        if (which < 0.7)
            take_often(&worker, pick_lock(&worker), sleep_ns, around_ns(&worker, 50 * US));
        else if (which < 0.98)
            take_sometimes(&worker, pick_lock(&worker), sleep_ns, around_ns(&worker, 200 * US));
        else
            take_rarely(&worker, pick_lock(&worker), sleep_ns, around_ns(&worker, 2 * MS));
    }
    return NULL;
}

/* One hold in 20,000 is some thousand times as long as the rest. */
static void *compute_in_locks(void *number)
{
    struct worker worker = {(size_t)number, (unsigned)now_ns()};
    for (; keeps_going(); spin_ns(around_ns(&worker, US))) {
        double which = draw(&worker);
        if (which < 0.85)
            take_often(&worker, pick_lock(&worker), spin_ns, around_ns(&worker, US / 2));
        else if (which < 1 - 5e-5)
            take_sometimes(&worker, pick_lock(&worker), spin_ns, around_ns(&worker, 3 * US));
        else
            take_rarely(&worker, pick_lock(&worker), sleep_ns, 5 * MS + around_ns(&worker, 3 * MS));
    }
    return NULL;
}

/* Thread 0 takes one lock as often as the others do, and now and then keeps it. */
static void *stall_now_and_then(void *number)
{
    struct worker worker = {(size_t)number, 1};
    for (int64_t due_ns = now_ns() + 100 * MS; keeps_going(); spin_ns(US)) {
        take_often(&worker, 0, spin_ns, 0);
        if (!number && now_ns() > due_ns) {
            take_rarely(&worker, 0, sleep_ns, 150 * MS);
            due_ns = now_ns() + 50 * MS;
        }
    }
    return NULL;
}

static void print_ledgers(void)
{
    static const char *const takers[TAKERS] = {"take_often", "take_sometimes", "take_rarely"};
    for (int i = 0; i < LOCKS * TAKERS; i++) {
        const struct figures *figures = &ledgers[i / TAKERS].takers[i % TAKERS];
        printf("{\"name\": \"locks[%d]\", \"taker\": \"%s\", \"contentions\": %lld, \"wait_ns\": "
               "%lld, \"blame_ns\": %lld, \"hold_ns\": %lld, \"acquisitions\": %lld}\n",
               i / TAKERS, takers[i % TAKERS], (long long)figures->contentions,
               (long long)figures->wait_ns, (long long)figures->blame_ns,
               (long long)figures->hold_ns, (long long)figures->acquisitions);
    }
}

static void run_sleeping(int64_t ns)
{
    run_threads(sleep_in_locks, THREADS, ns);
    print_ledgers();
}

static void run_computing(int64_t ns)
{
    run_threads(compute_in_locks, 4, ns);
    print_ledgers();
}

static void run_stalling(int64_t ns)
{
    run_threads(stall_now_and_then, 3, ns);
    print_ledgers();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"sleeping", run_sleeping},
                                                {"computing", run_computing},
                                                {"stalling", run_stalling},
                                                {NULL, NULL}};
    measure_clock();
    return run_scenario(scenarios, argc, argv);
}
