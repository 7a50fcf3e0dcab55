/* Sleeps on locks that are no futex: of files, System V's, the kernel's own, and hand-written ones.
 */
#include "lockprof/base/known_names.h"
#include "lockprof/base/names.h"
#include "lockprof/base/path.h"
#include "lockprof/observe/open_files.h"
#include "lockprof/observe/sampling.h"
#include "lockprof/symbols/demangle.h"
#include "shim/contract/file_locks.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/sem.h>
#include <sys/stat.h>
#include <sys/syscall.h>

static bool name_lock(struct sampling *sampling, struct look *look, enum lock_kind kind,
                      const char *name)
{
    look->lock.name = keep_name(sampling->files, name) ?: NAME_OTHER;
    look->lock.kind = kind;
    look->lock_address = (uintptr_t)look->lock.name ^ look->file_id;
    look->keeps_owner = kind != LOCK_KERNEL;
    return true;
}

static bool find_file_lock(struct sampling *sampling, struct task *task)
{
    struct look *look = &task->look;
    int fd = (int)look->call.arguments[0];
    g_autofree char *link = g_strdup_printf("%d/fd/%d", task->files.tid, fd);
    g_autofree char *path =
        g_strdup(file_of_descriptor(sampling->files, &task->files, fd) ?: "a file");
    struct statx status;
    /* From what the kernel has cached: a remote file system is not asked. */
    if (statx(task->files.directory_fd, link, AT_STATX_DONT_SYNC, STATX_INO, &status) == 0)
        look->file_id = status.stx_ino;
    return name_lock(sampling, look, LOCK_FILE, file_lock_name(path));
}

/* Without SEM_UNDO it may as well be a wait for work. */
static bool find_semaphore(struct sampling *sampling, const struct subject *subject,
                           struct look *look)
{
    struct sembuf operation = {0};
    struct semid_ds status;
    address_space_read(&subject->space, look->call.arguments[1], &operation, sizeof operation);
    if (operation.sem_op >= 0 || !(operation.sem_flg & SEM_UNDO) ||
        subject->is_in_other_namespace ||
        semctl((int)look->call.arguments[0], 0, IPC_STAT, &status) != 0)
        return false;
    g_autofree char *name =
        g_strdup_printf("semaphore 0x%x[%u]", (unsigned)status.sem_perm.__key, operation.sem_num);
    look->file_id = operation.sem_num;
    return name_lock(sampling, look, LOCK_SYSV, name);
}

static bool find_kernel_lock(struct sampling *sampling, struct task *task)
{
    struct look *look = &task->look;
    char function[64];
    task_read_text(&task->files, "wchan", function, sizeof function);
    const struct known_name *known = known_name(KNOWN_KERNEL_LOCK, function, "");
    /* It must still be in the same sleep. */
    struct cpu_times times;
    if (!known || task_read_times(&task->files, &times) != 0 || times.turns != look->times.turns)
        return false;
    const char *file =
        known->value && look->blocked_in->takes_descriptor
            ? file_of_descriptor(sampling->files, &task->files, (int)look->call.arguments[0])
            : NULL;
    g_autofree char *path = g_strdup(file ?: "");
    g_autofree char *name =
        g_strconcat(known->what, file ? " of " : NULL, file_lock_name(path), NULL);
    return name_lock(sampling, look, LOCK_KERNEL, name);
}

bool find_system_lock(struct sampling *sampling, const struct subject *subject, struct task *task)
{
    struct look *look = &task->look;
    int64_t number = look->call.number;
    int command = (int)look->call.arguments[1];
    if (number == SYS_flock ||
        (number == SYS_fcntl && (command == F_SETLKW || command == F_OFD_SETLKW)))
        return find_file_lock(sampling, task);
    if (number == SYS_semop || number == SYS_semtimedop)
        return find_semaphore(sampling, subject, look);
    return (look->state == STATE_UNEXPLAINED || look->blocked_in->takes_descriptor) &&
           find_kernel_lock(sampling, task);
}

bool find_backing_off(struct look *look)
{
    const unsigned near_leaf = 3;
    const struct seen_stack *stack = look->stack;
    if (!stack || look->state != STATE_SLEEPING || look->call.number == SYS_restart_syscall)
        return false;
    for (unsigned i = stack->library_depth; i < MIN(stack->depth, stack->library_depth + near_leaf);
         i++) {
        const char *symbol = stack->frames[i] ? location_symbol(stack->frames[i]->location) : "";
        g_autofree char *function = strcasestr(symbol, "lock") ? demangle(symbol) : NULL;
        bool is_sqlite = stack->frames[i] &&
                         (known_name(KNOWN_BUSY_HANDLER, symbol,
                                     file_name_of(stack->frames[i]->location.file->identity.path)));
        if (is_sqlite || (function && name_takes_lock(function))) {
            look->lock.kind = is_sqlite ? LOCK_FILE : LOCK_LOOP;
            look->lock.name = is_sqlite ? "a SQLite database" : NULL;
            look->lock_address = look->call.pc;
            return true;
        }
    }
    return false;
}
