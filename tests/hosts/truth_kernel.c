/* truth_kernel faults|computing|inode|mmap SECONDS: one thread keeps two others waiting. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define BYTES (32 << 20)

static pthread_mutex_t store_lock = PTHREAD_MUTEX_INITIALIZER;
static char *memory, kind;
static int file;

static __attribute__((noinline)) void hold_up_others(void)
{
    if (kind == 'i') {
        if (pwrite(file, memory, BYTES, 0) < 0)
            abort();
    } else if (kind == 'm') {
        munmap(mmap(NULL, BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), BYTES);
        mprotect(memory, BYTES, PROT_READ);
        mprotect(memory, BYTES, PROT_READ | PROT_WRITE);
    } else {
        if (kind == 'f')
            madvise(memory, BYTES, MADV_DONTNEED);
        pthread_mutex_lock(&store_lock);
        for (long i = 0; i < (kind == 'f' ? BYTES / 4096 : 8000000); i++)
            ((volatile char *)memory)[kind == 'f' ? i * 4096 : 0]++;
        pthread_mutex_unlock(&store_lock);
        usleep(300);
    }
}

static void *run_client(void *unused)
{
    for (;; usleep(200)) {
        if (kind == 'i' && pwrite(file, "", 1, BYTES) < 0)
            return unused;
        if (kind == 'm')
            munmap(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
        pthread_mutex_lock(&store_lock);
        pthread_mutex_unlock(&store_lock);
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    kind = argv[1][0];
    file = open("table.dat", O_RDWR | O_CREAT, 0600);
    memory = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, BYTES, MADV_NOHUGEPAGE);
    memset(memory, 1, BYTES);
    for (int i = 0; i < 2; i++)
        pthread_create(&(pthread_t){0}, NULL, run_client, NULL);
    for (time_t end = time(NULL) + strtol(argv[2], NULL, 10); time(NULL) <= end;)
        hold_up_others();
    return unlink("table.dat");
}
