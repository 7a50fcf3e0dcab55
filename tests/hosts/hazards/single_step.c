/*
 * The processor's trap flag delivers a signal after every instruction, so that a handler can do
 * its worst at each point inside the shim, and not merely where a timer happens to strike.
 */
#include "hazard.h"

#ifdef __x86_64__

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>
#include <x86intrin.h>

enum {
    TRAP_FLAG = 0x100,
    PAGE_BYTES = 4096
};

static bool (*at_each_step)(void); /* returns whether to go on stepping */
static volatile long steps;

static void on_trap(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    int saved_errno = errno;
    steps++;
    if (!at_each_step())
        ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
    errno = saved_errno;
}

__attribute__((noinline)) static void step_through(void (*body)(void), bool (*action)(void))
{
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
    at_each_step = action;
    steps = 0;
    __writeeflags(__readeflags() | TRAP_FLAG);
    body();
    __writeeflags(__readeflags() & ~TRAP_FLAG);
}

static pthread_mutex_t *stepped;

static void time_out_on_stepped(void)
{
    time_out_on(stepped);
}

/* Makes a lock that the shim has not met, on a thread that it has. */
static void make_stepped(void)
{
    time_out_on(map_memory(PAGE_BYTES, MAP_PRIVATE));
    stepped = map_memory(PAGE_BYTES, MAP_PRIVATE);
}

static bool lock_another(void)
{
    static pthread_mutex_t another = PTHREAD_MUTEX_INITIALIZER;
    take_and_release(&another);
    return true;
}

SCENARIO(lock_at_every_instruction)
{
    start_rival();
    make_stepped();
    step_through(time_out_on_stepped, lock_another);
    REQUIRE(steps > 50);
    contend(&witness);
}

static long chosen_step;
static sigjmp_buf escape;

/* The steps tried thin out, or the work would grow with the square of the path's length. */
static long step_after(long step)
{
    return step + 1 + step / 6;
}

static bool jump_at_chosen_step(void)
{
    if (steps == chosen_step)
        siglongjmp(escape, 1);
    return true;
}

static void jump_out_and_carry_on(void)
{
    make_stepped();
    if (sigsetjmp(escape, 1) == 0)
        step_through(time_out_on_stepped, jump_at_chosen_step);
    make_stepped();
    time_out_on_stepped();
    use_every_primitive();
}

/* A thread that jumps out of the shim's own work goes unprofiled, so each try has a new one. */
SCENARIO(jump_out_at_any_instruction)
{
    start_rival();
    for (chosen_step = 1; chosen_step < 5000; chosen_step = step_after(chosen_step))
        in_thread(jump_out_and_carry_on);
    contend(&witness);
}

static bool is_child;

/* The child uses a lock in the handler, then resumes whatever the shim was in the middle of. */
static bool fork_at_chosen_step(void)
{
    if (steps < chosen_step)
        return true;
    chosen_step = step_after(chosen_step);
    pid_t child = _Fork();
    is_child = child == 0;
    if (is_child)
        lock_another();
    else
        REQUIRE(status_of(child) == 0);
    return !is_child;
}

SCENARIO(fork_at_any_instruction)
{
    bear_witness();
    make_stepped();
    chosen_step = 1;
    step_through(time_out_on_stepped, fork_at_chosen_step);
    if (is_child)
        _exit(0);
}

static bool unmap_once_unlocked(void)
{
    if (stepped->__data.__lock != 0)
        return true;
    munmap(stepped, PAGE_BYTES);
    return false;
}

static void unlock_stepped(void)
{
    QUIETLY(pthread_mutex_unlock(stepped));
}

static void fail_to_take_stepped(void)
{
    struct timespec deadline = after_ms(CLOCK_REALTIME, 2);
    REQUIRE(pthread_mutex_timedlock(stepped, &deadline) == ETIMEDOUT);
}

/* The next owner may free a mutex at the very instruction that releases it. */
SCENARIO(unmapped_at_its_unlock)
{
    static const int types[] = {PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_RECURSIVE,
                                PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_ADAPTIVE_NP};
    start_rival();
    for (size_t i = 0; i < 2 * COUNT_OF(types); i++) {
        stepped = map_memory(PAGE_BYTES, MAP_PRIVATE);
        init_mutex(stepped, pthread_mutexattr_settype, types[i / 2]);
        QUIETLY(pthread_mutex_lock(stepped));
        if (i % 2)
            send_rival(fail_to_take_stepped);
        step_through(unlock_stepped, unmap_once_unlocked);
        REQUIRE(msync(stepped, PAGE_BYTES, MS_ASYNC) == -1);
    }
    contend(&witness);
}

#endif
