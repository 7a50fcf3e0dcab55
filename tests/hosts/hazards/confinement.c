/* Hosts that give up rights and resources. */
#include "hazard.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ALLOW(call)                                        \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

/* Only what the scenarios themselves need. */
static struct sock_filter allowed_calls[] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
    ALLOW(futex),
    ALLOW(write),
    ALLOW(exit_group),
    ALLOW(clone),
    ALLOW(set_robust_list),
#if __GLIBC_PREREQ(2, 41)
    ALLOW(rt_sigprocmask), /* by fork; on older systems, this shows that the shim makes none */
#endif
    ALLOW(wait4),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
};
static struct sock_fprog filter = {COUNT_OF(allowed_calls), allowed_calls};

static void time_out_on_witness(void)
{
    time_out_on(&witness);
}

static void lock_for_a_while(void)
{
    static pthread_mutex_t busy = PTHREAD_MUTEX_INITIALIZER;
    for (int round = 0; round < 30; round++) {
        for (int i = 0; i < 1000; i++)
            take_and_release(&busy);
        time_out_on(&busy);
        nap_us(5000);
    }
    use_every_primitive();
}

SCENARIO(seccomp_filter)
{
    start_rival();
    SHOW(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L));
    QUIETLY(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
    contend(&witness);
    lock_for_a_while();
    in_child(fork, time_out_on_witness);
}

/* As libseccomp does it: by the system call itself, and for every thread. */
SCENARIO(seccomp_filter_on_all_threads)
{
    start_rival();
    send_rival(use_every_primitive);
    SHOW(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L));
    QUIETLY(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter));
    contend(&witness);
    lock_for_a_while();
}

static atomic_bool is_in_a_call, has_locked;

static void dawdle(long number)
{
    if (number != SYS_futex && !atomic_exchange(&is_in_a_call, true))
        nap_us(50000);
}

static void *lock_for_the_first_time(void *unused)
{
    before_system_call = dawdle;
    time_out_on(&witness);
    is_in_a_call = has_locked = true;
    for (;;)
        nap_us(1000000);
    return unused;
}

SCENARIO(seccomp_filter_while_another_thread_makes_a_call)
{
    start_thread(lock_for_the_first_time, NULL);
    AWAIT(is_in_a_call);
    QUIETLY(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L));
    QUIETLY(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter));
    AWAIT(has_locked);
}

SCENARIO(no_new_privileges_alone)
{
    QUIETLY(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L));
    bear_witness();
    in_child(fork, bear_witness);
}

#ifdef __x86_64__
SCENARIO(seccomp_filter_by_a_bare_instruction)
{
    start_rival();
    QUIETLY(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L));
    long result = SYS_seccomp;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(SECCOMP_SET_MODE_FILTER), "S"(0L), "d"(&filter)
                     : "rcx", "r11", "memory");
    REQUIRE(result == 0);
    contend(&witness);
    lock_for_a_while();
}
#endif

/* Here the shim hears of the filter by no prctl call. */
SCENARIO(seccomp_filter_by_system_calls_alone)
{
    start_rival();
    SHOW(syscall(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L));
    QUIETLY(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0L, &filter));
    contend(&witness);
    lock_for_a_while();
}

static void confine_and_lock(void)
{
    QUIETLY(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L));
    QUIETLY(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
    time_out_on(&witness);
}

/* As sshd does it: the child confines itself before its first lock. */
SCENARIO(seccomp_filter_in_child)
{
    bear_witness();
    in_child(fork, confine_and_lock);
}

/* Strict mode allows read, write and exit, and on x86-64 takes the cycle counter away. */
SCENARIO(seccomp_strict_mode)
{
    bear_witness();
    SHOW(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
    for (int i = 0; i < 100000; i++)
        take_and_release(&witness);
    syscall(SYS_exit, 0);
}

#ifdef __x86_64__
SCENARIO(cycle_counter_forbidden)
{
    bear_witness();
    QUIETLY(pthread_mutex_lock(&witness));
    SHOW(prctl(PR_SET_TSC, PR_TSC_SIGSEGV));
    QUIETLY(pthread_mutex_unlock(&witness));
    lock_for_a_while();
    in_child(fork, time_out_on_witness);
}
#endif

/* The kernel refuses a new user namespace to a process with a second thread. */
SCENARIO(new_namespaces)
{
    time_out_on(&witness);
    SHOW(unshare(CLONE_NEWUSER | CLONE_NEWNS));
    bear_witness();
}

SCENARIO(drops_privileges)
{
    SHOW(setuid(65534));
    bear_witness();
}

/* The jail has the directories that lead to the runtime directory, and must stay empty. */
SCENARIO(changes_root)
{
    char jail[] = "jail-XXXXXX";
    REQUIRE(mkdtemp(jail) != NULL && chdir(jail) == 0);
    REQUIRE(mkdir("dev", 0777) == 0 && mkdir("dev/shm", 0777) == 0);
    if (geteuid() != 0)
        SHOW(unshare(CLONE_NEWUSER));
    QUIETLY(chroot("."));
    in_child(fork, use_every_primitive);
    SHOW(rmdir("/dev/shm"));
    bear_witness();
}

static void lock_under_limit(int resource, rlim_t limit)
{
    start_rival();
    QUIETLY(setrlimit(resource, &(struct rlimit){limit, limit}));
    in_child(fork, use_every_primitive);
    contend(&witness);
    lock_for_a_while();
}

SCENARIO(forbids_files_to_grow)
{
    lock_under_limit(RLIMIT_FSIZE, 0);
}

SCENARIO(forbids_new_descriptors)
{
    lock_under_limit(RLIMIT_NOFILE, 0);
}

SCENARIO(forbids_new_mappings)
{
    lock_under_limit(RLIMIT_AS, 0);
}

static void lock_memory_then_mutex(void)
{
    /* Whether this is allowed depends on the process's size, which the shim does add to. */
    mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT);
    time_out_on(&witness);
}

SCENARIO(locks_its_memory)
{
    bear_witness();
    lock_memory_then_mutex();
    in_child(fork, lock_memory_then_mutex);
}

/* Prints a line, locks in every way for a while, and prints another: for strace to watch. */
SCENARIO(marks_its_steady_state)
{
    start_rival();
    say("steady");
    contend(&witness);
    lock_for_a_while();
    say("ending");
}
