/* One look at one thread. Reading is a race, so a stack counts only if the thread stayed put. */
#include "lockprof/base/clock.h"
#include "lockprof/observe/python_threads.h"
#include "lockprof/observe/sampling.h"

#include <errno.h>

enum {
    STACK_MARGIN_BYTES = 256,
    UNSURE_MARGIN_BYTES = 16384,
    TRIES = 3,
    COPY_EVERY = 4, /* of the sleeps at a place that has always had one stack */
};

static bool same_times(const struct cpu_times *a, const struct cpu_times *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

static bool same_call(const struct system_call *a, const struct system_call *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

struct seen_stack *look_unwind(struct sampling *sampling, struct subject *subject,
                               const struct stack_copy *copy, struct stack_walk *walk)
{
    address_space_refresh(&subject->space, false);
    stack_walk(&subject->space, copy, walk);
    /* It may have ended in a library that was loaded a moment ago. */
    if (walk->end == END_LOST && address_space_refresh(&subject->space, true))
        stack_walk(&subject->space, copy, walk);
    return seen_stacks_intern(sampling->stacks, walk);
}

static struct stack_copy read_stack(struct sampling *sampling, const struct subject *subject,
                                    const struct task *task, uint64_t sp, uint64_t pc)
{
    size_t size = address_space_read(&subject->space, sp, sampling->stack_bytes,
                                     MIN(task->stack_end - sp - 1, STACK_COPY_BYTES));
    return (struct stack_copy){pc, sp, .bytes = sampling->stack_bytes, .size = size};
}

bool look_finds_stack(struct sampling *sampling, struct subject *subject, const struct task *task,
                      const struct remembered_stack *sleep)
{
    struct stack_copy copy = read_stack(sampling, subject, task, sleep->sp, sleep->pc);
    struct stack_walk walk;
    stack_walk(&subject->space, &copy, &walk);
    return walk.depth == sleep->stack->depth && walk.depth > sleep->stack->library_depth + 1 &&
           memcmp(walk.frames, sleep->stack->frames, walk.depth * sizeof(void *)) == 0;
}

bool look_finds_address(struct sampling *sampling, const struct subject *subject,
                        const struct task *task, uint64_t address)
{
    struct stack_copy copy = read_stack(sampling, subject, task, task->look.call.sp, 0);
    return memmem(copy.bytes, copy.size, &address, sizeof address);
}

/* Returns whether the copy is of the sleep that `look` describes. */
static bool copy_stack(struct sampling *sampling, struct subject *subject, struct task *task,
                       struct look *look, struct stack_copy *copy)
{
    *copy = read_stack(sampling, subject, task, look->call.sp, look->call.pc);
    sampling->python_stack =
        subject->python ? python_read_stack(sampling->python, subject, task) : NULL;
    struct cpu_times after;
    if (task_read_times(&task->files, &after) != 0 || after.turns != look->times.turns)
        return false;
    /* Its running time grows if it fell asleep between the first two reads. */
    struct system_call again;
    if (!same_times(&after, &look->times) &&
        (task_read_call(&task->files, &again) != 0 || !same_call(&again, &look->call)))
        return false;
    look->times = after;
    return true;
}

/* The first copy of a thread's stack shows how much of it later ones need. */
static void remember_stack_end(struct task *task, const struct stack_walk *walk)
{
    bool is_sure = walk->end == END_OUTERMOST;
    task->stack_end = walk->end == END_OF_ROOM
                          ? 0
                          : walk->last_sp + (is_sure ? STACK_MARGIN_BYTES : UNSURE_MARGIN_BYTES);
}

/*
 * A sleep too short to copy a stack in keeps its weight. It borrows the stack of the thread's last
 * sleep at the same instruction and depth, or else of another on the same word a moment later.
 * So do most fresh sleeps at a place whose stack never differs; one that lasts is copied later.
 */
static void take_stack(struct sampling *sampling, struct subject *subject, struct task *task,
                       struct look *look, bool is_fresh)
{
    struct remembered_stack *memory =
        &task->remembered[(look->call.sp / 16 ^ look->call.pc) % G_N_ELEMENTS(task->remembered)];
    bool is_remembered = memory->sp == look->call.sp && memory->pc == look->call.pc;
    if (!subject->space.listed_at_ns)
        address_space_refresh(&subject->space, false);
    /* All Python code sleeps in the same C code. */
    bool is_python = python_attach(subject, sampling->ledger);
    if (!is_python && is_remembered && is_fresh && memory->repeats >= COPY_EVERY &&
        ++memory->repeats % COPY_EVERY) {
        look->stack = memory->stack;
        return;
    }
    struct stack_copy copy;
    struct look later = *look;
    look->is_stack_settled = copy_stack(sampling, subject, task, look, &copy);
    bool is_copied = look->is_stack_settled;
    for (int i = 1; i < TRIES && !is_copied && !is_remembered; i++)
        is_copied = task_read_times(&task->files, &later.times) == 0 &&
                    task_read_call(&task->files, &later.call) == 0 &&
                    later.call.pc == look->call.pc && later.call.sp == look->call.sp &&
                    copy_stack(sampling, subject, task, &later, &copy);
    if (!is_copied) {
        look->stack = is_remembered ? memory->stack : NULL;
        return;
    }
    struct stack_walk walk;
    look->stack = look_unwind(sampling, subject, &copy, &walk);
    remember_stack_end(task, &walk);
    unsigned repeats = is_remembered && memory->stack == look->stack ? memory->repeats : 0;
    *memory =
        (struct remembered_stack){copy.sp, copy.pc, look->stack, repeats + (repeats < COPY_EVERY)};
    if (look->stack)
        look->stack = seen_stacks_add_python(sampling->stacks, look->stack, sampling->python_stack);
    if ((copy.size == 0 || !look->stack) && may_be_lock_wait(&look->call))
        sampling->ledger->incidents |= FOUND_UNREADABLE_STACK;
}

/* Go's threads sleep when they have no goroutine; a 32-bit program numbers its calls otherwise. */
static bool is_beyond_sight(struct sampling *sampling, struct subject *subject, struct look *look)
{
    bool may_be_32_bit = look->call.sp <= UINT32_MAX;
    if (!may_be_32_bit && !may_be_lock_wait(&look->call))
        return false;
    address_space_refresh(&subject->space, false);
    const struct code_file *file = address_space_locate(&subject->space, look->call.pc).file;
    if (file && file->is_go) {
        sampling->ledger->go_program = file;
        look->state = STATE_IDLE;
        return true;
    }
    if (!may_be_32_bit || (file && file->machine != EM_NONE && file->role != ROLE_KERNEL))
        return false;
    sampling->ledger->incidents |= look->call.sp ? FOUND_FOREIGN_CODE : 0;
    look->state = STATE_UNEXPLAINED;
    look->blocked_in = blocking_call_of(&(struct system_call){.number = CALL_NONE});
    return true;
}

static void settle_system_lock(const struct sampling *sampling, struct subject *subject,
                               struct look *look)
{
    look->lock.stack = look->stack;
    look->state = STATE_WAITING;
    look->lock.is_the_shims = sampling->is_beside_shim && look->stack &&
                              (look->stack->may_pass_shim || !look->keeps_owner) &&
                              look->lock.kind != LOCK_KERNEL &&
                              address_space_has_segment(&subject->space);
    if (!look->stack)
        look->lock = (struct lock_ref){0};
}

static void explain(struct sampling *sampling, struct subject *subject, struct task *task,
                    bool wants_stack, bool is_fresh)
{
    struct look *look = &task->look;
    look->blocked_in = blocking_call_of(&look->call);
    look->state = look->blocked_in->state;
    look->is_stack_settled = task->files.restraint || is_beyond_sight(sampling, subject, look);
    if (look->is_stack_settled)
        return;
    /* First, since to read a stack may itself wait for the lock of the address space. */
    bool is_system_lock = find_system_lock(sampling, subject, task);
    take_stack(sampling, subject, task, look, is_fresh && !wants_stack);
    if (is_system_lock || find_backing_off(look))
        settle_system_lock(sampling, subject, look);
    else
        identify_lock(sampling, subject, task);
}

static bool give_up(struct subject *subject, struct task *task, int problem)
{
    /* The files of a thread that has ended belong to root. */
    if (problem == ESRCH || strchr("ZX", task_state_letter(&task->files)))
        subject_lose_task(subject, task);
    else if (problem == EACCES || problem == EPERM)
        subject->problem = problem;
    return false;
}

bool look_at(struct sampling *sampling, struct subject *subject, struct task *task,
             bool wants_stack)
{
    struct look *look = &task->look;
    struct cpu_times times;
    int problem = task_read_times(&task->files, &times);
    if (problem)
        return give_up(subject, task, problem);
    bool is_unmoved = look->blocked_in && same_times(&times, &look->times);
    bool is_complete = look->is_stack_settled || (look->state == STATE_RUNNING && !wants_stack);
    /* An active thread may have been woken, which shows in its times only once it has run. */
    if (is_unmoved && is_complete && task->is_quiet && !wants_stack)
        return true;
    struct system_call call;
    if ((problem = task_read_call(&task->files, &call)))
        return give_up(subject, task, problem);
    if (call.number != CALL_RUNNING && !call.sp && strchr("ZX", task_state_letter(&task->files)))
        return give_up(subject, task, ESRCH);
    is_unmoved &= same_call(&call, &look->call);
    if (is_unmoved && is_complete)
        return true;
    *look = (struct look){times, call, is_unmoved ? look->since_ns : monotonic_ns(),
                          .state = STATE_RUNNING};
    if (call.number != CALL_RUNNING)
        explain(sampling, subject, task, wants_stack, !is_unmoved);
    return true;
}
