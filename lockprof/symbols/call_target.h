/* Reads where a call or a jump goes from the instruction itself. */
#ifndef LOCKPROF_SYMBOLS_CALL_TARGET_H
#define LOCKPROF_SYMBOLS_CALL_TARGET_H

#include "lockprof/symbols/elf_file.h"

/*
 * Both are 0 if the instruction does not say. On x86-64 a part of another instruction can look like
 * a branch, so believe only a target at which a function starts, or the slot of an import.
 */
struct branch {
    uint64_t target;
    uint64_t slot; /* where it reads its target from */
};

/* The call that returns to `address`. */
struct branch call_before(const struct elf_file *file, uint64_t address);

/* The jumps in a stretch of code that leave it: a GArray of struct branch. */
GArray *jumps_out_of(const struct elf_file *file, uint64_t start, uint64_t size);

/* The slot that the stub at `address`, in a procedure linkage table, jumps through; or 0. */
uint64_t stub_slot(const struct elf_file *file, uint64_t address);

enum {
    STUB_WORDS = 3
};

/* The same for code that has been read from `address`, of EM_X86_64 or EM_AARCH64. */
uint64_t stub_slot_in_code(unsigned machine, const uint32_t code[STUB_WORDS], uint64_t address);

#endif
