/* All that knows where the C libraries keep the words of their locks. */
#include "lockprof/observe/python_threads.h"
#include "lockprof/observe/sampling.h"

#include <errno.h>
#include <linux/futex.h>

/* glibc's, in bytes. They have not changed since 2.25. */
enum {
    RWLOCK_PHASE = 8,
    RWLOCK_WRITERS = 12,
    MUSL_MUTEX_WORD = 4,
    ROBUST_LIST_OFFSET = -32, /* from a mutex's link to its word */
    DESCRIPTOR_REACH = 1024,  /* how far the robust list may lie from its start, or its join word */
    STREAM_OWNER = 8,
};

bool has_owner_in_word(const struct glibc_mutex *mutex)
{
    return (uint32_t)mutex->kind < 1024 && mutex->kind & (MUTEX_ROBUST | MUTEX_INHERITS_PRIORITY) &&
           mutex->owner > 0 && (mutex->word & FUTEX_TID_MASK) == mutex->owner;
}

/* Where no frame has a name, a mutex is still known by the thread id beside its word. */
static bool looks_like_mutex(const struct subject *subject, struct futex_wait wait)
{
    struct glibc_mutex mutex = {0};
    bool compares = wait.command == FUTEX_WAIT || wait.command == FUTEX_WAIT_BITSET;
    if (!compares || wait.expected == 2 || wait.expected & FUTEX_WAITERS)
        address_space_read(&subject->space, wait.word, &mutex, sizeof mutex);
    return has_owner_in_word(&mutex) ||
           (mutex.word == 2 && mutex.users > 0 && (uint32_t)mutex.kind < 1024 &&
            subject_task(subject, mutex.owner));
}

/* A thread's descriptor is known by the head of its robust list, whose layout is the kernel's. */
static int32_t id_in_descriptor(const struct subject *subject, uint64_t start, bool *is_one)
{
    int64_t words[DESCRIPTOR_REACH / sizeof(int64_t) + 5];
    size_t count = address_space_read(&subject->space, start, words, sizeof words) / sizeof *words;
    for (size_t i = 2; i + 1 < count; i++)
        if ((*is_one = words[i] == ROBUST_LIST_OFFSET && words[i - 2] > 0 && words[i - 1] > 0 &&
                       !words[i + 1]))
            return i > 2 ? (int32_t)words[i - 3] : 0;
    return 0;
}

int32_t thread_of_descriptor(const struct subject *subject, uint64_t descriptor)
{
    return MAX(id_in_descriptor(subject, descriptor, &(bool){false}), 0);
}

/* A join sleeps on a word of the other's descriptor: its id, or from glibc 2.43 a state of 2. */
static bool looks_like_join(const struct subject *subject, struct futex_wait wait)
{
    if (wait.is_private || wait.expected < 2)
        return false;
    bool is_join = wait.expected > 2 && subject_task(subject, (int32_t)wait.expected);
    if (!is_join)
        id_in_descriptor(subject, (wait.word & ~UINT64_C(7)) - DESCRIPTOR_REACH, &is_join);
    return is_join;
}

static int32_t joined_thread(const struct subject *subject, struct futex_wait wait)
{
    int32_t tid = wait.expected > 2
                      ? (int32_t)wait.expected
                      : id_in_descriptor(subject, (wait.word & ~UINT64_C(7)) - DESCRIPTOR_REACH,
                                         &(bool){false});
    return tid > 0 ? tid : -1;
}

/* A condition wait ends by taking its mutex back, and sleeps for that as a mutex does. */
static bool is_retake(const struct seen_stack *stack, struct futex_wait wait)
{
    if (stack->is_musl)
        return wait.expected & FUTEX_WAITERS;
    return wait.command != FUTEX_WAIT_BITSET && wait.command != FUTEX_WAIT_REQUEUE_PI &&
           (wait.command != FUTEX_WAIT || wait.expected == 2 || wait.expected & FUTEX_WAITERS);
}

/* A waiter expects 3 of a word that is set, and 2 of one that is clear. */
static uint64_t rwlock_address(struct futex_wait wait, bool is_reader)
{
    if (is_reader)
        return wait.expected == 3 ? wait.word - RWLOCK_PHASE : wait.word;
    return wait.word - (wait.expected == 3 ? RWLOCK_WRITERS : RWLOCK_PHASE);
}

static enum primitive primitive_of(struct subject *subject, struct look *look,
                                   struct futex_wait wait)
{
    struct seen_stack *stack = look->stack;
    if (stack->primitive == PRIMITIVE_CONDITION && is_retake(stack, wait)) {
        look->lock.traits |= TRAIT_RETAKE;
        return PRIMITIVE_MUTEX;
    }
    if (stack->primitive != PRIMITIVE_INLINE_FUTEX)
        return stack->primitive;
    if (stack->is_musl ? wait.expected == (FUTEX_WAITERS | EBUSY) : looks_like_mutex(subject, wait))
        stack->primitive = PRIMITIVE_MUTEX;
    else if (looks_like_join(subject, wait))
        return PRIMITIVE_JOIN;
    else if (stack->glibc_lock && wait.command == FUTEX_WAIT && wait.expected == 2)
        return PRIMITIVE_GLIBC; /* before 2.34, the function that sleeps is not exported */
    return stack->primitive;
}

