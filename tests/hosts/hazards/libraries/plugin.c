/* A library for hosts to load and unload. */
#include <pthread.h>

int plugin_lock(pthread_mutex_t *mutex)
{
    return pthread_mutex_lock(mutex);
}

int plugin_unlock(pthread_mutex_t *mutex)
{
    return pthread_mutex_unlock(mutex);
}

void plugin_call(void (*callback)(void))
{
    callback();
}
