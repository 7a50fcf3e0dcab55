#include "lockprof/observe/subject.h"

#include "lockprof/base/clock.h"
#include "lockprof/base/proc.h"
#include "lockprof/collect/process.h"
#include "lockprof/profile/order.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    FIRST_ACTIVE = 32,     /* of more threads than this, only the busiest start as active */
    TASKS_PER_MOMENT = 64, /* a listing of many threads is made only every so many moments */
    MOST_PARENTS = 64,
};

static void task_free(void *data)
{
    struct task *task = data;
    task_files_close(&task->files);
    cpu_probe_close(task->as_holder.probe);
    g_free(task);
}

void task_read_name(struct task *task)
{
    char name[THREAD_NAME_BYTES + 1];
    if (task_read_text(&task->files, "comm", name, sizeof name) != 0 || !name[0])
        return;
    name[strlen(name) - 1] = '\0';
    memset(task->name, 0, sizeof task->name);
    g_strlcpy(task->name, name, sizeof task->name);
}

static GQueue *queue_of(struct subject *subject, const struct task *task)
{
    return task->is_quiet ? &subject->quiet : &subject->active;
}

void subject_requeue(struct subject *subject, struct task *task, bool is_quiet)
{
    g_queue_unlink(queue_of(subject, task), &task->link);
    task->is_quiet = is_quiet;
    g_queue_push_tail_link(queue_of(subject, task), &task->link);
    if (is_quiet)
        g_clear_pointer(&task->as_holder.probe, cpu_probe_close);
    if (is_quiet && subject->quiet.length > TASKS_PER_MOMENT)
        task_files_close(&task->files);
}

void subject_lose_task(struct subject *subject, struct task *task)
{
    if (task->has_ended)
        return;
    task->has_ended = subject->lost_a_task = true;
    g_queue_unlink(queue_of(subject, task), &task->link);
    g_hash_table_remove(subject->by_own_tid, GINT_TO_POINTER(task->own_tid));
    /* The oldest thread is the likeliest to stay. */
    const GList *other = subject->quiet.head ?: subject->active.tail;
    if (subject->space.tid == task->files.tid && other)
        subject->space.tid = ((const struct task *)other->data)->files.tid;
}

GPtrArray *subject_tasks(const struct subject *subject)
{
    GPtrArray *tasks = g_ptr_array_new();
    const GQueue *queues[] = {&subject->active, &subject->quiet};
    for (size_t i = 0; i < G_N_ELEMENTS(queues); i++)
        for (const GList *link = queues[i]->head; link; link = link->next)
            g_ptr_array_add(tasks, link->data);
    return tasks;
}

struct task *subject_task(const struct subject *subject, int32_t own_tid)
{
    return g_hash_table_lookup(subject->by_own_tid, GINT_TO_POINTER(own_tid));
}

static struct task *add_task(struct subject *subject, int32_t tid)
{
    struct task *task = g_new0(struct task, 1);
    task->files = task_files_new(subject->directory_fd, tid);
    task->own_tid = subject->is_in_other_namespace ? process_own_id(tid) : tid;
    task->link.data = task;
    /* It stands for the threads that came and went unseen since the last listing. */
    task->counted_at_ns = task->moved_at_ns = subject->listed_at_ns;
    g_hash_table_insert(subject->tasks, GINT_TO_POINTER(tid), task);
    g_hash_table_insert(subject->by_own_tid, GINT_TO_POINTER(task->own_tid), task);
    g_queue_push_head_link(&subject->active, &task->link);
    return task;
}

static gboolean has_left(void *tid, void *data, void *context)
{
    (void)tid;
    struct task *task = data;
    struct subject *subject = context;
    if (task->listing != subject->listing)
        subject_lose_task(subject, task);
    return task->listing != subject->listing;
}

static unsigned list_tasks(struct subject *subject)
{
    int fd = openat(subject->directory_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *directory = fd >= 0 ? fdopendir(fd) : NULL;
    unsigned added = 0;
    subject->listing++;
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        int32_t tid = (int32_t)strtol(entry->d_name, NULL, 10);
        struct task *task = g_hash_table_lookup(subject->tasks, GINT_TO_POINTER(tid));
        if (!task && tid > 0) {
            task = add_task(subject, tid);
            added++;
        }
        if (task)
            task->listing = subject->listing;
    }
    if (directory)
        closedir(directory);
    g_hash_table_foreach_remove(subject->tasks, has_left, subject);
    subject->lost_a_task = false;
    subject->moments_since_listing = 0;
    subject->listed_at_ns = monotonic_ns();
    return added;
}

/* The directory has a link for each thread, besides the usual two. */
unsigned subject_find_new_tasks(struct subject *subject)
{
    guint known = g_hash_table_size(subject->tasks);
    struct stat status;
    subject->moments_since_listing++;
    if (!subject->lost_a_task && fstat(subject->directory_fd, &status) == 0 &&
        status.st_nlink == known + 2) {
        subject->listed_at_ns = monotonic_ns();
        return 0;
    }
    return subject->moments_since_listing > known / TASKS_PER_MOMENT ? list_tasks(subject) : 0;
}

