/* Locks in memory that others can see, or that goes to a file, bear nothing of the shim's. */
#include "hazard.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE_BYTES ((size_t)4096)
#define READ_WRITE (PROT_READ | PROT_WRITE)

struct locks {
    pthread_mutex_t initialised, static_one;
    pthread_rwlock_t rwlock;
};

/* Prints a hash of the locks' bytes. They are private by their attributes, wherever they lie. */
static void use_and_show(const char *where, void *memory)
{
    REQUIRE(memory != MAP_FAILED);
    struct locks *locks = memset(memory, 0, sizeof *locks);
    for (int i = 0; i < 3; i++) {
        QUIETLY(pthread_mutex_init(&locks->initialised, NULL));
        QUIETLY(pthread_rwlock_init(&locks->rwlock, NULL));
    }
    time_out_on(&locks->initialised);
    time_out_on(&locks->static_one);
    QUIETLY(pthread_rwlock_rdlock(&locks->rwlock));
    QUIETLY(pthread_rwlock_unlock(&locks->rwlock));
    unsigned hash = 0;
    for (size_t i = 0; where && i < sizeof *locks; i++)
        hash = hash * 31 + ((unsigned char *)memory)[i];
    if (where)
        say("%s: %#x", where, hash);
}

/* An address that the shim has just seen to be private, and that is free again. */
static void *lately_private(void)
{
    void *memory = map_memory(PAGE_BYTES, MAP_PRIVATE);
    use_and_show(NULL, memory);
    QUIETLY(munmap(memory, PAGE_BYTES));
    return memory;
}

static int new_file(void)
{
    char path[] = "locks-XXXXXX";
    int file = mkstemp(path);
    REQUIRE(file >= 0 && unlink(path) == 0 && ftruncate(file, 2 * PAGE_BYTES) == 0);
    return file;
}

SCENARIO(leaves_shared_memory_alone)
{
    static struct locks global;
    bear_witness();
    int file = new_file();
    use_and_show("global", &global);
    use_and_show("shared",
                 mmap(lately_private(), PAGE_BYTES, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    use_and_show("file", mmap64(lately_private(), PAGE_BYTES, READ_WRITE, MAP_SHARED, file, 0));
    use_and_show("copy of a file",
                 mmap(lately_private(), PAGE_BYTES, READ_WRITE, MAP_PRIVATE, file, 0));
    use_and_show("by syscall", (void *)syscall(SYS_mmap, lately_private(), PAGE_BYTES,
                                               (long)READ_WRITE, (long)MAP_SHARED, (long)file, 0L));

    char *pair = mmap(NULL, 2 * PAGE_BYTES, READ_WRITE, MAP_SHARED, file, 0);
    QUIETLY(munmap(pair, PAGE_BYTES));
    use_and_show("the half that stays", pair + PAGE_BYTES);
    use_and_show("moved", mremap(pair + PAGE_BYTES, PAGE_BYTES, PAGE_BYTES,
                                 MREMAP_MAYMOVE | MREMAP_FIXED, lately_private()));

    int id = shmget(IPC_PRIVATE, 2 * PAGE_BYTES, 0600);
    char *attached = shmat(id, NULL, 0);
    SHOW(shmctl(id, IPC_RMID, NULL));
    use_and_show("System V", attached + PAGE_BYTES);
    SHOW(shmdt(attached));
    SHOW(munmap(attached + 1, PAGE_BYTES));
}

SCENARIO(more_shared_mappings_than_are_listed)
{
    bear_witness();
    for (int i = 0; i < 1100; i++)
        map_memory(PAGE_BYTES, MAP_SHARED);
    use_and_show("the last", map_memory(PAGE_BYTES, MAP_SHARED));
}

SCENARIO(shows_private_memory)
{
    bear_witness();
    use_and_show("private", map_memory(PAGE_BYTES, MAP_PRIVATE));
}

/* Hosts compare, hash and save structures that have a lock in them. */
SCENARIO(leaves_uncontended_locks_alone)
{
    static const struct locks blank = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
                                       PTHREAD_RWLOCK_INITIALIZER};
    bear_witness();
    struct locks *locks = map_memory(PAGE_BYTES, MAP_PRIVATE);
    for (int i = 0; i < 3; i++) {
        QUIETLY(pthread_mutex_init(&locks->initialised, NULL));
        QUIETLY(pthread_rwlock_init(&locks->rwlock, NULL));
        take_and_release(&locks->initialised);
        QUIETLY(pthread_rwlock_rdlock(&locks->rwlock));
        QUIETLY(pthread_rwlock_unlock(&locks->rwlock));
        pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
        QUIETLY(pthread_mutex_lock(&locks->static_one));
        REQUIRE(pthread_cond_timedwait(&condition, &locks->static_one, &(struct timespec){0, 0}) ==
                ETIMEDOUT);
        QUIETLY(pthread_mutex_unlock(&locks->static_one));
        REQUIRE(memcmp((const char *)locks, (const char *)&blank, sizeof blank) == 0);
    }
}

static struct {
    pthread_mutex_t mutex;
    volatile long count;
    volatile int arrived;
} * tried;

#define TRIED_ROUNDS 200000L

static void count_by_trying(void)
{
    __atomic_fetch_add(&tried->arrived, 1, __ATOMIC_SEQ_CST);
    while (tried->arrived < 2)
        sched_yield();
    for (long i = 0; i < TRIED_ROUNDS; i++) {
        for (int tries = 1; pthread_mutex_trylock(&tried->mutex) != 0; tries++)
            if (tries % 1000 == 0)
                sched_yield();
        tried->count++;
        QUIETLY(pthread_mutex_unlock(&tried->mutex));
    }
}

/* glibc's trylock is atomic even in a process of one thread, and on a private mutex. */
SCENARIO(lone_threads_share_a_mutex_by_trying)
{
    tried = map_memory(PAGE_BYTES, MAP_SHARED);
    pid_t child = fork();
    count_by_trying();
    if (child == 0)
        _exit(0);
    REQUIRE(status_of(child) == 0 && tried->count == 2 * TRIED_ROUNDS);
    bear_witness();
}
