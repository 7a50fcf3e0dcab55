/* Reads a process's entries in /proc. One that cannot be read gives NULL. */
#ifndef LOCKPROF_BASE_PROC_H
#define LOCKPROF_BASE_PROC_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * The id under which /proc shows its memory, program and root: its own, unless its main thread has
 * exited. 0 if no thread runs a program.
 */
int32_t proc_live_thread(int32_t pid);

/* Places in the text of /proc/PID/stat, counted from the name, which may itself have spaces. */
enum {
    STAT_FLAGS = 7,
    STAT_START_TIME = 20,
};

/* The space before that field, or NULL. */
const char *proc_stat_field(const char *stat, int place);

/* When it started, in ticks, which an exec leaves as it is; -1 if it has ended. */
int64_t proc_start_time(int32_t pid);

/* Tells a process from any other, on any machine and at any time. 0 if it has ended. */
uint64_t proc_identity(int32_t pid);

/* Its children, theirs and so on, as int32_t. */
GArray *proc_descendants(int32_t pid);

/* Whether it exists, but /proc is mounted with hidepid and leaves it out. */
bool proc_is_hidden(int32_t pid);

/* The path of its program, as struct proc_mapping would have it. Free it with g_free. */
char *proc_program_path(int32_t pid);

/* One line of its maps. The strings hold until the next. */
struct proc_mapping {
    uint64_t start, end;
    uint64_t offset; /* in the file */
    bool is_executable, is_shared;
    const char *file_id; /* device and inode */
    const char *path;    /* or a name such as "[vdso]" */
};

struct proc_maps;

/* Sets errno if it fails. */
struct proc_maps *proc_maps_open(int32_t pid);
void proc_maps_close(struct proc_maps *maps);

/* Passes over memory without a path or a name. Both this and closing accept NULL. */
bool proc_maps_next(struct proc_maps *maps, struct proc_mapping *mapping);

/* The kernel ends the path of a file that is gone with this. */
#define PROC_DELETED_SUFFIX " (deleted)"

/* A copy without that ending. Free it with g_free. */
char *proc_original_path(const char *path);

#endif