static int most_turns_first(const void *left, const void *right)
{
    const struct task *a = *(void *const *)left, *b = *(void *const *)right;
    return ORDER_OF(b->measured.turns, a->measured.turns);
}

/* The quiet threads are shuffled, as those that are looked at first stand in for the rest. */
static void choose_active_tasks(struct subject *subject)
{
    g_autoptr(GPtrArray) tasks = g_ptr_array_new();
    for (const GList *link = subject->active.head; link; link = link->next) {
        struct task *task = link->data;
        if (task_read_times(&task->files, &task->measured) == 0)
            task->measured_at_ns = monotonic_ns();
        task_files_close(&task->files);
        g_ptr_array_add(tasks, task);
    }
    g_ptr_array_sort(tasks, most_turns_first);
    while (tasks->len > FIRST_ACTIVE) {
        guint chosen = (guint)g_random_int_range(FIRST_ACTIVE, (gint)tasks->len);
        subject_requeue(subject, g_ptr_array_remove_index_fast(tasks, chosen), true);
    }
}

/* A file of memory that is gone is at its end; at address 0 of any other it is in error. */
static bool memory_is_gone(int memory_fd)
{
    char byte;
    return pread(memory_fd, &byte, 1, 0) == 0;
}

/* Opening the memory takes the same right as all that follows. Returns an errno. */
static int open_memory(struct subject *subject)
{
    int problem = ESRCH;
    for (const GList *link = subject->active.tail; link; link = link->prev) {
        struct task *task = link->data;
        int fd = task_open(&task->files, "mem"), cause = errno;
        if (fd >= 0 && !memory_is_gone(fd)) {
            subject->memory_fd = fd;
            subject->space.tid = task->files.tid;
            struct system_call call;
            problem = task_read_call(&task->files, &call);
            return problem == ESRCH ? 0 : problem;
        }
        if (fd >= 0)
            close(fd);
        else if (cause != ENOENT && !strchr("ZX", task_state_letter(&task->files)))
            problem = cause;
    }
    return problem;
}

static int take_up_program(struct subject *subject)
{
    subject->listed_at_ns = monotonic_ns();
    list_tasks(subject);
    int problem = open_memory(subject);
    if (!problem)
        choose_active_tasks(subject);
    return problem;
}

static void forget_program(struct subject *subject)
{
    g_queue_init(&subject->active);
    g_queue_init(&subject->quiet);
    g_hash_table_remove_all(subject->by_own_tid);
    g_hash_table_remove_all(subject->tasks);
    if (subject->memory_fd >= 0)
        close(subject->memory_fd);
    subject->memory_fd = -1;
    address_space_clear(&subject->space);
}

struct subject *subject_open(int32_t pid, GHashTable *code_files)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) {
        if (errno == ENOENT)
            errno = proc_is_hidden(pid) ? EACCES : ESRCH;
        return NULL;
    }
    struct subject *subject = g_new(struct subject, 1);
    *subject =
        (struct subject){.pid = pid,
                         .directory_fd = fd,
                         .memory_fd = -1,
                         .is_in_other_namespace = process_own_id(pid) != pid,
                         .may_be_stopped = true,
                         .tasks = g_hash_table_new_full(NULL, NULL, NULL, task_free),
                         .by_own_tid = g_hash_table_new(NULL, NULL),
                         .last_waits = g_array_new(FALSE, FALSE, sizeof(struct wait_in_progress))};
    address_space_init(&subject->space, pid, code_files);
    int problem = take_up_program(subject);
    if (!problem)
        return subject;
    subject_close(subject);
    errno = problem;
    return NULL;
}

void subject_close(struct subject *subject)
{
    forget_program(subject);
    g_hash_table_unref(subject->tasks);
    g_hash_table_unref(subject->by_own_tid);
    g_array_unref(subject->last_waits);
    close(subject->directory_fd);
    g_free(subject);
}

enum subject_change subject_check(struct subject *subject)
{
    if (memory_is_gone(subject->memory_fd)) {
        GHashTable *code_files = subject->space.files;
        forget_program(subject);
        address_space_init(&subject->space, subject->pid, code_files);
        subject->problem = take_up_program(subject);
        return subject->problem ? SUBJECT_ENDED : SUBJECT_REPLACED;
    }
    if (!subject->problem && subject->active.length + subject->quiet.length == 0 &&
        list_tasks(subject) == 0)
        subject->problem = ESRCH;
    struct task_files any = task_files_new(subject->directory_fd, subject->space.tid);
    subject->is_stopped =
        subject->may_be_stopped && g_ascii_toupper(task_state_letter(&any)) == 'T';
    return subject->problem ? SUBJECT_ENDED : SUBJECT_SAME;
}

void subject_list_children(const struct subject *subject, GArray *pids)
{
    const GList *link = subject->active.head, *quiet = subject->quiet.head;
    for (unsigned i = 0; i < MOST_PARENTS && (link || (link = g_steal_pointer(&quiet)));
         i++, link = link->next) {
        const struct task *task = link->data;
        char text[4096], *rest = text;
        task_read_text(&task->files, "children", text, sizeof text);
        for (int32_t pid; (pid = (int32_t)strtol(rest, &rest, 10)) > 0 && *rest == ' ';)
            g_array_append_val(pids, pid);
    }
}
