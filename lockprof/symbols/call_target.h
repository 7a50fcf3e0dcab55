/* Reads from a file's code where its calls and jumps go. */
#ifndef LOCKPROF_SYMBOLS_CALL_TARGET_H
#define LOCKPROF_SYMBOLS_CALL_TARGET_H

#include "lockprof/symbols/elf_file.h"
#include "lockprof/symbols/machine_code.h"

/* The call that returns to `address`. */
struct branch call_before(const struct elf_file *file, uint64_t address);

/* Whether the code there returns from a signal handler. On aarch64 such code is in no file. */
bool is_signal_return(const struct elf_file *file, uint64_t address);

/* The jumps in a stretch of code that leave it: a GArray of struct branch. */
GArray *jumps_out_of(const struct elf_file *file, uint64_t start, uint64_t size);

/* The set of addresses that at least `least` calls of the file go to directly. */
GHashTable *common_call_targets(const struct elf_file *file, unsigned least);

/* The slot that the stub at `address`, in a procedure linkage table, jumps through; or 0. */
uint64_t stub_slot(const struct elf_file *file, uint64_t address);

#endif
