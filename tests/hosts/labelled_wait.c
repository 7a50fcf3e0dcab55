/* labelled_wait [KEY VALUE]...: one time-out on a mutex, under those labels. */
#include <lockprof/labels.h>

#include <pthread.h>

static pthread_mutex_t cart_lock = PTHREAD_MUTEX_INITIALIZER;

int main(int argc, char **argv)
{
    for (int i = 1; i + 1 < argc; i += 2)
        lockprof_set_label(argv[i], argv[i + 1]);
    pthread_mutex_lock(&cart_lock);
    pthread_mutex_timedlock(&cart_lock, &(struct timespec){1, 0});
    return pthread_mutex_unlock(&cart_lock);
}
