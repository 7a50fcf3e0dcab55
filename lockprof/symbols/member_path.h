/* Spells the way from a variable to a lock inside it, such as `.shards[3].mutex`. */
#ifndef LOCKPROF_SYMBOLS_MEMBER_PATH_H
#define LOCKPROF_SYMBOLS_MEMBER_PATH_H

#include "lockprof/symbols/debug_info.h"

#include <glib.h>

/* Appends as much of the path as types give, and returns the offset that remains. */
uint64_t append_member_path(struct debug_info *info, Dwarf_Die *variable, uint64_t offset,
                            GString *path);

#endif
