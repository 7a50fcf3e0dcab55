/* Waits that the kernel shows in unusual ways: odd_waits SCENARIO [VARIANT]. It never ends. */
#include "tests/hosts/truth.h"

#include <linux/futex.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_mutex_t first_lock, second_lock;
static pthread_cond_t turn = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t both_hold;
static pthread_mutexattr_t kind;
static struct timespec deadline;
static int word_lock;
static const char *variant = "";

static bool has(const char *word)
{
    return strstr(variant, word);
}

static void name_thread(const char *name)
{
    prctl(PR_SET_NAME, name);
}

/* Nothing on the stack names a function that was entered by a tail call. */
FRAME static int take_by_tail_call(pthread_mutex_t *mutex)
{
    return has("timed") ? pthread_mutex_timedlock(mutex, &deadline) : pthread_mutex_lock(mutex);
}

static void take(pthread_mutex_t *mutex)
{
    if (has("tail"))
        take_by_tail_call(mutex);
    else if (has("timed"))
        pthread_mutex_timedlock(mutex, &deadline);
    else
        pthread_mutex_lock(mutex);
    KEEP_FRAME();
}

static void *take_in_reverse(void *unused)
{
    name_thread("backward");
    pthread_mutex_lock(&second_lock);
    pthread_barrier_wait(&both_hold);
    take(&first_lock);
    return unused;
}

static void cycle(void)
{
    start_thread_at(take_in_reverse, NULL);
    pthread_mutex_lock(&first_lock);
    pthread_barrier_wait(&both_hold);
    take(&second_lock);
}

static void *signal_when_blocked(void *unused)
{
    pthread_barrier_wait(&both_hold);
    while (!(lock_head(&first_lock, sizeof(int)) & 0x80)) /* FUTEX_WAITERS, in the last byte */
        sleep_ns(MS);
    pthread_cond_signal(&turn);
    return unused;
}

/* The cycle closes as a condition wait takes its mutex back. */
static void retake(void)
{
    pthread_mutex_lock(&first_lock);
    pthread_mutex_lock(&second_lock);
    start_thread_at(take_in_reverse, NULL);
    start_thread_at(signal_when_blocked, NULL);
    for (;;)
        pthread_cond_wait(&turn, &second_lock);
}

FRAME static void lock_first(void)
{
    pthread_mutex_lock(&first_lock);
    KEEP_FRAME();
}

static void relock(void)
{
    lock_first();
    lock_first();
}

static void *end_holding(void *unused)
{
    lock_first();
    return unused;
}

static void orphan(void)
{
    pthread_join(start_thread_at(end_holding, NULL), NULL);
    name_thread("alone");
    lock_first();
}

struct account {
    char name[64];
    pthread_mutex_t lock;
};

static void *transfer(void *pair)
{
    struct account *const *accounts = pair;
    pthread_mutex_lock(&accounts[0]->lock);
    pthread_barrier_wait(&both_hold);
    struct account *volatile payee = accounts[1]; /* as a caller keeps what it needs afterwards */
    pthread_mutex_lock(&payee->lock);
    return payee;
}

static void heap_cycle(void)
{
    static struct account *accounts[3];
    for (size_t i = 0; i < 2; i++) {
        accounts[i] = calloc(1, 4096);
        pthread_mutex_init(&accounts[i]->lock, &kind);
    }
    accounts[2] = accounts[0];
    start_thread_at(transfer, accounts + 1);
    transfer(accounts);
}

static void *wait_with_deadline(void *unused)
{
    name_thread("waiter");
    take(&first_lock);
    return unused;
}

/* Nine descriptors look like FUTEX_WAIT_BITSET. */
static void *poll_with_deadline(void *unused)
{
    struct pollfd nothing[9];
    for (size_t i = 0; i < 9; i++)
        nothing[i] = (struct pollfd){.fd = -1};
    name_thread("poller");
    poll(nothing, 9, 1000 * 1000);
    return unused;
}

static void *sleep_long(void *unused)
{
    name_thread("sleeper");
    sleep_ns(MS * 1000 * 1000);
    return unused;
}

/* Each thread's call goes on as restart_syscall after a stop. */
static void deadlines(void)
{
    pthread_mutex_lock(&first_lock);
    start_thread_at(wait_with_deadline, NULL);
    start_thread_at(poll_with_deadline, NULL);
    start_thread_at(sleep_long, NULL);
}

static void *do_job(void *unused)
{
    sleep_ns(20 * MS);
    return unused;
}

FRAME static int join_by_tail_call(pthread_t thread)
{
    return pthread_join(thread, NULL);
}

static void joins(void)
{
    while (join_by_tail_call(start_thread_at(do_job, NULL)) == 0)
        ;
}

static void *take_turns(void *unused)
{
    const long futex_waitv = 449, futex_wait = 455, private_32_bits = 2 | FUTEX_PRIVATE_FLAG;
    const uint64_t list[] = {2, (uintptr_t)&word_lock, private_32_bits};
    for (;; sleep_ns(200 * US)) {
        while (__atomic_exchange_n(&word_lock, 2, __ATOMIC_ACQUIRE))
            if (has("list"))
                syscall(futex_waitv, list, 1L, 0L, 0L, 0L);
            else
                syscall(futex_wait, &word_lock, 2L, (long)UINT32_MAX, private_32_bits, 0L, 0L);
        sleep_ns(2 * MS);
        __atomic_store_n(&word_lock, 0, __ATOMIC_RELEASE);
        syscall(SYS_futex, &word_lock, FUTEX_WAKE_PRIVATE, 1, 0, 0, 0);
    }
    return unused;
}

static void futex2(void)
{
    for (int i = 0; i < 4; i++)
        start_thread_at(take_turns, NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"cycle", cycle},         {"retake", retake},        {"relock", relock},
                     {"deadlines", deadlines}, {"joins", joins},          {"futex2", futex2},
                     {"orphan", orphan},       {"heap_cycle", heap_cycle}};
    variant = argc > 2 ? argv[2] : "";
    deadline.tv_sec = time(NULL) + 1000;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setprotocol(&kind, has("inherit") ? PTHREAD_PRIO_INHERIT : PTHREAD_PRIO_NONE);
    pthread_mutexattr_setrobust(&kind, has("robust"));
    pthread_mutexattr_setpshared(&kind, has("shared"));
    pthread_mutex_init(&first_lock, &kind);
    pthread_mutex_init(&second_lock, &kind);
    pthread_barrier_init(&both_hold, NULL, 2);
    name_thread("forward");
    for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(argv[1], scenarios[i].name) == 0)
            scenarios[i].run();
    for (;;)
        pause();
}
