/*
 * A lightly loaded service, of which a small machine can run a hundred. Four threads serve 50 kinds
 * of request, each through a chain of 16 to 24 calls of its own, under one of 20 locks.
 */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    THREADS = 4,
    LOCKS = 20,
    REQUEST_KINDS = 50,
    STEPS = 256,
    SHARED_DEPTH = 6,
    LEAST_DEPTH = 16,
    MEAN_PAUSE_US = 40000,
    MOST_HOLD_US = 16000,
};

struct request {
    unsigned route; /* a generator's state: it picks each next call */
    unsigned level;
    unsigned depth;
    pthread_mutex_t *lock;
    useconds_t hold_us;
};

typedef void step(struct request *request);

static pthread_mutex_t table_locks[LOCKS];
static step *const steps[STEPS];

static inline __attribute__((always_inline)) void advance(struct request *request)
{
    unsigned level = request->level++;
    if (level < request->depth) {
        steps[level < SHARED_DEPTH ? level : (unsigned)rand_r(&request->route) % STEPS](request);
    } else {
        pthread_mutex_lock(request->lock);
        usleep(request->hold_us);
        pthread_mutex_unlock(request->lock);
    }
}

// clang-format off
#define ACTIONS(X, part) X(part, parse_request) X(part, check_access) X(part, find_entry)          \
    X(part, load_page) X(part, merge_changes) X(part, update_index) X(part, write_journal)         \
    X(part, release_entry) X(part, dispatch) X(part, begin_transaction) X(part, evaluate_filter)   \
    X(part, build_reply) X(part, refresh) X(part, reserve_space) X(part, commit) X(part, notify)
#define EACH_STEP(X) ACTIONS(X, http_server) ACTIONS(X, session_store) ACTIONS(X, query_planner)   \
    ACTIONS(X, buffer_pool) ACTIONS(X, catalogue) ACTIONS(X, shopping_cart) ACTIONS(X, inventory)  \
    ACTIONS(X, payment_gateway) ACTIONS(X, audit_log) ACTIONS(X, rate_limiter) ACTIONS(X, search)  \
    ACTIONS(X, replication) ACTIONS(X, scheduler) ACTIONS(X, accounts) ACTIONS(X, price_list)      \
    ACTIONS(X, delivery)
// clang-format on

/* The statement after the call keeps the frame, and keeps the functions from being merged. */
#define DEFINE_STEP(part, action)                        \
    static void part##_##action(struct request *request) \
    {                                                    \
        advance(request);                                \
        request->level = __COUNTER__;                    \
    }
#define NAME_STEP(part, action) part##_##action,

EACH_STEP(DEFINE_STEP)
static step *const steps[STEPS] = {EACH_STEP(NAME_STEP)};

static void *serve(void *number)
{
    for (unsigned seed = (unsigned)getpid() * THREADS + (unsigned)(size_t)number;;) {
        usleep((useconds_t)rand_r(&seed) % (2 * MEAN_PAUSE_US));
        unsigned kind = (unsigned)rand_r(&seed) % REQUEST_KINDS;
        /* The first three locks serve most kinds, and holds spread over several doublings. */
        struct request request = {.route = kind,
                                  .depth = LEAST_DEPTH + kind % 9,
                                  .lock = &table_locks[kind < LOCKS ? kind : kind % 3],
                                  .hold_us = (useconds_t)rand_r(&seed) % MOST_HOLD_US};
        advance(&request);
    }
    return NULL;
}

int main(void)
{
    for (size_t i = 1; i < THREADS; i++)
        if (pthread_create(&(pthread_t){0}, NULL, serve, (void *)i))
            return 1;
    serve(NULL);
}
