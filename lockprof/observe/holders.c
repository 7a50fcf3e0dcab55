/* Finds who holds a lock, and what that thread is doing while it holds it. */
#include "lockprof/analysis/deadlocks.h"
#include "lockprof/base/clock.h"
#include "lockprof/observe/acquisitions.h"
#include "lockprof/observe/open_files.h"
#include "lockprof/observe/python_threads.h"
#include "lockprof/observe/sampling.h"

#include <errno.h>
#include <unistd.h>

/* Each catch interrupts a holder, so there are no more of them when the observer may spend more. */
#define CATCH_SPACING_NS (10 * MILLISECOND_NS)
#define CATCHES_AT_ONCE 32

static bool may_probe_now(struct sampling *sampling)
{
    int64_t now_ns = monotonic_ns();
    if (sampling->catches_paid_ns > now_ns + CATCHES_AT_ONCE * CATCH_SPACING_NS)
        return false;
    sampling->catches_paid_ns = MAX(sampling->catches_paid_ns, now_ns) + CATCH_SPACING_NS;
    return true;
}

static struct cpu_probe *probe_of(struct sampling *sampling, struct subject *subject,
                                  struct task *task)
{
    struct running_holder *holder = &task->as_holder;
    if (holder->probe || sampling->probes_are_forbidden)
        return holder->probe;
    holder->probe = cpu_probe_open(task->files.tid);
    for (GList *link = subject->active.head; link && !holder->probe && errno == EMFILE;
         link = link->next) {
        struct running_holder *other = &((struct task *)link->data)->as_holder;
        if (other->probe) {
            g_clear_pointer(&other->probe, cpu_probe_close);
            holder->probe = cpu_probe_open(task->files.tid);
        }
    }
    sampling->probes_are_forbidden = !holder->probe && errno != EMFILE && errno != ESRCH;
    return holder->probe;
}

static enum thread_state draw_awake_state(struct sampling *sampling, const struct task *task)
{
    double draw_ns = lockprof_random_uniform(&sampling->random) *
                     (double)(task->recent.running_ns + task->recent.queued_ns);
    return draw_ns < (double)task->recent.queued_ns ? STATE_RUNNABLE : STATE_RUNNING;
}

/* A catch is inside the hold if the lock is still held afterwards, or if its code says so. */
static bool keep_catch(struct sampling *sampling, struct subject *subject, struct task *task,
                       const struct look *waiter, const struct cpu_catch *caught, bool is_held)
{
    struct running_holder *record = &task->as_holder;
    if (!caught->is_caught)
        return false;
    struct stack_walk walk;
    struct seen_stack *stack = look_unwind(sampling, subject, &caught->copy, &walk);
    bool is_inside =
        stack &&
        (is_held ||
         find_acquisition(&subject->space, stack, waiter->lock.global, MODE_EXCLUSIVE).call);
    record->caught = is_inside ? stack : record->caught;
    record->inside += is_inside;
    record->outside += !is_inside;
    return is_inside;
}

/*
 * Where most catches are inside, the holds are long, and the last catch stands in for one that
 * failed. A holder that has just been woken lets go too soon for any catch, but its stack still
 * shows the sleep.
 */
static void catch_running(struct sampling *sampling, struct subject *subject, struct task *task,
                          const struct look *waiter, struct holder *holder)
{
    struct running_holder *record = &task->as_holder;
    bool is_at_last_sleep = record->asleep.stack &&
                            look_finds_stack(sampling, subject, task, &record->asleep) &&
                            read_owner(subject, waiter) == task->own_tid;
    holder->stack = is_at_last_sleep ? record->asleep.stack : holder->stack;
    if (!may_probe_now(sampling)) {
        holder->state = draw_awake_state(sampling, task);
        if (!is_at_last_sleep && record->caught && record->inside >= record->outside)
            holder->stack = record->caught;
        return;
    }
    struct cpu_probe *probe = probe_of(sampling, subject, task);
    if (!probe) {
        sampling->ledger->incidents |=
            sampling->probes_are_forbidden && !is_at_last_sleep ? FOUND_NO_PROBE : 0;
        holder->state = draw_awake_state(sampling, task);
        return;
    }
    struct cpu_catch caught = cpu_probe_collect(probe);
    keep_catch(sampling, subject, task, waiter, &caught, false);
    caught = cpu_probe_catch(probe);
    holder->state = caught.was_on_cpu ? STATE_RUNNING : STATE_RUNNABLE;
    bool is_held = caught.is_caught && read_owner(subject, waiter) == task->own_tid;
    if (is_at_last_sleep && !(is_held && caught.was_on_cpu))
        return;
    bool is_inside = keep_catch(sampling, subject, task, waiter, &caught, is_held);
    if (record->caught && (is_inside || record->inside >= record->outside))
        holder->stack = record->caught;
}

