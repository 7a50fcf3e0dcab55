#include "lockprof/launch/endings.h"

#include "lockprof/base/clock.h"
#include "lockprof/base/guard.h"
#include "shim/contract/runtime_dir.h"

#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <sys/inotify.h>
#include <unistd.h>

struct endings {
    uint64_t run_token;
    int events_fd, watch;
    GThread *thread;
    GMutex mutex;      /* guards the rest, and reading events */
    GHashTable *times; /* a segment's id to when it was last closed */
    bool is_stopping;
};

static void read_events(struct endings *endings)
{
    _Alignas(struct inotify_event) char events[4096];
    for (ssize_t size; (size = read(endings->events_fd, events, sizeof events)) > 0;) {
        const struct inotify_event *event;
        for (char *at = events; at < events + size; at += sizeof *event + event->len) {
            struct segment_name name;
            event = (const struct inotify_event *)at;
            if (event->len && runtime_dir_parse_name(event->name, &name) &&
                name.run_token == endings->run_token)
                g_hash_table_insert(endings->times, GSIZE_TO_POINTER(name.id),
                                    GSIZE_TO_POINTER(monotonic_ns()));
        }
    }
}

static void *listen_for_endings(void *data)
{
    struct endings *endings = data;
    for (bool goes_on = true; goes_on;) {
        poll(&(struct pollfd){endings->events_fd, POLLIN, 0}, 1, 1000);
        GUARD(&endings->mutex);
        read_events(endings);
        goes_on = !endings->is_stopping;
    }
    return NULL;
}

struct endings *endings_start(const char *runtime_dir, uint64_t run_token)
{
    int events_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    int watch = inotify_add_watch(events_fd, runtime_dir, IN_CLOSE_WRITE);
    if (watch < 0) {
        close(events_fd);
        return NULL;
    }
    struct endings *endings = g_new(struct endings, 1);
    *endings = (struct endings){run_token, events_fd, watch, .times = g_hash_table_new(NULL, NULL)};
    /* The signals that are relayed to the command must all reach the main thread. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    endings->thread = g_thread_new("endings", listen_for_endings, endings);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return endings;
}

void endings_stop(struct endings *endings)
{
    if (!endings)
        return;
    g_mutex_lock(&endings->mutex);
    endings->is_stopping = true;
    g_mutex_unlock(&endings->mutex);
    inotify_rm_watch(endings->events_fd, endings->watch); /* its last event wakes the thread */
    g_thread_join(endings->thread);
    close(endings->events_fd);
    g_hash_table_unref(endings->times);
    g_free(endings);
}

int64_t endings_take_ns(struct endings *endings, uint64_t segment_id)
{
    if (!endings)
        return 0;
    void *ended_ns = NULL;
    GUARD(&endings->mutex);
    read_events(endings);
    g_hash_table_steal_extended(endings->times, GSIZE_TO_POINTER(segment_id), NULL, &ended_ns);
    return (int64_t)GPOINTER_TO_SIZE(ended_ns);
}
