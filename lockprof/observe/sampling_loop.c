#include "lockprof/observe/sampling_loop.h"

#include "lockprof/base/clock.h"
#include "lockprof/observe/cpus.h"
#include "lockprof/observe/leading_stacks.h"
#include "lockprof/observe/open_files.h"
#include "lockprof/observe/python_threads.h"

#include <errno.h>
#include <unistd.h>

#define STEERING_PERIOD_NS (100 * MILLISECOND_NS)
#define REPAYING_PERIODS 10
#define MOST_REPAID 0.4 /* of a period's budget */
#define MOST_WITH_IDLE_CPU_PCT 9.0
#define BUSY_CPUS 0.5
#define BRIEF_TURN_NS (200 * MICROSECOND_NS)
#define LONGEST_INTERVAL_NS (10.0 * SECOND_NS)
#define CHILDREN_PERIOD_NS (100 * MILLISECOND_NS)

enum {
    STEERING_MOMENTS = 4,
    MOST_SUBJECTS = 128,
    SUBJECTS_PER_MOMENT = 16,
    AFFINITIES_READ = 64,
};

int sampling_loop_init(struct sampling_loop *loop, int32_t pid, double target_pct)
{
    struct sampling *sampling = &loop->sampling;
    sampling->code_files = code_files_new();
    sampling->stacks = seen_stacks_new();
    sampling->files = file_names_new();
    sampling->other_holders = other_holders_new();
    sampling->python = python_store_new();
    sampling->random.state = g_random_int();
    sampling->ledger = ledger_new();
    loop->pid = pid;
    loop->machine_times = machine_times_read();
    loop->period_times = g_array_ref(loop->machine_times);
    loop->target_pct = target_pct;
    loop->controller = (struct lockprof_interval_controller){.interval = 10.0 * MILLISECOND_NS,
                                                             .min_interval = MILLISECOND_NS,
                                                             .max_interval = LONGEST_INTERVAL_NS,
                                                             .target_pct = target_pct};
    loop->last_moment_ns = sampling->ledger->start_ns;
    struct subject *subject = subject_open(pid, sampling->code_files);
    if (!subject)
        return errno;
    g_queue_push_tail(&loop->subjects, subject);
    return 0;
}

static void drop_subject(void *subject)
{
    python_detach(subject);
    subject_close(subject);
}

void sampling_loop_clear(struct sampling_loop *loop)
{
    g_queue_clear_full(&loop->subjects, drop_subject);
    ledger_free(loop->sampling.ledger);
    g_array_unref(loop->machine_times);
    g_array_unref(loop->period_times);
    leading_stacks_free(loop->sampling.leading);
    g_hash_table_unref(loop->sampling.stacks);
    g_hash_table_unref(loop->sampling.files);
    python_store_free(loop->sampling.python);
    other_holders_free(loop->sampling.other_holders);
    g_hash_table_unref(loop->sampling.code_files);
}

static gint has_other_pid(gconstpointer subject, gconstpointer pid)
{
    return ((const struct subject *)subject)->pid != *(const int32_t *)pid;
}

static void adopt_children(struct sampling_loop *loop)
{
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(int32_t));
    for (const GList *link = loop->subjects.head; link; link = link->next)
        subject_list_children(link->data, pids);
    for (guint i = 0; i < pids->len; i++) {
        int32_t pid = g_array_index(pids, int32_t, i);
        if (pid == getpid() || g_queue_find_custom(&loop->subjects, &pid, has_other_pid))
            continue;
        bool has_room = loop->subjects.length < MOST_SUBJECTS;
        struct subject *child = has_room ? subject_open(pid, loop->sampling.code_files) : NULL;
        if (child)
            g_queue_push_head(&loop->subjects, child);
        else if (!has_room || errno != ESRCH)
            loop->sampling.ledger->incidents |= has_room ? FOUND_RIGHT_LOST : FOUND_FULL_TABLE;
    }
}

static void count_cpus(struct sampling_loop *loop)
{
    int32_t tids[AFFINITIES_READ];
    size_t count = 0;
    for (const GList *each = loop->subjects.head; each; each = each->next) {
        const struct subject *subject = each->data;
        for (const GList *link = subject->active.head; link && count < AFFINITIES_READ;
             link = link->next)
            tids[count++] = ((const struct task *)link->data)->files.tid;
    }
    loop->cpus = cpus_allowed(tids, count, &loop->cpu_set) ?: loop->cpus;
}

/* Returns false if the process is over. */
static bool visit(struct sampling_loop *loop, struct subject *subject, bool of_every_thread)
{
    struct ledger *ledger = loop->sampling.ledger;
    enum subject_change change = subject_check(subject);
    if (change == SUBJECT_ENDED) {
        ledger->incidents |= subject->problem == ESRCH ? 0 : FOUND_RIGHT_LOST;
        if (subject->problem == ESRCH)
            leave_last_waits(ledger, subject);
        if (subject->pid == loop->pid)
            loop->ended_at_ns = monotonic_ns();
        return false;
    }
    ledger->incidents |=
        change == SUBJECT_REPLACED && subject->pid == loop->pid && !loop->expects_exec ? FOUND_EXEC
                                                                                       : 0;
    if (change == SUBJECT_REPLACED) {
        python_detach(subject);
        subject->process.pid = 0;
    }
    take_moment(&loop->sampling, subject, of_every_thread);
    return true;
}

