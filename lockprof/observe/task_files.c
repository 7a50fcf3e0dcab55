#include "lockprof/observe/task_files.h"

#include "lockprof/base/clock.h"
#include "lockprof/base/known_names.h"
#include "lockprof/base/proc.h"
#include "lockprof/observe/cpus.h"
#include "lockprof/observe/kernel_fault.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The least quota that there can be: a group has hardly used up one that is newer. */
#define QUOTA_KEPT_NS MILLISECOND_NS
#define RESTRAINT_KEPT_NS SECOND_NS

enum {
    MOST_KEPT_OPEN = 300, /* by all observers together; a process may usually have 1,024 */
    MEMBERSHIP_BYTES = 8192,
    PF_EXITING = 4,
};

static atomic_int kept_open;

struct task_files task_files_new(int directory_fd, int32_t tid)
{
    return (struct task_files){directory_fd, tid, -1, -1, .cgroup_fd = -1};
}

static void release(int *fd)
{
    if (*fd >= 0) {
        close(*fd);
        kept_open--;
    }
    *fd = -1;
}

void task_files_close(struct task_files *files)
{
    release(&files->syscall_fd);
    release(&files->schedstat_fd);
    release(&files->cgroup_fd);
}

int task_open(const struct task_files *files, const char *name)
{
    char path[48];
    snprintf(path, sizeof path, "%d/%s", files->tid, name);
    return openat(files->directory_fd, path, O_RDONLY | O_CLOEXEC);
}

static int read_through(const struct task_files *files, int *fd, const char *name, char *text,
                        size_t size)
{
    text[0] = '\0';
    if (*fd < 0) {
        if ((*fd = task_open(files, name)) < 0)
            return errno == ENOENT ? ESRCH : errno;
        kept_open++;
    }
    ssize_t length = pread(*fd, text, size - 1, 0);
    int problem = length < 0 ? errno : 0;
    if (length > 0)
        text[length] = '\0';
    if (kept_open > MOST_KEPT_OPEN)
        release(fd);
    return problem;
}

int task_read_text(const struct task_files *files, const char *name, char *text, size_t size)
{
    int fd = -1, problem = read_through(files, &fd, name, text, size);
    release(&fd);
    return problem;
}

int task_read_times(struct task_files *files, struct cpu_times *times)
{
    char text[80], *rest;
    int problem = read_through(files, &files->schedstat_fd, "schedstat", text, sizeof text);
    times->running_ns = strtoll(text, &rest, 10);
    times->queued_ns = strtoll(rest, &rest, 10);
    times->turns = strtoll(rest, NULL, 10);
    return problem;
}

/* The threads of one moment mostly share their group. */
static enum restraint restraint_of(const char *membership, int64_t now_ns)
{
    static _Thread_local struct {
        char membership[MEMBERSHIP_BYTES];
        int64_t until_ns;
        struct quota quota;
    } last;
    if (now_ns >= last.until_ns || strcmp(membership, last.membership) != 0) {
        snprintf(last.membership, sizeof last.membership, "%s", membership);
        last.until_ns = now_ns + QUOTA_KEPT_NS;
        last.quota = quota_here(membership);
    }
    if (isfinite(last.quota.cpus))
        return RESTRAINT_QUOTA;
    return last.quota.is_sure ? RESTRAINT_NONE : RESTRAINT_HIDDEN_QUOTA;
}

static bool is_exiting(const struct task_files *files)
{
    char text[192];
    task_read_text(files, "stat", text, sizeof text);
    const char *field = proc_stat_field(text, STAT_FLAGS);
    return !field || strtoul(field, NULL, 10) & PF_EXITING;
}

/* Asked before every read, since each thread has a group of its own and may be moved at any time.
 */
static bool may_read_call(struct task_files *files)
{
    if (!kernel_may_lose_threads())
        return true;
    int64_t now_ns = monotonic_ns();
    if (now_ns < files->restrained_until_ns)
        return false;
    char membership[MEMBERSHIP_BYTES];
    read_through(files, &files->cgroup_fd, "cgroup", membership, sizeof membership);
    enum restraint restraint = restraint_of(membership, now_ns);
    /* Version 1 shows an exiting thread in the top group, wherever it is. */
    bool has_version_1 = strncmp(membership, "0::", 3) != 0;
    if ((restraint || has_version_1) && is_exiting(files))
        return false;
    files->restraint = restraint;
    files->restrained_until_ns = restraint ? now_ns + RESTRAINT_KEPT_NS : 0;
    return !restraint;
}

/* By the kernel function that it sleeps in. A futex may be a lock or a pool's rest, so is left out.
 */
static int infer_call(const struct task_files *files, struct system_call *call)
{
    char state = task_state_letter(files), function[64];
    *call = (struct system_call){.number = state == 'R' ? CALL_RUNNING : CALL_NONE};
    if (state != 'S')
        return state == 'X' ? ESRCH : 0;
    task_read_text(files, "wchan", function, sizeof function);
    const struct known_name *known = known_name(KNOWN_KERNEL_SLEEP, function, "");
    if (known)
        call->number = known->value;
    return 0;
}

/* The file reads "running", "-1 SP PC", or "NUMBER ARGUMENT... SP PC". */
int task_read_call(struct task_files *files, struct system_call *call)
{
    if (!may_read_call(files))
        return infer_call(files, call);
    char text[256], *rest;
    int problem = read_through(files, &files->syscall_fd, "syscall", text, sizeof text);
    *call = (struct system_call){.number = CALL_RUNNING};
    if (problem || text[0] == 'r')
        return problem;
    call->number = strtoll(text, &rest, 10);
    for (int i = 0; call->number >= 0 && i < 6; i++)
        call->arguments[i] = strtoull(rest, &rest, 16);
    if (call->number < 0)
        call->number = CALL_NONE;
    call->sp = strtoull(rest, &rest, 16);
    call->pc = strtoull(rest, NULL, 16);
    return 0;
}

char task_state_letter(const struct task_files *files)
{
    char text[96];
    task_read_text(files, "stat", text, sizeof text);
    const char *name_end = strrchr(text, ')');
    return (char)(name_end && name_end[1] ? name_end[2] : 'X');
}
