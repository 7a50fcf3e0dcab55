/* Uses POSIX alone, so that it can be built on a C library that the shim does not know. */
#include <pthread.h>
#include <stdio.h>

enum {
    THREADS = 4
};

static pthread_mutex_t mutex;
static pthread_cond_t all_done = PTHREAD_COND_INITIALIZER;
static int total, finished;

static void *count(void *unused)
{
    for (int i = 0; i < 10000; i++) {
        pthread_mutex_lock(&mutex);
        total++;
        pthread_mutex_unlock(&mutex);
    }
    pthread_mutex_lock(&mutex);
    finished++;
    pthread_cond_signal(&all_done);
    pthread_mutex_unlock(&mutex);
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_mutex_init(&mutex, NULL);
    pthread_mutex_lock(&mutex);
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&thread, NULL, count, NULL) != 0)
            return 1;
    while (finished < THREADS)
        pthread_cond_wait(&all_done, &mutex);
    printf("%d\n", total);
    return pthread_mutex_unlock(&mutex);
}
