/* Workloads that are hard on a sampler, each in its own way. */
#include "truth.h"

#include <math.h>

#define RARE_LOCKS 32
#define RANKED_LOCKS 14

static pthread_mutex_t steady_lock, frantic_lock, stalling_lock;
static pthread_mutex_t rare_locks[RARE_LOCKS], ranked_locks[RANKED_LOCKS];
static struct tally steady, frantic, stalling, rare[RARE_LOCKS], ranked[RANKED_LOCKS];

static FRAME void update_steadily(struct tally *tally)
{
    WITH_MUTEX(tally, &steady_lock, spin_ns(20 * US));
}

static void *contend_steadily(void *number)
{
    struct tally tally = {0};
    update_steadily(&tally);
    char name[16];
    snprintf(name, sizeof name, "worker-%d", (int)(size_t)number);
    pthread_setname_np(pthread_self(), name);
    while (keeps_going()) {
        update_steadily(&tally);
        spin_ns(10 * US);
    }
    tally_merge(&steady, &tally);
    return NULL;
}

static void run_steady(int64_t ns)
{
    run_threads(contend_steadily, 4, ns);
    truth_print("steady_lock", &steady);
}

/* The holder sleeps, so the others queue however many cores there are. */
static void *queue_behind_sleeper(void *unused)
{
    struct tally tally = {0};
    for (; keeps_going(); sleep_ns(10 * US))
        WITH_MUTEX(&tally, &steady_lock, sleep_ns(100 * US));
    tally_merge(&steady, &tally);
    return unused;
}

static void run_queued(int64_t ns)
{
    run_threads(queue_behind_sleeper, 4, ns);
    truth_print("steady_lock", &steady);
}

static void hammer(struct tally *tally, int times)
{
    for (int i = 0; i < times; i++) {
        pthread_mutex_lock(&frantic_lock);
        pthread_mutex_unlock(&frantic_lock);
    }
    tally->acquisitions += times;
}

/* Thread 0 stalls a cold lock a few times. The others hammer another, and visit the cold one. */
static void *stall_rarely(void *number)
{
    struct tally cold = {0}, hot = {0};
    while (keeps_going()) {
        if (number) {
            hammer(&hot, 20000);
            WITH_MUTEX(&cold, &stalling_lock, (void)0);
        } else {
            sleep_ns(400 * MS);
            WITH_MUTEX(&cold, &stalling_lock, sleep_ns(60 * MS));
        }
    }
    tally_merge(&stalling, &cold);
    tally_merge(&frantic, &hot);
    return NULL;
}

static void run_rare_stalls(int64_t ns)
{
    run_threads(stall_rarely, 3, ns);
    truth_print("stalling_lock", &stalling);
    truth_print("frantic_lock", &frantic);
}

/* Tallies only the stalls. A preemption in an uncontended call would look like one. */
static void visit_frantic_lock(void)
{
    if (pthread_mutex_trylock(&frantic_lock) == 0) {
        pthread_mutex_unlock(&frantic_lock);
        return;
    }
    struct tally visit = {0};
    WITH_MUTEX(&visit, &frantic_lock, (void)0);
    if (visit.wait_ns > 150 * MS)
        tally_merge(&stalling, &visit);
}

/* The stalls are on the frantic lock itself, most of whose waits are too many to track. */
static void *stall_frantic_lock(void *number)
{
    struct tally tally = {0};
    while (keeps_going()) {
        if (number) {
            visit_frantic_lock();
        } else {
            sleep_ns(200 * MS);
            WITH_MUTEX(&tally, &frantic_lock, sleep_ns(200 * MS));
        }
    }
    return NULL;
}

static void run_frantic_stalls(int64_t ns)
{
    run_threads(stall_frantic_lock, 3, ns);
    truth_print("stalls", &stalling);
}

/* There are enough rare locks that some share the frantic one's slot, wherever they all lie. */
static void *mix_rare_and_frantic(void *number)
{
    for (size_t round = 0; keeps_going(); round++) {
        hammer(&frantic, 50000);
        size_t i = round % RARE_LOCKS;
        WITH_MUTEX(&rare[i], &rare_locks[i], spin_ns(200 * US));
    }
    return number;
}

static void *live_briefly(void *unused)
{
    hammer(&frantic, 100);
    return unused;
}

static void *start_brief_threads(void *unused)
{
    while (keeps_going())
        pthread_join(start_thread_at(live_briefly, NULL), NULL);
    return unused;
}

static void run_brief_threads(int64_t ns)
{
    run_threads(start_brief_threads, 1, ns);
    truth_print("frantic_lock", &frantic);
}

static void print_array(const char *array, const struct tally *tallies, int count)
{
    for (int i = 0; i < count; i++) {
        char name[64];
        snprintf(name, sizeof name, "%s[%d]", array, i);
        truth_print(name, &tallies[i]);
    }
}

static void run_rare_holds(int64_t ns)
{
    run_threads(mix_rare_and_frantic, 1, ns);
    truth_print("frantic_lock", &frantic);
    print_array("rare_locks", rare, RARE_LOCKS);
}

/* Each lock is picked less often than the one before, and held for heavy-tailed times. */
static void *visit_ranked_locks(void *number)
{
    unsigned seed = (unsigned)(size_t)number;
    struct tally tallies[RANKED_LOCKS] = {{0}}, hot = {0};
    while (keeps_going()) {
        double draw = (rand_r(&seed) + 1.0) / (RAND_MAX + 1.0);
        int i = (int)(-log(draw) * 8) % RANKED_LOCKS;
        int64_t hold_ns = (int64_t)(20 * US / sqrt((rand_r(&seed) % 1000 + 1) / 1000.0));
        WITH_MUTEX(&tallies[i], &ranked_locks[i], i % 2 ? spin_ns(hold_ns) : sleep_ns(hold_ns));
        hammer(&hot, 100);
    }
    for (int i = 0; i < RANKED_LOCKS; i++)
        tally_merge(&ranked[i], &tallies[i]);
    return NULL;
}

static void run_ranked(int64_t ns)
{
    run_threads(visit_ranked_locks, 12, ns);
    print_array("ranked_locks", ranked, RANKED_LOCKS);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"steady", run_steady},
        {"queued", run_queued},
        {"rare_stalls", run_rare_stalls},
        {"frantic_stalls", run_frantic_stalls},
        {"rare_holds", run_rare_holds},
        {"ranked", run_ranked},
        {"brief_threads", run_brief_threads},
        {NULL, NULL},
    };
    return run_scenario(scenarios, argc, argv);
}
