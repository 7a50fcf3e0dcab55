/* Stacks that are small, foreign or full of nonsense. */
#include "shim/base/kernel_calls.h"
#include "tests/unwind/selfcheck.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    GUARD_BYTES = 64 << 10,
    STACK_BYTES = 1 << 20,
    MOST_STACK_USE_BYTES = 1280
};

/*
 * Calls `visit` with the stack pointer at `top` and the frame pointer `fp`, as a hand-made
 * coroutine does. Its table ignores the switch, so a walk takes what lies at `fp` for the next
 * frame.
 */
void call_on_stack(visitor *visit, void *top, uintptr_t fp);

#ifdef __x86_64__
__asm__(".text; call_on_stack: .cfi_startproc; push %rbp; push %rbx; mov %rsp, %rbx;"
        ".cfi_def_cfa %rbp, 16; .cfi_offset %rbp, -16; mov %rsi, %rsp; mov %rdx, %rbp; call *%rdi;"
        "mov %rbx, %rsp; pop %rbx; pop %rbp; ret; .cfi_endproc");
static const uint8_t generated_call[] = {0x50, 0xff, 0xd7, 0x58, 0xc3};
#else
__asm__(".text; .balign 4; call_on_stack: .cfi_startproc; stp x29, x30, [sp, -32]!;"
        "str x19, [sp, 16]; mov x19, sp; .cfi_def_cfa x29, 16; .cfi_offset x29, -16;"
        ".cfi_offset x30, -8; mov sp, x1; mov x29, x2; blr x0;"
        "mov sp, x19; ldr x19, [sp, 16]; ldp x29, x30, [sp], 32; ret; .cfi_endproc");
static const uint32_t generated_call[] = {0xa9bf7bfd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#endif

static char *map_between_guards(size_t size)
{
    char *all = mmap(NULL, size + 2 * GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(all != MAP_FAILED && mprotect(all + GUARD_BYTES, size, PROT_READ | PROT_WRITE) == 0);
    return all + GUARD_BYTES;
}

static void record_deeply(void)
{
    through_mixed_frames(record);
    __asm__ volatile("");
}

/* Real return addresses, pointers in and around the stack, and noise. */
static void walk_over_nonsense(char *top, const struct trace *real)
{
    enum {
        WORDS = 512
    };
    uintptr_t *words = (uintptr_t *)top - WORDS;
    for (int round = 0; round < 2000; round++) {
        for (int i = 0; i < WORDS; i++) {
            uintptr_t noise = (uintptr_t)mrand48() << 32 ^ (uint32_t)mrand48();
            uintptr_t choices[] = {
                real->frames[noise % real->count], real->frames[noise % real->count] + noise % 4096,
                (uintptr_t)(words + noise % (WORDS + 64)), (uintptr_t)top - noise % 32, noise};
            words[i] = choices[lrand48() % 5];
        }
        call_on_stack(record, words, round % 2 ? (uintptr_t)words : words[2]);
        CHECK(recorded.count >= 2);
    }
}

void check_coroutines(void)
{
    static struct trace real;
    char *stack = map_between_guards(STACK_BYTES);
    on_context(record_deeply, stack, STACK_BYTES);
    CHECK(!recorded.truncated && recorded.count == 9);
    real = recorded;

    /* What was readable in the last walk is now gone. */
    char *top = stack + STACK_BYTES - GUARD_BYTES;
    CHECK(munmap(top, GUARD_BYTES) == 0);
    call_on_stack(record_deeply, top, (uintptr_t)top + GUARD_BYTES - 64);
    CHECK(recorded.truncated && recorded.count == 9);

    /* A frame that names itself as its caller. */
    uintptr_t *frame = (uintptr_t *)top - 2;
    frame[0] = (uintptr_t)frame;
    frame[1] = recorded.frames[8];
    call_on_stack(record, frame, (uintptr_t)frame);
    CHECK(recorded.truncated && recorded.count == 3);

    real.frames[real.count++] = frame[1];
    srand48(1);
    walk_over_nonsense(top, &real);
}

void check_foreign_code(void)
{
    char *code = map_between_guards(GUARD_BYTES);
    memcpy(code, generated_call, sizeof generated_call);
    CHECK(mprotect(code, GUARD_BYTES, PROT_READ | PROT_EXEC) == 0);
    __builtin___clear_cache(code, code + sizeof generated_call);
    ((void (*)(visitor *))code)(record_deeply);
    CHECK(recorded.truncated && recorded.count == 8);
}

void check_stack_use(void)
{
    char *stack = map_between_guards(GUARD_BYTES);
    memset(stack, 0x5a, GUARD_BYTES);
    unwind_forget();
    call_on_stack(record, stack + GUARD_BYTES, 0);
    size_t used_bytes = GUARD_BYTES;
    while (stack[GUARD_BYTES - used_bytes] == 0x5a)
        used_bytes--;
    printf("a walk with nothing cached uses %zu bytes of stack\n", used_bytes);
    CHECK(recorded.count == 2 && used_bytes <= MOST_STACK_USE_BYTES);
}

/* An emulator refuses the filter. The walks are then checked without it. */
static void allow_only_exit(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
        puts("no seccomp here");
}

static void *walk_without_system_calls(void *stack)
{
    unwind_forget();
    allow_only_exit();
    record_deeply();
    CHECK(!recorded.truncated);
    kernel_calls_restrict(KERNEL_CALLS_FORBIDDEN);
    call_on_stack(record_deeply, (char *)stack + STACK_BYTES, 0);
    CHECK(recorded.truncated && recorded.count >= 1 && recorded.count < 9);
    record_deeply();
    _exit(recorded.truncated);
}

/* In the child of a fork: on its main thread, and on a thread that has never walked. */
void check_confinement(void)
{
    char *stack = map_between_guards(STACK_BYTES);
    for (int on_new_thread = 0; on_new_thread < 2; on_new_thread++) {
        pthread_t thread;
        pid_t child = fork();
        if (child == 0 && !on_new_thread)
            walk_without_system_calls(stack);
        if (child == 0) {
            CHECK(pthread_create(&thread, NULL, walk_without_system_calls, stack) == 0);
            pthread_join(thread, NULL);
        }
        int status;
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
}