static void find_lock(struct look *look, enum primitive primitive, struct futex_wait wait)
{
    static const uint16_t kinds[] = {
        [PRIMITIVE_INLINE_FUTEX] = LOCK_FUTEX,  [PRIMITIVE_GLIBC] = LOCK_GLIBC,
        [PRIMITIVE_SYSCALL] = LOCK_FUTEX,       [PRIMITIVE_MUTEX] = LOCK_MUTEX,
        [PRIMITIVE_READ_LOCK] = LOCK_RWLOCK,    [PRIMITIVE_WRITE_LOCK] = LOCK_RWLOCK,
        [PRIMITIVE_CONDITION] = LOCK_CONDITION, [PRIMITIVE_SEMAPHORE] = LOCK_SEMAPHORE,
        [PRIMITIVE_BARRIER] = LOCK_BARRIER,
    };
    bool is_musl = look->stack->is_musl;
    look->lock.kind = kinds[primitive];
    look->lock_address = wait.word;
    if (primitive == PRIMITIVE_MUTEX) {
        look->lock_address -= is_musl ? MUSL_MUTEX_WORD : 0;
        look->keeps_owner = !is_musl;
    } else if (primitive == PRIMITIVE_GLIBC) {
        look->keeps_owner = look->is_on_stream =
            look->stack->glibc_lock && look->stack->glibc_lock->value;
    } else if (primitive == PRIMITIVE_CONDITION || primitive == PRIMITIVE_BARRIER) {
        look->lock_address &= ~UINT64_C(7); /* it has two words, side by side */
    } else if (look->lock.kind == LOCK_RWLOCK) {
        look->lock.mode = primitive == PRIMITIVE_READ_LOCK ? MODE_READ : MODE_WRITE;
        look->lock_address =
            is_musl ? wait.word : rwlock_address(wait, look->lock.mode == MODE_READ);
        look->keeps_owner = !is_musl;
    }
}

/* Returns false if the thread waits for no lock. */
static bool find_sleep(struct sampling *sampling, struct subject *subject, struct task *task)
{
    struct look *look = &task->look;
    struct system_call call = call_before_restart(&look->call, look->stack, &subject->space);
    look->blocked_in = blocking_call_of(&call);
    look->state = look->blocked_in->state;
    bool is_futex = is_futex_wait(&call);
    if (is_futex)
        look->futex = futex_wait_of(&call, &subject->space);
    if (is_refused_wait(look)) {
        uint64_t mutex = find_refused_mutex(sampling, subject, task);
        find_lock(look, PRIMITIVE_MUTEX, (struct futex_wait){.word = mutex ?: look->call.sp});
        look->keeps_owner = mutex != 0;
        look->lock.traits |= look->stack->primitive == PRIMITIVE_CONDITION ? TRAIT_RETAKE : 0;
        look->state = STATE_WAITING;
        return true;
    }
    if (!look->futex.word) {
        look->state = is_futex ? STATE_UNEXPLAINED : look->state;
        return false;
    }
    enum primitive primitive = primitive_of(subject, look, look->futex);
    if (primitive == PRIMITIVE_JOIN) {
        look->state = STATE_IDLE;
        look->joined_tid = joined_thread(subject, look->futex);
    } else {
        find_lock(look, primitive, look->futex);
    }
    return primitive != PRIMITIVE_JOIN;
}

/* From 3.13 on a thread sleeps on its own stack, just after the address of what it waits for. */
static void identify_python_lock(const struct subject *subject, struct look *look)
{
    const uint64_t most_distance = 8192;
    if (look->lock.kind == LOCK_CONDITION)
        look->keeps_owner = look->is_on_gil =
            python_gil_owner(subject, look->futex.word) != OWNER_UNKNOWN;
    if (look->lock.kind != LOCK_SEMAPHORE || !look->stack->python || !look->stack->python->wanted)
        return;
    look->python_lock = look->stack->python->wanted;
    look->keeps_owner = true;
    look->lock.kind = LOCK_MUTEX;
    if (look->futex.word - look->call.sp < most_distance)
        address_space_read(&subject->space, look->futex.word - sizeof(uint64_t),
                           &look->lock_address, sizeof look->lock_address);
}

void identify_lock(struct sampling *sampling, struct subject *subject, struct task *task)
{
    struct look *look = &task->look;
    if (!look->stack && is_futex_wait(&look->call))
        look->state = STATE_UNEXPLAINED;
    if (!look->stack || !may_be_lock_wait(&look->call) || !find_sleep(sampling, subject, task))
        return;
    look->lock.stack = look->stack;
    if (subject->python)
        identify_python_lock(subject, look);
    struct location global = address_space_locate(&subject->space, look->lock_address);
    enum code_role home = global.file ? global.file->role : ROLE_OTHER;
    if (home == ROLE_LIBC || home == ROLE_LOADER)
        look->lock.kind = LOCK_GLIBC;
    look->lock.global = look->python_lock ? (struct location){0} : global;
    look->lock.is_the_shims = sampling->is_beside_shim && look->lock.kind != LOCK_GLIBC &&
                              look->stack->may_pass_shim &&
                              address_space_has_segment(&subject->space);
}

/* A FILE's lock has the address of its owner's descriptor. */
static int32_t read_stream_owner(const struct subject *subject, uint64_t address)
{
    uint64_t owner;
    if (address_space_read(&subject->space, address + STREAM_OWNER, &owner, sizeof owner) <
        sizeof owner)
        return OWNER_UNKNOWN;
    return owner ? thread_of_descriptor(subject, owner) ?: OWNER_UNKNOWN : OWNER_NONE;
}

int32_t read_owner(const struct subject *subject, const struct look *waiter)
{
    if (waiter->python_lock)
        return subject->python_holder;
    if (waiter->is_on_gil)
        return python_gil_owner(subject, waiter->futex.word);
    if (waiter->is_on_stream)
        return read_stream_owner(subject, waiter->lock_address);
    /* The kind may be LOCK_GLIBC, which says nothing of the layout. */
    return lock_owner_read(subject->space.tid, waiter->lock_address,
                           waiter->lock.mode == MODE_EXCLUSIVE ? LOCK_MUTEX : LOCK_RWLOCK);
}
