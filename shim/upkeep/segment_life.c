#include "shim/upkeep/segment_life.h"

#include "shim/base/kernel_calls.h"
#include "shim/identity/births.h"
#include "shim/identity/classes.h"
#include "shim/recording/rows.h"
#include "shim/runtime/clock.h"
#include "shim/runtime/tuning.h"
#include "shim/segment/tables.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Rooms up to this size come first, to share pages. */
#define SMALL_ROOM_BYTES 4096

/* One start in this many clears out the segments of ended processes. */
#define SWEEP_ONE_IN 8

struct shim shim;
struct process *process;

static bool is_out_of_reach;

extern hidden struct room __start_rooms[], __stop_rooms[];

/* System calls are made directly: libc's wrappers may be interposed, or be cancellation points. */
static void *map(void *address, size_t size, int flags, int file)
{
    return (void *)syscall(SYS_mmap, address, size, (long)(PROT_READ | PROT_WRITE), (long)flags,
                           (long)file, 0L);
}

static void *map_zeroes(void *address, size_t size)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0);
    void *memory = map(address, size, flags, -1);
    if (memory != MAP_FAILED)
        syscall(SYS_madvise, memory, size, MADV_NOHUGEPAGE);
    return memory;
}

/* Returns the size of the process's state with all rooms. Unless `state` is NULL, it places them.
 */
static size_t lay_out_rooms(struct process *state)
{
    size_t size = sizeof *state;
    for (int is_large = 0; is_large < 2; is_large++) {
        for (struct room *room = __start_rooms; room < __stop_rooms; room++) {
            if ((room->size > SMALL_ROOM_BYTES) != is_large)
                continue;
            if (state)
                publish(room->start, (char *)state + size);
            size += (room->size + 63) & ~(size_t)63;
        }
    }
    /* Whole pages of any size, because what a child inherits follows in the same mapping. */
    return (size + 0xffff) & ~(size_t)0xffff;
}

int segment_reserve(void)
{
    size_t size = lay_out_rooms(NULL);
    struct process *state = map_zeroes(NULL, size + sizeof *births);
    if (state == MAP_FAILED)
        return -errno;
    syscall(SYS_madvise, state, size, MADV_WIPEONFORK);
    lay_out_rooms(state);
    publish(births, (struct births *)((char *)state + size));
    publish(process, state);
    return 0;
}

static void remove_segment(void)
{
    char path[SEGMENT_PATH_MAX];
    runtime_dir_segment_path(path, shim.settings.runtime_dir, &process->name);
    syscall(SYS_unlinkat, AT_FDCWD, path, 0);
}

/* Its addresses stay writable, for a thread or a child that is in the middle of a store. */
static void unmap_segment(void)
{
    if (shim.segment)
        map_zeroes(shim.segment, sizeof *shim.segment);
}

static int map_segment(void)
{
    int file = runtime_dir_create_segment(shim.settings.runtime_dir, &process->name);
    if (file < 0)
        return file;
    void *mapped =
        map(shim.segment, sizeof *shim.segment, MAP_SHARED | (shim.segment ? MAP_FIXED : 0), file);
    if (mapped != MAP_FAILED)
        shim.segment = mapped;
    int status = mapped != MAP_FAILED ? tables_open(file) : -errno;
    syscall(SYS_close, file);
    if (status < 0) {
        unmap_segment();
        /* The empty file tells `lockprof run` that a process is missing. */
        if (!shim.run_token)
            remove_segment();
    }
    return status;
}

static void write_header(void)
{
    struct segment_header *header = &shim.segment->header;
    header->version = SEGMENT_VERSION;
    header->pid = process->name.pid;
    header->parent_pid = (int32_t)syscall(SYS_getppid);
    header->id = process->name.id;
    header->start_unix_ns = clock_read_ns(CLOCK_REALTIME);
    header->start_monotonic_ns = clock_read_ns(CLOCK_MONOTONIC);
    memcpy(header->command, shim.command, sizeof header->command);
    process->started_ns = clock_now_ns();
    process->to_coarse_ns = clock_coarse_ns() - process->started_ns;
}