/* The kernel's work for a write is I/O too. One that is awake in a sleep only needs a CPU. */
static void describe_awake(struct holder *holder)
{
    const char *entry = holder->stack->entry;
    entry += g_str_has_prefix(entry, "__libc_") ? strlen("__libc_") : 0;
    if (holder->state != STATE_RUNNING || !entry[0])
        return;
    if (known_name(KNOWN_IO_CALL, entry, "")) {
        holder->state = STATE_IO;
        holder->call = entry;
    } else if (known_name(KNOWN_SLEEP_CALL, entry, "")) {
        holder->state = STATE_RUNNABLE;
    }
}

/* A deadlock may be declared on this, so a read lock in the code must be shown to be this one. */
static bool is_reader(struct sampling *sampling, struct subject *subject, const struct task *task,
                      const struct look *waiter)
{
    struct taking taking =
        find_acquisition(&subject->space, task->look.stack, waiter->lock.global, MODE_READ);
    return taking.names_the_lock ||
           (taking.call && look_finds_address(sampling, subject, task, waiter->lock_address));
}

/* Of all readers, the one that has slept longest. */
static struct task *find_reader(struct sampling *sampling, struct subject *subject,
                                const struct look *waiter)
{
    struct task *reader = NULL;
    int64_t since_ns = monotonic_ns() - STALL_NS;
    const GQueue *queues[] = {&subject->active, &subject->quiet};
    for (size_t i = 0; waiter->since_ns < monotonic_ns() - STALL_NS && i < 2; i++) {
        for (const GList *link = queues[i]->head; link; link = link->next) {
            struct task *task = link->data;
            const struct look *look = &task->look;
            if (look->stack && look->since_ns < since_ns &&
                is_reader(sampling, subject, task, waiter)) {
                reader = task;
                since_ns = look->since_ns;
            }
        }
    }
    return reader;
}

static const struct python_stack *python_stack_of(struct sampling *sampling,
                                                  struct subject *subject, struct task *task)
{
    if (!look_at(sampling, subject, task, true))
        return NULL;
    if (task->look.blocked_in)
        return task->look.stack ? task->look.stack->python : NULL;
    /* It runs, so only what two reads agree on is not torn. */
    const struct python_stack *first = python_read_stack(sampling->python, subject, task);
    return first == python_read_stack(sampling->python, subject, task) ? first : NULL;
}

/* The one thread whose code is inside a hold of that name; the waiter itself only if no other is.
 */
static int32_t find_python_holder(struct sampling *sampling, struct subject *subject,
                                  const struct look *waiter)
{
    g_autoptr(GPtrArray) tasks = subject_tasks(subject);
    int32_t other = 0, own = 0;
    for (guint i = 0; i < tasks->len; i++) {
        struct task *task = tasks->pdata[i];
        const struct python_stack *stack = task->look.stack ? task->look.stack->python : NULL;
        if (!task->has_ended && !task->is_quiet)
            stack = python_stack_of(sampling, subject, task);
        if (!stack || !g_ptr_array_find(stack->held, waiter->python_lock, NULL))
            continue;
        if (task->look.python_lock && task->look.lock_address == waiter->lock_address)
            own = task->own_tid;
        else if (other)
            return OWNER_UNKNOWN;
        else
            other = task->own_tid;
    }
    return other ?: own ?: OWNER_UNKNOWN;
}

/* C frames are kept only if the Python frames were the same before and after they were caught. */
static void catch_running_python(struct sampling *sampling, struct subject *subject,
                                 struct task *task, const struct look *waiter,
                                 struct holder *holder)
{
    const struct python_stack *before = python_read_stack(sampling->python, subject, task);
    struct cpu_probe *probe = may_probe_now(sampling) ? probe_of(sampling, subject, task) : NULL;
    if (probe)
        cpu_probe_collect(probe);
    struct cpu_catch caught = probe ? cpu_probe_catch(probe) : (struct cpu_catch){0};
    holder->state = !probe              ? draw_awake_state(sampling, task)
                    : caught.was_on_cpu ? STATE_RUNNING
                                        : STATE_RUNNABLE;
    const struct python_stack *after = python_read_stack(sampling->python, subject, task);
    struct stack_walk walk;
    struct seen_stack *plain = caught.is_caught && before == after
                                   ? look_unwind(sampling, subject, &caught.copy, &walk)
                                   : NULL;
    if (before != after)
        after = after == python_read_stack(sampling->python, subject, task) ? after : NULL;
    bool is_held =
        after && (waiter->python_lock ? g_ptr_array_find(after->held, waiter->python_lock, NULL)
                                      : read_owner(subject, waiter) == task->own_tid);
    if (is_held)
        holder->stack = seen_stacks_add_python(sampling->stacks, plain, after) ?: holder->stack;
}

/* A thread that is not listed yet is none of these. */
static const struct seen_stack *absent_owner(const struct subject *subject,
                                             const struct look *waiter, int32_t owner)
{
    g_autofree char *name = g_strdup_printf("%d", owner);
    if (owner <= 0 || !waiter->futex.is_private || subject->is_in_other_namespace ||
        waiter->since_ns > monotonic_ns() - STALL_NS ||
        faccessat(subject->directory_fd, name, F_OK, 0) == 0)
        return &absent_owner_stack;
    return getpgid(owner) < 0 && errno == ESRCH ? &ended_owner_stack : &forked_owner_stack;
}

