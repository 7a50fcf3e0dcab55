/* Makes a file of a module that is left only in the memory of a process. */
#ifndef LOCKPROF_SYMBOLS_MEMORY_COPY_H
#define LOCKPROF_SYMBOLS_MEMORY_COPY_H

#include "lockprof/symbols/elf_file.h"
#include "lockprof/symbols/module_identity.h"

/*
 * The copy has the build id, the unwind table, exported and imported names, and the code if that
 * is small. NULL unless a module starts at `start`, of the wanted build if one is given.
 */
struct elf_file *memory_copy_open(const struct module_identity *wanted, uint64_t start);

/* Whether memory_copy_open made this file, which may be NULL. */
bool is_memory_copy(const struct elf_file *file);

/* False if the module at `start` has other segments than `file`, or another build id. */
bool memory_matches(int32_t pid, uint64_t start, const struct elf_file *file);

#endif
