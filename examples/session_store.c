/*
 * A web service's session store, with a locking problem for docs/tutorial.md to find.
 *
 * Workers serve requests, each of which looks one session up. A janitor walks the store for expired
 * sessions. With one shard, every request stalls for the whole of each walk.
 *
 *     session_store [SECONDS [SHARDS]]
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    SESSIONS = 1 << 18,
    MAX_SHARDS = 4096,
    WORKERS = 6,
    NETWORK_DELAY_US = 200,
    JANITOR_PAUSE_US = 10000,
    LOG_LINES = 1024,
};

struct session {
    uint64_t token;
    uint64_t requests;
};

/* Shard s guards the sessions whose id is s modulo the number of shards. */
struct shard {
    pthread_mutex_t lock;
    struct session *sessions;
};

static struct shard *shards;
static unsigned shard_count = 1;
static unsigned sessions_per_shard;
static atomic_bool stopping;

static struct {
    pthread_mutex_t lock;
    uint64_t lines;
    char text[LOG_LINES][64];
} access_log = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory) {
        perror("session_store");
        exit(1);
    }
    return memory;
}

static void create_store(void)
{
    sessions_per_shard = (SESSIONS + shard_count - 1) / shard_count;
    shards = allocate(shard_count, sizeof *shards);
    for (unsigned i = 0; i < shard_count; i++) {
        shards[i].sessions = allocate(sessions_per_shard, sizeof(struct session));
        pthread_mutex_init(&shards[i].lock, NULL);
    }
}

static uint64_t find_session(unsigned id)
{
    struct shard *shard = &shards[id % shard_count];
    pthread_mutex_lock(&shard->lock);
    struct session *session = &shard->sessions[id / shard_count];
    uint64_t requests = ++session->requests;
    pthread_mutex_unlock(&shard->lock);
    return requests;
}

/* Stands in for checking a token's signature. */
static uint64_t verify_token(uint64_t token)
{
    for (int round = 0; round < 8; round++)
        token = (token ^ (token >> 31)) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return token;
}

static void expire_sessions(struct shard *shard)
{
    pthread_mutex_lock(&shard->lock);
    for (unsigned i = 0; i < sessions_per_shard; i++) {
        struct session *session = &shard->sessions[i];
        session->token = verify_token(session->token);
        if (session->token % 64 == 0)
            session->requests = 0;
    }
    pthread_mutex_unlock(&shard->lock);
}

static void log_request(unsigned id, uint64_t requests)
{
    pthread_mutex_lock(&access_log.lock);
    snprintf(access_log.text[access_log.lines++ % LOG_LINES], sizeof access_log.text[0],
             "GET /cart session=%u visit=%llu", id, (unsigned long long)requests);
    pthread_mutex_unlock(&access_log.lock);
}

static void handle_request(unsigned id)
{
    log_request(id, find_session(id));
}

static void *run_worker(void *number)
{
    pthread_setname_np(pthread_self(), "worker");
    unsigned seed = (unsigned)(uintptr_t)number;
    while (!stopping) {
        usleep(NETWORK_DELAY_US);
        handle_request((unsigned)rand_r(&seed) % SESSIONS);
    }
    return NULL;
}

static void *run_janitor(void *unused)
{
    pthread_setname_np(pthread_self(), "janitor");
    while (!stopping) {
        for (unsigned i = 0; i < shard_count; i++)
            expire_sessions(&shards[i]);
        usleep(JANITOR_PAUSE_US);
    }
    return unused;
}

int main(int argc, char **argv)
{
    long seconds = argc > 1 ? strtol(argv[1], NULL, 10) : 2;
    long wanted_shards = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    if (argc > 3 || seconds < 1 || wanted_shards < 1 || wanted_shards > MAX_SHARDS) {
        fprintf(stderr, "usage: session_store [SECONDS [SHARDS]], with 1 to %d shards\n",
                MAX_SHARDS);
        return 2;
    }
    shard_count = (unsigned)wanted_shards;
    create_store();

    pthread_t threads[WORKERS + 1];
    for (uintptr_t i = 0; i <= WORKERS; i++) {
        if (pthread_create(&threads[i], NULL, i < WORKERS ? run_worker : run_janitor, (void *)i)) {
            fprintf(stderr, "session_store: cannot start a thread\n");
            return 1;
        }
    }
    sleep((unsigned)seconds);
    stopping = true;
    for (int i = 0; i <= WORKERS; i++)
        pthread_join(threads[i], NULL);
    printf("served %llu requests\n", (unsigned long long)access_log.lines);
    return 0;
}
