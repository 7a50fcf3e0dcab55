/*
 * The kernel refuses a wait for a priority-inherit mutex that would close a cycle, or whose owner
 * has ended. glibc then sleeps on a word of its own stack, or up to 2.30 in pause, and mostly
 * keeps no trace of the mutex. So it is looked for in what the thread's code and stack refer to.
 */
#include "lockprof/observe/acquisitions.h"
#include "lockprof/observe/sampling.h"

#include <linux/futex.h>
#include <sys/syscall.h>

enum {
    STACK_WORDS = 256,
    OBJECT_BYTES = 512, /* how far into an object a mutex is looked for */
    LONGEST_CYCLE = 16,
};

bool is_refused_wait(const struct look *look)
{
    enum primitive primitive = look->stack->primitive;
    if (look->stack->is_musl || (primitive != PRIMITIVE_MUTEX && primitive != PRIMITIVE_CONDITION &&
                                 primitive != PRIMITIVE_INLINE_FUTEX))
        return false;
#ifdef SYS_pause
    /* The registers still hold the call that was refused. */
    if (look->call.number == SYS_pause)
        return (look->call.arguments[1] & ~(uint64_t)FUTEX_PRIVATE_FLAG) == FUTEX_LOCK_PI &&
               strcmp(look->stack->entry, "pause") != 0;
#endif
    return (look->futex.command == FUTEX_WAIT || look->futex.command == FUTEX_WAIT_BITSET) &&
           look->futex.expected == 0 &&
           look->futex.word - look->call.sp < look->stack->library_bytes;
}

struct search {
    struct sampling *sampling;
    struct subject *subject;
    int32_t tid; /* of the thread that was refused */
    uint64_t found;
    bool is_in_doubt;
};

static bool inherits_priority(const struct glibc_mutex *mutex)
{
    return has_owner_in_word(mutex) && mutex->kind & MUTEX_INHERITS_PRIORITY;
}

/* Whether the kernel would refuse to wait for a mutex that `owner` holds. */
static bool would_refuse(const struct search *search, int32_t owner)
{
    if (!subject_task(search->subject, owner))
        return true;
    for (int i = 0; i < LONGEST_CYCLE && owner != search->tid; i++) {
        struct task *task = subject_task(search->subject, owner);
        if (!task || !look_at(search->sampling, search->subject, task, true) ||
            !task->look.keeps_owner)
            return false;
        owner = read_owner(search->subject, &task->look);
    }
    return owner == search->tid;
}

/* The refused call has left FUTEX_WAITERS set, unless the thread holds the mutex itself. */
static void search_object(struct search *search, uint64_t address)
{
    uint8_t bytes[OBJECT_BYTES];
    size_t size = address > OBJECT_BYTES && address % 8 == 0
                      ? address_space_read(&search->subject->space, address, bytes, sizeof bytes)
                      : 0;
    struct glibc_mutex mutex;
    for (size_t at = 0; at + sizeof mutex <= size; at += 8) {
        memcpy(&mutex, bytes + at, sizeof mutex);
        if (address + at == search->found || !inherits_priority(&mutex) ||
            !((uint32_t)mutex.word & FUTEX_WAITERS) || mutex.owner == search->tid ||
            !would_refuse(search, mutex.owner))
            continue;
        search->is_in_doubt |= search->found != 0;
        search->found = address + at;
    }
}

uint64_t find_refused_mutex(struct sampling *sampling, struct subject *subject,
                            const struct task *task)
{
    const struct look *look = &task->look;
    struct search search = {sampling, subject, task->own_tid, .found = 0};
    if (!look->is_stack_settled) /* a look at an owner could then lead back here without end */
        return 0;
    uint64_t places[MOST_GLOBALS + STACK_WORDS] = {0};
    uint64_t operand = globals_before_call(&subject->space, look->stack, places);
    operand = look->futex.word ? operand : look->call.arguments[0];
    struct glibc_mutex mutex = {0};
    address_space_read(&subject->space, operand, &mutex, sizeof mutex);
    if (inherits_priority(&mutex) && would_refuse(&search, mutex.owner))
        return operand;
    address_space_read(&subject->space, look->call.sp, places + MOST_GLOBALS,
                       STACK_WORDS * sizeof *places);
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
        search_object(&search, places[i]);
    return search.is_in_doubt ? 0 : search.found;
}
