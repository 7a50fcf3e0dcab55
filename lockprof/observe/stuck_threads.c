/* The waits in progress of a process, and whether it stands still as a whole. */
#include "lockprof/analysis/thresholds.h"
#include "lockprof/base/clock.h"
#include "lockprof/base/proc.h"
#include "lockprof/observe/sampling.h"

/* For each few hundred threads. */
#define REMEMBERED_EVERY_NS (100 * MILLISECOND_NS)
#define THREADS_A_STEP 256

/* Threads that are killed wake, and end one by one. */
#define MOMENTS_TO_DIE 2

static bool has_lasted(const struct task *task)
{
    return task->looks > 0 && task->measured_at_ns - task->look.since_ns >= STALL_NS;
}

static bool is_stuck_on_lock(const struct task *task)
{
    return has_lasted(task) && task->look.lock.stack &&
           (task->waits_for.tid || !lock_kind_may_be_idle(task->look.lock.kind));
}

static bool is_in_shared_memory(int32_t pid, uint64_t address)
{
    struct proc_maps *maps = proc_maps_open(pid);
    bool is_shared = !maps;
    for (struct proc_mapping mapping; !is_shared && proc_maps_next(maps, &mapping);)
        is_shared = mapping.is_shared && address >= mapping.start && address < mapping.end;
    proc_maps_close(maps);
    return is_shared;
}

/* No thread waits for input, for a time or for another process. */
static bool stands_still(const struct subject *subject, const GPtrArray *tasks)
{
    for (guint i = 0; i < tasks->len; i++) {
        const struct task *task = tasks->pdata[i];
        if (!has_lasted(task) || !(task->look.lock.stack || task->look.joined_tid) ||
            task->look.futex.has_deadline ||
            (task->look.lock.stack && !task->look.futex.word && task->look.lock.kind != LOCK_MUTEX))
            return false;
    }
    uint64_t checked = 0;
    for (guint i = 0; i < tasks->len; i++) {
        const struct look *look = &((const struct task *)tasks->pdata[i])->look;
        if (!look->joined_tid && !look->futex.is_private && look->futex.word != checked &&
            is_in_shared_memory(subject->pid, checked = look->futex.word))
            return false;
    }
    return tasks->len > 0 && !subject->is_stopped;
}

static struct wait_in_progress wait_of(const struct subject *subject, const struct task *task)
{
    const struct look *look = &task->look;
    struct wait_in_progress wait = {look->lock,
                                    task->own_tid,
                                    subject->pid,
                                    .duration_ns = MAX(task->measured_at_ns - look->since_ns, 0),
                                    .seen_ns = task->measured_at_ns,
                                    .has_deadline = look->futex.has_deadline,
                                    .holder = task->waits_for};
    memcpy(wait.name, task->name, sizeof wait.name);
    if (!look->joined_tid)
        return wait;
    const struct task *joined = subject_task(subject, look->joined_tid);
    wait.joining = look->stack;
    wait.holder = (struct holder){.tid = joined ? joined->own_tid : 0};
    if (joined)
        memcpy(wait.holder.name, joined->name, sizeof wait.holder.name);
    return wait;
}

/* Returns whether any thread is stuck. A join is listed only then, as it may close a cycle. */
static bool add_waits(const struct subject *subject, GArray *waits)
{
    g_autoptr(GPtrArray) tasks = subject_tasks(subject);
    bool is_in_standstill = stands_still(subject, tasks), is_stuck = is_in_standstill;
    for (guint i = 0; i < tasks->len; i++)
        is_stuck |= is_stuck_on_lock(tasks->pdata[i]);
    for (guint i = 0; i < tasks->len; i++) {
        const struct task *task = tasks->pdata[i];
        if (!task->look.lock.stack && !(is_stuck && task->look.joined_tid && has_lasted(task)))
            continue;
        struct wait_in_progress wait = wait_of(subject, task);
        wait.is_in_standstill = is_in_standstill;
        g_array_append_val(waits, wait);
    }
    return is_stuck;
}

void list_waits(const struct subject *subject, GArray *waits)
{
    add_waits(subject, waits);
}

void remember_if_stuck(struct subject *subject)
{
    int64_t now_ns = monotonic_ns();
    guint threads = subject->active.length + subject->quiet.length;
    if (now_ns - subject->checked_at_ns < REMEMBERED_EVERY_NS * (1 + threads / THREADS_A_STEP))
        return;
    subject->checked_at_ns = now_ns;
    g_array_set_size(subject->last_waits, 0);
    if (!add_waits(subject, subject->last_waits))
        g_array_set_size(subject->last_waits, 0);
}

void leave_last_waits(struct ledger *ledger, const struct subject *subject)
{
    if (subject->moments_unstuck <= MOMENTS_TO_DIE)
        g_array_append_vals(ledger->last_waits, subject->last_waits->data,
                            subject->last_waits->len);
}
