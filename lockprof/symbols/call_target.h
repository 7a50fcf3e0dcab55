/* Reads where a direct call goes from the instruction itself. */
#ifndef LOCKPROF_SYMBOLS_CALL_TARGET_H
#define LOCKPROF_SYMBOLS_CALL_TARGET_H

#include "lockprof/symbols/elf_file.h"

/*
 * The target of the call that returns to `address`, or 0. On x86-64 the end of another instruction
 * can look like a call, so believe only a target at which a function starts.
 */
uint64_t call_target(const struct elf_file *file, uint64_t address);

#endif