/*
 * On a full machine, all that the observer takes is taken from the process. So it is where busy
 * threads hand over in brief turns: each then finds the observer on the CPU that was idle.
 */
static double allowed_pct(struct sampling_loop *loop, int64_t period_ns)
{
    struct cpu_times used = loop->sampling.used;
    loop->sampling.used = (struct cpu_times){0};
    bool hands_over_often = (double)used.running_ns > BUSY_CPUS * (double)period_ns &&
                            used.running_ns / MAX(used.turns, 1) < BRIEF_TURN_NS;
    if (!loop->spends_idle_cpu)
        return loop->target_pct;
    g_autoptr(GArray) before = loop->period_times;
    loop->period_times = machine_times_read();
    struct machine_time time = machine_time_between(before, loop->period_times, &loop->cpu_set);
    double idle_pct =
        100.0 * CPU_COUNT(&loop->cpu_set) * (double)time.unused_ns / (double)MAX(time.all_ns, 1);
    return CLAMP(hands_over_often ? 0 : idle_pct / 2, loop->target_pct, MOST_WITH_IDLE_CPU_PCT);
}

/* The thread does nothing else, so all its CPU time is cost, the waking included. */
static void steer(struct sampling_loop *loop, int64_t now_ns)
{
    int64_t cpu_ns = thread_cpu_ns(), cost_ns = loop->cpu_ns ? cpu_ns - loop->cpu_ns : 0;
    loop->cpu_ns = cpu_ns;
    loop->sampling.ledger->cost_ns += cost_ns;
    loop->period_cost_ns += cost_ns;
    loop->period_start_ns = loop->period_start_ns ?: now_ns;
    int64_t period_ns = now_ns - loop->period_start_ns;
    if (++loop->period_moments < STEERING_MOMENTS || period_ns < STEERING_PERIOD_NS)
        return;
    /* A program's first stacks cost much, but only once: that is paid back a little at a time. */
    double target_pct = allowed_pct(loop, period_ns),
           budget_ns = target_pct / 100 * (double)period_ns;
    loop->debt_ns = MAX(loop->debt_ns + (double)loop->period_cost_ns - budget_ns, 0);
    loop->controller.target_pct =
        target_pct * (1 - MIN(loop->debt_ns / budget_ns / REPAYING_PERIODS, MOST_REPAID));
    loop->controller.max_interval = MIN(2 * loop->controller.interval, LONGEST_INTERVAL_NS);
    lockprof_interval_controller_step(&loop->controller, (double)loop->period_cost_ns,
                                      (double)period_ns);
    loop->period_start_ns = now_ns;
    loop->period_cost_ns = loop->period_moments = 0;
}

int64_t sampling_loop_step(struct sampling_loop *loop, bool of_every_thread)
{
    struct ledger *ledger = loop->sampling.ledger;
    int64_t now_ns = monotonic_ns();
    double gap_ns = (double)(now_ns - loop->last_moment_ns);
    ledger->gap_squares += gap_ns * gap_ns;
    ledger->moments++;
    loop->last_moment_ns = now_ns;
    for (guint left = MIN(loop->subjects.length, SUBJECTS_PER_MOMENT); left > 0; left--) {
        struct subject *subject = g_queue_pop_head(&loop->subjects);
        if (visit(loop, subject, of_every_thread))
            g_queue_push_tail(&loop->subjects, subject);
        else
            drop_subject(subject);
    }
    if (loop->follows_children && now_ns >= loop->next_children_ns) {
        adopt_children(loop);
        loop->next_children_ns = now_ns + CHILDREN_PERIOD_NS;
    }
    /* A program sets its affinity early, if at all. */
    if (now_ns >= loop->next_cpus_ns) {
        count_cpus(loop);
        loop->next_cpus_ns = now_ns + (loop->next_cpus_ns ? SECOND_NS : CHILDREN_PERIOD_NS);
    }
    steer(loop, now_ns);
    /* Random gaps keep a periodic program from always being seen in one phase. */
    return (int64_t)(loop->controller.interval *
                     (0.5 + lockprof_random_uniform(&loop->sampling.random)));
}

struct ledger *sampling_loop_take(struct sampling_loop *loop)
{
    struct ledger *ledger = loop->sampling.ledger, *next = ledger_new();
    ledger->end_ns = loop->ended_at_ns ? MAX(loop->ended_at_ns, ledger->start_ns) : next->start_ns;
    ledger->cpus = loop->cpus;
    g_autoptr(GArray) before = loop->machine_times;
    loop->machine_times = machine_times_read();
    ledger->machine = machine_time_between(before, loop->machine_times, &loop->cpu_set);
    for (const GList *link = loop->subjects.head; link; link = link->next) {
        close_accounts(&loop->sampling, link->data, ledger->end_ns);
        carry_long_holds(ledger, next, link->data);
    }
    loop->sampling.ledger = next;
    return ledger;
}
