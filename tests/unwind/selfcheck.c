#include "tests/unwind/selfcheck.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unwind.h>

__thread struct trace recorded;
static __thread struct unwind_thread thread;
static atomic_uint visits;

__attribute__((noinline)) void record(void)
{
    errno = EDOM;
    recorded.count = unwind_stack(&thread, recorded.frames, CAPACITY, &recorded.truncated);
    CHECK(errno == EDOM);
}

static _Unwind_Reason_Code compare_frame(struct _Unwind_Context *context, void *position)
{
    size_t *depth = position;
    int is_interrupted;
    uintptr_t pc = _Unwind_GetIPInfo(context, &is_interrupted);
    if (pc && ++*depth > 1) /* ours has one more frame, and the next is at another call */
        CHECK(*depth < recorded.count && recorded.frames[*depth] == pc + is_interrupted);
    return _URC_NO_REASON;
}

static __attribute__((noinline)) void compare_with_libgcc(void)
{
    size_t depth = 0;
    record();
    _Unwind_Backtrace(compare_frame, &depth);
    CHECK(!recorded.truncated && recorded.count == depth + 1);
    visits++;
}

static void check_shapes(void)
{
    for (size_t i = 0; i < 2 * shape_count; i++) {
        visits = 0;
        printf("%s\n", shapes[i / 2].name);
        shapes[i / 2].build(compare_with_libgcc);
        CHECK(visits > 0);
    }
}

static void check_capacity(void)
{
    record();
    size_t whole = recorded.count - 1;
    for (size_t capacity = 0; capacity <= whole + 1; capacity++) {
        uintptr_t frames[CAPACITY] = {0};
        bool truncated;
        size_t count = unwind_stack(&thread, frames, capacity, &truncated);
        CHECK(count == (capacity < whole ? capacity : whole) && frames[count] == 0);
        CHECK(truncated == (capacity < whole));
    }
}

static void *call_library(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library);
    void (*call_back)(visitor *) = (void (*)(visitor *))dlsym(library, "call_back");
    call_back(compare_with_libgcc);
    dlclose(library);
    unwind_forget();
    return (void *)call_back;
}

static void check_reloading(void)
{
    void *first = call_library(SMALL_FRAME_LIBRARY);
    void *second = call_library(LARGE_FRAME_LIBRARY);
    printf("the second library is at %s address\n", first == second ? "the same" : "another");
}

static void *walk_and_forget(void *unused)
{
    for (int i = 0; i < 300; i++) {
        through_mixed_frames(compare_with_libgcc);
        if (i % 4 == 0)
            unwind_forget();
    }
    return unused;
}

static void check_concurrency(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, walk_and_forget, NULL) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

static uintptr_t expected_caller;
static size_t expected_from_root;

static void on_interruption(int number)
{
    (void)number;
    int saved_errno = errno;
    uintptr_t frames[64];
    bool truncated;
    size_t count = unwind_stack(&thread, frames, 64, &truncated);
    CHECK(!truncated && count > expected_from_root);
    CHECK(frames[count - expected_from_root] == expected_caller);
    errno = saved_errno;
    visits++;
}

/* Through the PLT and the vDSO, and through the unwinder itself. */
static void busy_leaf(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    record();
}

#ifdef __x86_64__
/* With the trap flag set, a signal follows every instruction. */
void toggle_trap_flag(void);
__asm__(".text; toggle_trap_flag: .cfi_startproc; pushf; .cfi_adjust_cfa_offset 8;"
        "xorl $0x100, (%rsp); popf; .cfi_adjust_cfa_offset -8; ret; .cfi_endproc");

static void interrupt_often(void)
{
    sigaction(SIGTRAP, &(struct sigaction){.sa_handler = on_interruption}, NULL);
    toggle_trap_flag();
    through_mixed_frames(busy_leaf);
    toggle_trap_flag();
}
#else
static void interrupt_often(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_interruption}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    while (visits < 1000)
        through_mixed_frames(busy_leaf);
    signal(SIGALRM, SIG_IGN);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
}
#endif

static __attribute__((noinline)) void check_interruptions(void)
{
    through_mixed_frames(busy_leaf); /* binds the PLT */
    record();
    expected_caller = recorded.frames[2];
    expected_from_root = recorded.count - 2;
    visits = 0;
    interrupt_often();
    CHECK(visits > 200);
}

int main(void)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    unwind_init();
    check_shapes();
    check_capacity();
    check_reloading();
    check_concurrency();
    check_interruptions();
    check_coroutines();
    check_foreign_code();
    check_stack_use();
    check_confinement();
    puts("all passed");
    return 0;
}
