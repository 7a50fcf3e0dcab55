/*
 * SQLite is known by the bytes that it locks, which its file format fixes, so it may be linked in
 * and stripped. Connections of one process settle their turns in memory. Only the writer's lock on
 * the file then shows, and the others' sleeps in the busy handler.
 */
#ifndef SHIM_SYSTEM_SQLITE_H
#define SHIM_SYSTEM_SQLITE_H

#include "shim/base/support.h"

#include <fcntl.h>

enum sqlite_step {
    SQLITE_NOT_ITS,
    SQLITE_READING, /* as every query does; of interest only if it is refused */
    SQLITE_BEGINS_WRITING,
    SQLITE_ENDS_WRITING,
};

enum sqlite_step sqlite_step_of(const struct flock *range);

extern hidden bool sqlite_is_here;

void sqlite_note_begun(int fd);
void sqlite_note_ended(int fd);

bool sqlite_is_busy_handler(uintptr_t site, uint64_t length_ns);

/* The descriptor of the database that a busy handler waits for; -1 if that cannot be told. */
int sqlite_database_in_use(int last_fd);

#endif
