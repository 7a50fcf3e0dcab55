#include "tests/symbols/subject.h"

#include <pthread.h>
#include <threads.h>

struct shard {
    long hits;
    pthread_mutex_t mutex;
};

static struct {
    int size;
    struct shard shards[8];
    union {
        char padding[128];
        pthread_rwlock_t padded;
    };
    struct {
        mtx_t inner;
    };
    _Alignas(8) char buffer[256];
} cache;

static pthread_spinlock_t grid[3][4][5];
static pthread_mutex_t namesake;

static inline __attribute__((always_inline)) void inner(struct subject *subject)
{
    KNOW_CALL(subject, 2, "inner");
}

static inline __attribute__((always_inline)) void middle(struct subject *subject)
{
    KNOW_FRAME(subject, 1, "middle"), inner(subject);
}

__attribute__((noinline)) void describe_c(struct subject *subject)
{
    KNOW_FRAME(subject, 0, "describe_c"), middle(subject);
    KNOW_LOCK(subject, cache.shards[3].mutex, "cache.shards[3].mutex", "cache");
    KNOW_LOCK(subject, cache.padded, "cache.padded", "cache");
    KNOW_LOCK(subject, cache.inner, "cache.inner", "cache");
    KNOW_LOCK(subject, cache.buffer[64], "cache.buffer+0x40", "cache");
    KNOW_LOCK(subject, grid[2][1][4], "grid[2][1][4]", "grid");
    KNOW_LOCK(subject, namesake, "subject_c.c:namesake", "subject_c.c:namesake");
}
