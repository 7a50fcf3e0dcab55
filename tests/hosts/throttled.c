/* Wants more CPU than a small quota gives, in threads that often sleep. It runs until killed. */
#include "tests/hosts/truth.h"

#include <unistd.h>

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;

static void compute(int steps)
{
    for (volatile int left = steps; left > 0; left--)
        continue;
}

static void *serve(void *unused)
{
    for (;; sleep_ns(30 * MS)) {
        compute(500000);
        pthread_mutex_lock(&queue_lock);
        sleep_ns(MS);
        pthread_mutex_unlock(&queue_lock);
    }
    return unused;
}

int main(void)
{
    pthread_t thread;
    for (int i = 0; i < 16; i++)
        if (pthread_create(&thread, NULL, serve, NULL) != 0)
            return 2;
    pause();
}
