/* What /proc says of one thread, cheaply enough to ask thousands of times a second. */
#ifndef LOCKPROF_OBSERVE_TASK_FILES_H
#define LOCKPROF_OBSERVE_TASK_FILES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Why a thread's system call may not be read; see kernel_fault.h. */
enum restraint {
    RESTRAINT_NONE,
    RESTRAINT_QUOTA,
    RESTRAINT_HIDDEN_QUOTA, /* it may have one */
};

/* Files stay open between reads for as long as descriptors are plentiful. */
struct task_files {
    int directory_fd; /* /proc/PID/task, which never leads to a later process with the same id */
    int32_t tid;
    int syscall_fd, schedstat_fd, cgroup_fd;
    enum restraint restraint; /* at the last task_read_call */
    int64_t restrained_until_ns;
};

/* The scheduler's own accounts. They do not change while the thread sleeps. */
struct cpu_times {
    int64_t running_ns, queued_ns;
    int64_t turns; /* how often it was given a CPU */
};

enum {
    CALL_RUNNING = -2, /* or queued for a CPU */
    CALL_NONE = -1,    /* blocked outside a system call, as in a page fault */
};

struct system_call {
    int64_t number;
    uint64_t arguments[6];
    uint64_t sp, pc;
};

struct task_files task_files_new(int directory_fd, int32_t tid);
void task_files_close(struct task_files *files);

/* These return 0 or an errno: ESRCH if the thread has ended. */
int task_read_times(struct task_files *files, struct cpu_times *times);
/* Under a restraint it gives only the kind of call: no arguments, `sp` or `pc`. */
int task_read_call(struct task_files *files, struct system_call *call);

/* Any file of the thread, as a string that is cut to fit. */
int task_read_text(const struct task_files *files, const char *name, char *text, size_t size);
int task_open(const struct task_files *files, const char *name);

/* The letter that ps shows, such as 'T' for stopped; 'X' if the thread is gone. */
char task_state_letter(const struct task_files *files);

#endif
