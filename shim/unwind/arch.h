/* All that the unwinder knows of an instruction set. Registers go by their DWARF numbers. */
#ifndef SHIM_UNWIND_ARCH_H
#define SHIM_UNWIND_ARCH_H

#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

/* Compilers find a caller's frame from these alone, except in a prologue or an epilogue. */
struct registers {
    uintptr_t pc;
    uintptr_t sp;
    uintptr_t fp;
};

#if defined(__x86_64__)

enum {
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_RETURN = 16,
    REGISTER_PC = 16,
    REGISTER_COUNT = 17,
    HAS_LINK_REGISTER = 0
};

/* Not needed: tables cover both. */
#define SIGNAL_RETURN_CODE 0
#define PLT_LAST_INSTRUCTION 0

static inline __attribute__((__always_inline__)) struct registers current_registers(void)
{
    struct registers now;
    __asm__ volatile("mov %%rbp, %2; mov %%rsp, %1; lea 0(%%rip), %0"
                     : "=a"(now.pc), "=c"(now.sp), "=d"(now.fp));
    return now;
}

/* Where the kernel saved a register, from the stack pointer of the signal trampoline. */
static inline size_t signal_frame_offset(unsigned number)
{
    static const uint8_t index[REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    return offsetof(ucontext_t, uc_mcontext.gregs) + index[number] * sizeof(greg_t);
}

static inline uintptr_t strip_signature(uintptr_t address)
{
    return address;
}

#elif defined(__aarch64__)

enum {
    REGISTER_FP = 29,
    REGISTER_RETURN = 30,
    REGISTER_SP = 31,
    REGISTER_PC = 32,
    REGISTER_COUNT = 33,
    HAS_LINK_REGISTER = 1
};

/* mov x8, #SYS_rt_sigreturn; svc #0. The kernel's trampoline has no table. */
#define SIGNAL_RETURN_CODE 0xd4000001d2801168
#define PLT_LAST_INSTRUCTION 0xd61f0220 /* br x17 */

static inline __attribute__((__always_inline__)) struct registers current_registers(void)
{
    struct registers now;
    /* Clobbering the link register makes the compiler save it before this point. */
    __asm__ volatile("mov %2, x29; mov %1, sp; adr %0, ."
                     : "=r"(now.pc), "=r"(now.sp), "=r"(now.fp)
                     :
                     : "x30");
    return now;
}

static inline size_t signal_frame_offset(unsigned number)
{
    /* sp and pc follow the 31 general registers. */
    return sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs) + number * sizeof(uint64_t);
}

static inline uintptr_t strip_signature(uintptr_t address)
{
    register uintptr_t link __asm__("x30") = address;
    __asm__("hint #7" : "+r"(link)); /* xpaclri; does nothing without pointer authentication */
    return link;
}

#endif

#endif
