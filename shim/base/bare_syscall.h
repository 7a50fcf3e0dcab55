/* A system call that passes no wrapper, not even the shim's own. */
#ifndef SHIM_BASE_BARE_SYSCALL_H
#define SHIM_BASE_BARE_SYSCALL_H

#include "shim/base/support.h"

#include <sys/syscall.h>

/* Returns a negative error, and leaves errno alone. */
always_inline long bare_syscall_of_six(long number, long first, long second, long third,
                                       long fourth, long fifth, long sixth)
{
#ifdef __x86_64__
    register long r10 __asm__("r10") = fourth;
    register long r8 __asm__("r8") = fifth;
    register long r9 __asm__("r9") = sixth;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = first;
    register long x1 __asm__("x1") = second;
    register long x2 __asm__("x2") = third;
    register long x3 __asm__("x3") = fourth;
    register long x4 __asm__("x4") = fifth;
    register long x5 __asm__("x5") = sixth;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
#endif
}

always_inline long bare_syscall(long number, long first, long second, long third, long fourth)
{
    return bare_syscall_of_six(number, first, second, third, fourth, 0, 0);
}

#endif
