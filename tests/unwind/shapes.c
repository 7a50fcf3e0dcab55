#include "tests/unwind/shapes.h"

#include <alloca.h>
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

#define FRAME __attribute__((noinline)) static
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

enum {
    STACK_BYTES = 1 << 20
};

static visitor *volatile pending;
static volatile size_t unknown_size = 200;
static _Alignas(4096) char spare_stack[STACK_BYTES];

static void require(int succeeded)
{
    if (!succeeded)
        abort();
}

FRAME void plain(visitor *visit)
{
    visit();
    KEEP(visit);
}

FRAME void with_alloca(visitor *visit)
{
    char *room = alloca(unknown_size);
    plain(visit);
    KEEP(room);
}

/* Over-alignment, alloca and arguments on the stack together make gcc store the CFA in the frame.
 */
__attribute__((noinline)) void realigned_inner(visitor *visit, long a, long b, long c, long d,
                                               long e, long f, long g, long h)
{
    _Alignas(128) long aligned[8] = {a, b, c, d, e, f, g, h};
    char *room = alloca(unknown_size);
    KEEP(aligned);
    with_alloca(visit);
    KEEP(room);
}

FRAME void realigned(visitor *visit)
{
    realigned_inner(visit, 1, 2, 3, 4, 5, 6, 7, (long)unknown_size);
    KEEP(visit);
}

FRAME void large(visitor *visit)
{
    char room[400000];
    KEEP(room);
    realigned(visit);
    KEEP(room);
}

/* An early epilogue makes the compiler remember and restore its state. */
__attribute__((noinline)) void through_mixed_frames(visitor *visit)
{
    char room[64];
    KEEP(room);
    if (__builtin_expect(unknown_size == 0, 1))
        return;
    large(visit);
    KEEP(room);
}

FRAME void recurse(visitor *visit, int depth)
{
    if (depth > 0)
        recurse(visit, depth - 1);
    else
        visit();
    KEEP(visit);
}

static void deep(visitor *visit)
{
    recurse(visit, 900);
}

static int compare_visiting(const void *left, const void *right)
{
    pending();
    return *(const int *)left - *(const int *)right;
}

static void under_qsort(visitor *visit)
{
    int numbers[] = {5, 3, 8, 1, 9, 2, 7};
    pending = visit;
    qsort(numbers, sizeof numbers / sizeof *numbers, sizeof *numbers, compare_visiting);
}

static int visit_module(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)module, (void)size, (void)unused;
    plain(pending);
    return 1;
}

static void under_loader_lock(visitor *visit)
{
    pending = visit;
    dl_iterate_phdr(visit_module, NULL);
}

static void send_inner(void)
{
    raise(SIGUSR2);
}

static void on_signal(int number)
{
    with_alloca(number == SIGUSR1 ? send_inner : pending);
}

static void signal_with(visitor *visit, int number, int flags)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = flags};
    stack_t stack = {.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, old_stack;
    pending = visit;
    require(sigaltstack(&stack, &old_stack) == 0 && sigaction(SIGUSR1, &action, NULL) == 0 &&
            sigaction(SIGUSR2, &action, NULL) == 0 && raise(number) == 0 &&
            sigaltstack(&old_stack, NULL) == 0);
}

static void in_handler(visitor *visit)
{
    signal_with(visit, SIGUSR2, 0);
}

static void in_nested_handlers_on_alternate_stack(visitor *visit)
{
    signal_with(visit, SIGUSR1, SA_ONSTACK);
}

static void *start_thread(void *unused)
{
    through_mixed_frames(pending);
    return unused;
}

static void thread_with(visitor *visit, void *stack)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pending = visit;
    pthread_attr_init(&attributes);
    require(!stack || pthread_attr_setstack(&attributes, stack, STACK_BYTES) == 0);
    require(pthread_create(&thread, &attributes, start_thread, NULL) == 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

static void in_thread(visitor *visit)
{
    thread_with(visit, NULL);
}

#ifndef __SANITIZE_THREAD__ /* its thread-local data alone is larger than the stack */
static void in_thread_with_given_stack(visitor *visit)
{
    thread_with(visit, spare_stack);
}
#endif

/* The library calls back from its constructor, inside dlopen, and again when asked. */
__attribute__((visibility("default"))) void unwind_test_loading(void)
{
    plain(pending);
}

static void in_loaded_library(visitor *visit)
{
    pending = visit;
    void *library = dlopen(SMALL_FRAME_LIBRARY, RTLD_NOW);
    require(library != NULL);
    ((void (*)(visitor *))dlsym(library, "call_back"))(visit);
    dlclose(library);
}

void on_context(visitor *visit, void *stack, size_t size)
{
    static ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, visit, 0);
    require(swapcontext(&caller, &coroutine) == 0);
}

#define SHAPE(function)     \
    {                       \
#function, function \
    }

const struct shape shapes[] = {
    SHAPE(plain),
    SHAPE(with_alloca),
    SHAPE(realigned),
    SHAPE(through_mixed_frames),
    SHAPE(deep),
    SHAPE(under_qsort),
    SHAPE(under_loader_lock),
    SHAPE(in_handler),
    SHAPE(in_nested_handlers_on_alternate_stack),
    SHAPE(in_thread),
#ifndef __SANITIZE_THREAD__
    SHAPE(in_thread_with_given_stack),
#endif
    SHAPE(in_loaded_library),
};
const size_t shape_count = sizeof shapes / sizeof *shapes;
