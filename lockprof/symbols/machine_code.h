/*
 * Decodes the few instructions that lockprof needs, of EM_X86_64 and EM_AARCH64. Code is read
 * backwards from where an instruction ends, as a return address gives that.
 */
#ifndef LOCKPROF_SYMBOLS_MACHINE_CODE_H
#define LOCKPROF_SYMBOLS_MACHINE_CODE_H

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    LONGEST_CALL = 7,
    STUB_WORDS = 3,
    X86_CALL = 0xe8,
};

/* The end of an instruction. LONGEST_CALL bytes before `bytes` must be readable, and one after. */
struct code_end {
    unsigned machine;
    const uint8_t *bytes;
    uint64_t address;
};

/*
 * Both are 0 if the instruction does not say. On x86-64 a part of another instruction can look like
 * a branch, so believe only a target at which a function starts, or the slot of an import.
 */
struct branch {
    uint64_t target;
    uint64_t slot; /* where it reads its target from */
};

/* How far apart the ends of instructions can be; 0 for a machine that is not known. */
unsigned code_step(unsigned machine);

/* A quick look at whether a direct call could end here. */
static inline bool code_may_call(unsigned machine, const uint8_t *end)
{
    return machine != EM_X86_64 || end[-5] == X86_CALL;
}

struct branch code_call(struct code_end end);
struct branch code_jump(struct code_end end);
bool code_calls_indirectly(struct code_end end);

/* The global whose address the instruction takes, or 0. Only x86-64 does that in one. */
uint64_t code_address_taken(struct code_end end);

/* The slot that a stub of the procedure linkage table, read from `address`, jumps through; or 0. */
uint64_t code_stub_slot(unsigned machine, const uint32_t code[STUB_WORDS], uint64_t address);

#endif