static void describe_sleeping(struct sampling *sampling, struct task *task, struct holder *holder)
{
    const struct look *look = &task->look;
    holder->state = look->blocked_in->state_of_holder;
    holder->call = look->blocked_in->name;
    if (look->call.number == CALL_NONE && look->call.sp && !look->lock.stack &&
        !strchr("Tt", task_state_letter(&task->files)))
        holder->state = STATE_FAULTING;
    if (look->blocked_in->takes_descriptor)
        holder->file =
            file_of_descriptor(sampling->files, &task->files, (int)look->call.arguments[0]);
    if (!look->stack)
        return;
    holder->stack = look->stack;
    task->as_holder.asleep =
        (struct remembered_stack){look->call.sp, look->call.pc, look->stack, 0};
    /* The library's name for a call is the one in the source. */
    if (look->stack->entry[0] && holder->state != STATE_IO && holder->state != STATE_FAULTING)
        holder->call = look->stack->entry;
}

/* Returns the holder's thread if it was seen asleep with the lock held. */
static struct task *find_holder(struct sampling *sampling, struct subject *subject,
                                const struct look *waiter, struct holder *holder)
{
    if (waiter->lock.name) {
        find_other_holder(sampling->other_holders, subject, waiter, holder);
        return NULL;
    }
    if (waiter->python_lock)
        subject->python_holder = find_python_holder(sampling, subject, waiter);
    int32_t owner = read_owner(subject, waiter);
    struct task *task = owner == OWNER_READERS ? find_reader(sampling, subject, waiter)
                                               : subject_task(subject, owner);
    bool is_pythons = waiter->python_lock || waiter->is_on_gil;
    *holder = (struct holder){.tid = task ? task->own_tid : MAX(owner, 0), .call = ""};
    holder->stack = owner == OWNER_NONE                               ? &wake_up_stack
                    : owner == OWNER_READERS || (is_pythons && !task) ? &ownerless_stack
                    : task                                            ? &uncaught_stack
                           : absent_owner(subject, waiter, owner);
    holder->state = owner == OWNER_NONE ? STATE_RUNNABLE : STATE_UNEXPLAINED;
    if (!task || !look_at(sampling, subject, task, true))
        return NULL;
    if (!task->name[0])
        task_read_name(task);
    memcpy(holder->name, task->name, sizeof holder->name);
    if (task->as_holder.lock_address != waiter->lock_address)
        task->as_holder =
            (struct running_holder){task->as_holder.probe, .lock_address = waiter->lock_address,
                                    .hindrance = task->as_holder.hindrance};
    holder->state = STATE_RUNNING;
    bool is_asleep = task->look.blocked_in && read_owner(subject, waiter) == owner;
    if (is_asleep)
        describe_sleeping(sampling, task, holder);
    else if (!task->look.blocked_in && is_pythons)
        catch_running_python(sampling, subject, task, waiter, holder);
    else if (!task->look.blocked_in && owner != OWNER_READERS)
        catch_running(sampling, subject, task, waiter, holder);
    describe_awake(holder);
    holder->state =
        state_behind(&task->as_holder.hindrance, &task->files, task->look.times, holder->state);
    if (!is_pythons)
        holder->taken_at = find_acquisition(&subject->space, holder->stack, waiter->lock.global,
                                            owner == OWNER_READERS ? MODE_READ : MODE_EXCLUSIVE)
                               .call;
    return is_asleep ? task : NULL;
}

/* A lock is asked about once in a moment, however many chains pass through it. */
static const struct hold *hold_of(struct sampling *sampling, struct subject *subject,
                                  struct holds *holds, const struct look *waiter)
{
    for (unsigned i = 0; i < MIN(holds->count, G_N_ELEMENTS(holds->known)); i++)
        if (holds->known[i].lock_address == waiter->lock_address)
            return &holds->known[i];
    struct hold *hold = &holds->known[holds->count++ % G_N_ELEMENTS(holds->known)];
    const struct task *task = find_holder(sampling, subject, waiter, &hold->holder);
    hold->lock_address = waiter->lock_address;
    hold->next = task ? task->look : (struct look){0};
    return hold;
}

void follow_holders(struct sampling *sampling, struct subject *subject, struct holds *holds,
                    struct look waiter, struct chain *chain, struct holder *first)
{
    memset(chain, 0, sizeof *chain);
    *first = (struct holder){0};
    uint64_t addresses[CAUSE_MAX_LINKS] = {0};
    while (waiter.keeps_owner && chain->length < CAUSE_MAX_LINKS) {
        for (uint32_t i = 0; i < chain->length; i++)
            if (addresses[i] == waiter.lock_address)
                return;
        const struct hold *hold = hold_of(sampling, subject, holds, &waiter);
        if (chain->length == 0)
            *first = hold->holder;
        addresses[chain->length] = waiter.lock_address;
        chain->links[chain->length++] = (struct chain_link){waiter.lock, hold->holder.stack};
        chain->state = hold->holder.state;
        chain->call = hold->holder.call;
        chain->file = hold->holder.file;
        waiter = hold->next;
    }
}