static int make_segment(void)
{
    int32_t pid = (int32_t)syscall(SYS_getpid);
    uint64_t id =
        hash_add(hash_add(shim.random_seed, (uint64_t)pid), clock_read_ns(CLOCK_REALTIME));
    process->segment_id = id | 1;
    process->name = (struct segment_name){pid, process->segment_id, shim.run_token};
    if (!shim.run_token && (id >> 32) % SWEEP_ONE_IN == 0)
        runtime_dir_sweep(&shim.settings);

    int status = map_segment();
    if (status < 0)
        return status;
    write_header();
    process_flag(SEGMENT_SEES_SLEEPS);
    classes_open();
    rows_open();
    tuning_open();
    publish(shim.segment->header.magic, SEGMENT_MAGIC);
    return 0;
}

/* A handler that jumped out would leave a descriptor open, and the process unprofiled for good. */
static int make_without_interruption(void)
{
    const unsigned long raised_by_faults = 1UL << (SIGILL - 1) | 1UL << (SIGTRAP - 1) |
                                           1UL << (SIGBUS - 1) | 1UL << (SIGFPE - 1) |
                                           1UL << (SIGSEGV - 1) | 1UL << (SIGSYS - 1);
    unsigned long blocked = ~raised_by_faults, before;
    bool is_blocked = syscall(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, &before, sizeof before) == 0;
    uint32_t expected = PHASE_NO_SEGMENT;
    int status = -EAGAIN;
    if (__atomic_compare_exchange_n(&process->phase, &expected, PHASE_MAKING_SEGMENT, false,
                                    __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE)) {
        status = make_segment();
        publish(process->phase, status == 0 ? PHASE_ACTIVE : PHASE_OFF);
    }
    if (is_blocked)
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof before);
    return status;
}

int segment_make(void)
{
    if (!load_published(process) || process_phase() != PHASE_NO_SEGMENT)
        return process_phase() == PHASE_ACTIVE ? 0 : -EAGAIN;
    kernel_calls_resume(); /* a bare clone runs no fork handler */
    if (is_out_of_reach || !kernel_calls_begin()) {
        uint32_t expected = PHASE_NO_SEGMENT;
        __atomic_compare_exchange_n(&process->phase, &expected, PHASE_OFF, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED);
        return -EPERM;
    }
    int status = make_without_interruption();
    kernel_calls_end();
    return status;
}

void segment_leave_parents(void)
{
    bool was_wiped = process->phase == PHASE_NO_SEGMENT;
    if (!kernel_calls_begin()) {
        process->phase = PHASE_OFF;
        return;
    }
    /* The parent's flock lasts as long as any mapping of its segment. */
    unmap_segment();
    if (!was_wiped && map_zeroes(process, lay_out_rooms(NULL)) == MAP_FAILED)
        process->phase = PHASE_OFF;
    kernel_calls_end();
}

uint64_t segment_directory_id(void)
{
    if (!kernel_calls_begin())
        return 0;
    int saved_errno = errno;
    struct stat directory;
    bool is_seen = syscall(SYS_newfstatat, AT_FDCWD, shim.settings.runtime_dir, &directory, 0) == 0;
    errno = saved_errno;
    kernel_calls_end();
    return is_seen ? hash_add(hash_add(0, directory.st_dev), directory.st_ino) : 0;
}

bool segment_is_of_vfork_parent(void)
{
    if (process_phase() != PHASE_ACTIVE || !kernel_calls_begin())
        return false;
    bool is_parents = syscall(SYS_getpid) != process->name.pid;
    kernel_calls_end();
    return is_parents;
}

void segment_deny_children(void)
{
    is_out_of_reach = true;
    if (process_phase() == PHASE_ACTIVE)
        process_flag(SEGMENT_CHANGED_ROOT);
}

bool segment_remove_if_unused(void)
{
    /* `lockprof run` needs to see it. */
    if (process->flags & SEGMENT_USED_LOCKS || shim.run_token || segment_is_of_vfork_parent() ||
        !kernel_calls_begin())
        return false;
    remove_segment();
    kernel_calls_end();
    return true;
}
