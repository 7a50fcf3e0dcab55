/* What a host asks of syscall() that is no futex call. */
#ifndef SHIM_INTERPOSE_WRAP_PROCESS_H
#define SHIM_INTERPOSE_WRAP_PROCESS_H

long other_syscall(long number, long first, long second, long third, long fourth, long fifth,
                   long sixth);

#endif
