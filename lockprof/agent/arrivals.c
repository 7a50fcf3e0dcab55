#include "lockprof/agent/arrivals.h"

#include "lockprof/agent/log.h"
#include "lockprof/base/guard.h"
#include "shim/contract/runtime_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <unistd.h>

enum {
    MOST_HANDLES = 4096, /* each keeps a removed segment in memory */
    MOST_ARRIVALS = 1 << 18,
    FILE_EVENTS = IN_CREATE | IN_CLOSE_WRITE | IN_DELETE | IN_MOVED_FROM
};

struct arrivals {
    const char *runtime_dir;
    int events_fd, stop_fd;
    GThread *thread;
    GMutex mutex; /* guards the rest */
    int watch;    /* of the runtime directory, or -1 */
    GArray *waiting;
    unsigned handles;
    GHashTable *slipped; /* a name that could not be held, to whether its process has ended */
    char *last_fault;
};

static void clear_arrival(void *pointer)
{
    struct arrival *arrival = pointer;
    g_free(arrival->name);
    if (arrival->handle >= 0)
        close(arrival->handle);
}

static GArray *new_list(void)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct arrival));
    g_array_set_clear_func(list, clear_arrival);
    return list;
}

static void add(struct arrivals *arrivals, const char *name, int handle)
{
    if (handle < 0 && arrivals->waiting->len >= MOST_ARRIVALS)
        return;
    struct arrival arrival = {g_strdup(name), handle};
    g_array_append_val(arrivals->waiting, arrival);
    arrivals->handles += handle >= 0;
}

static void hold(struct arrivals *arrivals, const char *name)
{
    g_autofree char *path = g_build_filename(arrivals->runtime_dir, name, NULL);
    int handle =
        arrivals->handles < MOST_HANDLES ? open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (handle >= 0)
        add(arrivals, name, handle);
    else
        g_hash_table_insert(arrivals->slipped, g_strdup(name), GINT_TO_POINTER(false));
}

/* A process that never used a lock removes its own segment, before closing it. That is no loss. */
static void follow_slipped(struct arrivals *arrivals, const struct inotify_event *event)
{
    void *has_ended;
    if (!g_hash_table_lookup_extended(arrivals->slipped, event->name, NULL, &has_ended))
        return;
    if (event->mask & IN_CLOSE_WRITE) {
        g_hash_table_insert(arrivals->slipped, g_strdup(event->name), GINT_TO_POINTER(true));
        return;
    }
    if (has_ended)
        add(arrivals, event->name, -1);
    g_hash_table_remove(arrivals->slipped, event->name);
}

static void handle_event(struct arrivals *arrivals, const struct inotify_event *event)
{
    struct segment_name name;
    if (event->mask & IN_Q_OVERFLOW) {
        add(arrivals, NULL, -1);
        g_hash_table_remove_all(arrivals->slipped);
    }
    if (event->wd != arrivals->watch || event->len == 0 ||
        !runtime_dir_parse_name(event->name, &name))
        return;
    if (event->mask & IN_CREATE)
        hold(arrivals, event->name);
    else
        follow_slipped(arrivals, event);
}

/* The first host makes a directory that is missing, and a watch on its parent tells of that. */
static void watch_directory(struct arrivals *arrivals)
{
    arrivals->watch =
        inotify_add_watch(arrivals->events_fd, arrivals->runtime_dir, FILE_EVENTS | IN_MASK_ADD);
    if (arrivals->watch < 0 && errno == ENOENT) {
        g_autofree char *parent = g_path_get_dirname(arrivals->runtime_dir);
        inotify_add_watch(arrivals->events_fd, parent, IN_CREATE | IN_MASK_ADD);
    } else if (arrivals->watch < 0 && errno != EACCES) {
        agent_log_change(&arrivals->last_fault,
                         "cannot watch %s with inotify, so short processes may be lost uncounted; "
                         "see the limits in /proc/sys/fs/inotify",
                         arrivals->runtime_dir);
    }
}

static void read_events(struct arrivals *arrivals)
{
    _Alignas(struct inotify_event) char events[16384];
    for (ssize_t size; (size = read(arrivals->events_fd, events, sizeof events)) > 0;) {
        for (const char *at = events; at < events + size;) {
            const struct inotify_event *event = (const void *)at;
            handle_event(arrivals, event);
            at += sizeof *event + event->len;
        }
    }
}

/* What came before the watch began has no event, and may be swept before the next round. */
static void renew_watch(struct arrivals *arrivals)
{
    int before = arrivals->watch;
    watch_directory(arrivals);
    bool is_new = arrivals->watch >= 0 && arrivals->watch != before;
    g_autoptr(GDir) directory = is_new ? g_dir_open(arrivals->runtime_dir, 0, NULL) : NULL;
    struct segment_name parsed;
    for (const char *name; directory && (name = g_dir_read_name(directory));)
        if (runtime_dir_parse_name(name, &parsed))
            hold(arrivals, name);
    /* What was both listed and told of must be taken together, or it could be read twice. */
    read_events(arrivals);
}

static void *await_events(void *context)
{
    struct arrivals *arrivals = context;
    struct pollfd fds[] = {{arrivals->events_fd, POLLIN, 0}, {arrivals->stop_fd, POLLIN, 0}};
    while (poll(fds, G_N_ELEMENTS(fds), -1) < 0 || !fds[1].revents) {
        GUARD(&arrivals->mutex);
        read_events(arrivals);
        if (arrivals->watch < 0)
            renew_watch(arrivals);
    }
    return NULL;
}

struct arrivals *arrivals_start(const char *runtime_dir)
{
    struct arrivals *arrivals = g_new0(struct arrivals, 1);
    arrivals->runtime_dir = runtime_dir;
    arrivals->stop_fd = eventfd(0, EFD_CLOEXEC);
    arrivals->events_fd = arrivals->stop_fd < 0 ? -1 : inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    arrivals->waiting = new_list();
    arrivals->slipped = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_mutex_init(&arrivals->mutex);
    watch_directory(arrivals);
    if (arrivals->events_fd >= 0)
        arrivals->thread = g_thread_new("arrivals", await_events, arrivals);
    return arrivals;
}

void arrivals_stop(struct arrivals *arrivals)
{
    if (arrivals->thread) {
        eventfd_write(arrivals->stop_fd, 1);
        g_thread_join(arrivals->thread);
        close(arrivals->events_fd);
    }
    if (arrivals->stop_fd >= 0)
        close(arrivals->stop_fd);
    g_array_unref(arrivals->waiting);
    g_hash_table_unref(arrivals->slipped);
    g_mutex_clear(&arrivals->mutex);
    g_free(arrivals->last_fault);
    g_free(arrivals);
}

GArray *arrivals_take(struct arrivals *arrivals)
{
    GUARD(&arrivals->mutex);
    read_events(arrivals);
    renew_watch(arrivals); /* it may have been replaced */
    GArray *taken = arrivals->waiting;
    arrivals->waiting = new_list();
    arrivals->handles = 0;
    return taken;
}
