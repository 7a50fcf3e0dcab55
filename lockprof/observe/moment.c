/* One moment: which threads are looked at, and the time that each look stands for. */
#include "lockprof/analysis/thresholds.h"
#include "lockprof/base/clock.h"
#include "lockprof/base/proc.h"
#include "lockprof/observe/leading_stacks.h"
#include "lockprof/observe/sampling.h"

#define QUIET_AFTER_NS (500 * MILLISECOND_NS)
#define SHORTEST_BIN_NS (100 * MILLISECOND_NS)
/* Any will do: the reader scales these weights to the time that they fill. */
#define STAND_IN_WEIGHT_NS 1e9

enum {
    MOST_ACTIVE = 32,
    LEAST_QUIET = 4,
    MOST_SAMPLES = 2 * MOST_ACTIVE + 16,
    BINS_PER_DOUBLING = 32,
};

struct sample {
    struct time_key key;
    double weight_ns;
    bool has_moved, is_on_two, has_deadline;
    uint64_t lock_address;
    struct chain_key chain;
};

struct moment {
    struct sampling *sampling;
    struct subject *subject;
    bool saw_one_run, saw_one_stuck;
    struct holds holds;
    unsigned count;
    struct sample samples[MOST_SAMPLES];
};

static uint32_t account_of(struct ledger *ledger, struct task *task)
{
    if (!task->account)
        task->account = 1 + ledger_open_account(ledger, task->name, task->own_tid);
    return task->account - 1;
}

static struct span bin_at(int64_t elapsed_ns)
{
    int64_t width_ns = SHORTEST_BIN_NS;
    while (elapsed_ns >= width_ns * 2 * BINS_PER_DOUBLING)
        width_ns *= 2;
    return (struct span){elapsed_ns - elapsed_ns % width_ns, width_ns};
}

/* `together_ns` is the weight of all the moves on the same lock at this moment. */
static void add_time(struct ledger *ledger, const struct sample *sample, double together_ns)
{
    double moved_ns = sample->has_moved ? sample->weight_ns : 0;
    struct account *account = account_at(ledger, sample->key.account);
    account->life_ns += sample->key.account == STAND_IN_ACCOUNT ? 0 : sample->weight_ns;
    account->squares += moved_ns * moved_ns;
    account->moves += sample->has_moved;
    struct time_tally *tally =
        ledger_entry(ledger, &ledger->times, &sample->key, sizeof sample->key);
    if (!tally)
        return;
    tally->weight_ns += sample->weight_ns;
    tally->moved_ns += moved_ns;
    tally->squares += moved_ns * moved_ns;
    tally->products += moved_ns * together_ns;
    tally->looks++;
    tally->has_deadline |= sample->has_deadline;
    if (!sample->key.lock.stack || sample->key.account == STAND_IN_ACCOUNT)
        return;
    struct bin_key key = {sample->key.lock, bin_at(monotonic_ns() - ledger->start_ns)};
    struct bin_tally *bin = ledger_entry(ledger, &ledger->bins, &key, sizeof key);
    if (bin)
        bin->weight_ns += sample->weight_ns;
}

static void add_to_instance(struct moment *moment, const struct task *task,
                            const struct sample *sample)
{
    struct ledger *ledger = moment->sampling->ledger;
    const uint64_t key[] = {sample->lock_address, (uint64_t)moment->subject->pid};
    struct instance *instance = ledger_entry(ledger, &ledger->instances, key, sizeof key);
    if (!instance)
        return;
    uint32_t i = 0;
    while (i < instance->stacks && instance->locks[i].stack != sample->key.lock.stack)
        i++;
    instance->alternates |= i < instance->stacks && i != instance->latest;
    if (i == instance->stacks && i < G_N_ELEMENTS(instance->locks))
        instance->locks[instance->stacks++] = sample->key.lock;
    instance->latest = i;
    instance->weight_ns += sample->weight_ns;
    instance->sleeps += sample->has_moved;
    instance->sleeps_on_two += sample->has_moved && sample->is_on_two;
    instance->first_tid = instance->first_tid ?: task->own_tid;
    instance->has_several_sleepers |= instance->first_tid != task->own_tid;
}

static void find_cause(struct moment *moment, struct task *task, struct sample *sample)
{
    struct holder *first = &task->waits_for;
    follow_holders(moment->sampling, moment->subject, &moment->holds, task->look,
                   &sample->chain.chain, first);
    struct task *holder = subject_task(moment->subject, first->tid);
    sample->chain.holder_account = holder ? account_of(moment->sampling->ledger, holder) : 0;
    sample->chain.taken_at = first->taken_at;
}

static void commit(struct moment *moment)
{
    struct ledger *ledger = moment->sampling->ledger;
    const struct sample *end = moment->samples + moment->count;
    for (const struct sample *sample = moment->samples; sample < end; sample++) {
        double moves_ns = 0, waiters_ns = 0;
        for (const struct sample *other = moment->samples; sample->key.lock.stack && other < end;
             other++) {
            bool is_same_lock = other->lock_address == sample->lock_address;
            waiters_ns += is_same_lock ? other->weight_ns : 0;
            if (other->has_moved &&
                (is_same_lock || other->key.lock.stack == sample->key.lock.stack))
                moves_ns += other->weight_ns;
        }
        add_time(ledger, sample, moves_ns);
        struct chain_tally *chain =
            sample->key.lock.stack && sample->chain.chain.length
                ? ledger_entry(ledger, &ledger->chains, &sample->chain, sizeof sample->chain)
                : NULL;
        if (chain) {
            chain->weight_ns += sample->weight_ns;
            chain->products += sample->weight_ns * waiters_ns;
        }
    }
    moment->count = 0;
}

/* Returns whether the thread has run since it was last measured. */
static bool measure(struct account *account, struct task *task, int64_t now_ns)
{
    const struct cpu_times *times = &task->look.times;
    int64_t running_ns = MAX(times->running_ns - task->measured.running_ns, 0);
    int64_t queued_ns = MAX(times->queued_ns - task->measured.queued_ns, 0);
    account->running_ns += (double)running_ns;
    account->queued_ns += (double)queued_ns;
    account->measured_ns +=
        (double)(task->measured_at_ns ? now_ns - task->measured_at_ns : running_ns + queued_ns);
    task->recent.running_ns += running_ns - task->recent.running_ns / 16;
    task->recent.queued_ns += queued_ns - task->recent.queued_ns / 16;
    task->measured = *times;
    task->measured_at_ns = now_ns;
    return running_ns || queued_ns || task->look.state == STATE_RUNNING;
}

/* A thread that has left a sleep before its deadline was woken, so that sleep is no timer. */
static void note_early_wake(struct ledger *ledger, struct task *task, int64_t now_ns)
{
    struct time_key key = task->counted_as;
    key.account = account_of(ledger, task);
    struct time_tally *tally = now_ns < task->deadline_ns && key.lock.stack
                                   ? ledger_entry(ledger, &ledger->times, &key, sizeof key)
                                   : NULL;
    if (tally)
        tally->was_woken_early = true;
}

static struct seen_process process_of(struct subject *subject)
{
    if (subject->process.pid)
        return subject->process;
    subject->process = (struct seen_process){subject->pid, proc_identity(subject->pid), ""};
    task_read_text(&(struct task_files){subject->directory_fd, .tid = subject->pid}, "comm",
                   subject->process.name, sizeof subject->process.name);
    g_strchomp(subject->process.name);
    return subject->process;
}

static void sample_task(struct moment *moment, struct task *task)
{
    struct ledger *ledger = moment->sampling->ledger;
    if (!look_at(moment->sampling, moment->subject, task, false))
        return;
    if (task->files.restraint)
        ledger->gaps |= task->files.restraint == RESTRAINT_QUOTA ? GAP_QUOTA : GAP_HIDDEN_QUOTA;
    int64_t now_ns = monotonic_ns();
    /* Threads are mostly named early in life. */
    if ((task->looks & (task->looks - 1)) == 0 || task->looks % 256 == 0)
        task_read_name(task);
    struct sample *sample = &moment->samples[moment->count++];
    *sample = (struct sample){
        .key = {task->look.lock, task->look.stack, account_of(ledger, task), task->look.state},
        .weight_ns = (double)(now_ns - task->counted_at_ns),
        .is_on_two = task->look.futex.expected == 2,
        .has_deadline = task->look.futex.has_deadline,
        .lock_address = task->look.lock_address};
    struct account *account = account_at(ledger, sample->key.account);
    if (account->tid) {
        memcpy(account->name, task->name, sizeof account->name);
        account->process = process_of(moment->subject);
    }
    account->looks++;
    if (task->measured_at_ns) {
        moment->sampling->used.running_ns +=
            task->look.times.running_ns - task->measured.running_ns;
        moment->sampling->used.turns += task->look.times.turns - task->measured.turns;
    }
    sample->has_moved = measure(account, task, now_ns);
    moment->saw_one_run |= sample->has_moved;
    if (sample->has_moved)
        note_early_wake(ledger, task, now_ns);
    if (sample->has_moved || task->looks == 0)
        task->deadline_ns = earliest_deadline_ns(&task->look.futex, &moment->subject->space,
                                                 task->looks ? task->counted_at_ns : 0);
    if (moment->subject->is_stopped)
        sample->key = (struct time_key){.account = sample->key.account, .state = STATE_UNEXPLAINED};

    if (task->is_quiet && task->looks == 0) {
        struct sample stand_in = {sample->key, STAND_IN_WEIGHT_NS, .has_moved = true};
        stand_in.key.account = STAND_IN_ACCOUNT;
        add_time(ledger, &stand_in, STAND_IN_WEIGHT_NS);
    } else if (task->is_quiet && sample->has_moved) {
        /* It woke at some time in a long gap. */
        sample->weight_ns /= 2;
        task->counted_as.account = sample->key.account;
        add_time(ledger, &(struct sample){task->counted_as, sample->weight_ns, .has_moved = true},
                 sample->weight_ns);
    }
    task->looks++;
    task->counted_as = sample->key;
    task->counted_at_ns = now_ns;
    task->moved_at_ns = sample->has_moved ? now_ns : task->moved_at_ns;
    bool is_quiet =
        task->is_quiet ? !sample->has_moved : now_ns - task->moved_at_ns > QUIET_AFTER_NS;
    subject_requeue(moment->subject, task, is_quiet);
    if (sample->key.lock.stack)
        add_to_instance(moment, task, sample);
    if (sample->key.lock.stack && moment->sampling->leading)
        leading_stacks_record(moment->sampling->leading, task->name, task->own_tid,
                              &sample->key.lock, sample->weight_ns);
    if (task->look.lock.stack) {
        find_cause(moment, task, sample);
        note_long_hold(ledger, moment->subject, task, now_ns);
        moment->saw_one_stuck |= task->waits_for.tid && now_ns - task->look.since_ns >= STALL_NS;
    }
    if (moment->count == MOST_SAMPLES)
        commit(moment);
}

/* A thread that is looked at goes to the tail of a queue, so each takes its turn. */
static void sample_from(struct moment *moment, GQueue *queue, guint count)
{
    for (guint i = 0; i < count && queue->head && !moment->subject->problem; i++)
        sample_task(moment, queue->head->data);
}

void take_moment(struct sampling *sampling, struct subject *subject, bool of_every_thread)
{
    struct moment moment;
    moment.sampling = sampling;
    moment.subject = subject;
    moment.saw_one_run = moment.saw_one_stuck = false;
    moment.count = moment.holds.count = 0;
    guint most_active = of_every_thread ? G_MAXUINT : MOST_ACTIVE;
    guint active = MIN(subject->active.length, most_active);
    guint quiet =
        MIN(subject->quiet.length, of_every_thread ? G_MAXUINT : LEAST_QUIET + active / 8);
    guint threads = subject->active.length + subject->quiet.length;
    sample_from(&moment, &subject->active, active);
    sample_from(&moment, &subject->quiet, quiet);
    guint found = subject_find_new_tasks(subject);
    sample_from(&moment, &subject->active, MIN(found, most_active));
    commit(&moment);
    bool is_whole = !subject->problem && subject->active.length + subject->quiet.length >= threads;
    subject->moments_unstuck = is_whole && (moment.saw_one_stuck || !moment.saw_one_run)
                                   ? 0
                                   : subject->moments_unstuck + 1;
    if (!subject->moments_unstuck)
        remember_if_stuck(subject);
    subject->may_be_stopped = !moment.saw_one_run;
    sampling->ledger->incidents |= subject->is_stopped ? FOUND_STOPPED : 0;
}

static void close_account(struct ledger *ledger, struct task *task, int64_t now_ns)
{
    double rest_ns = (double)(now_ns - task->counted_at_ns);
    task->counted_at_ns = now_ns;
    if (task->looks == 0) {
        account_at(ledger, STAND_IN_ACCOUNT)->life_ns += rest_ns;
    } else {
        task->counted_as.account = account_of(ledger, task);
        add_time(ledger,
                 &(struct sample){task->counted_as, rest_ns, .has_moved = !task->is_quiet,
                                  .has_deadline = task->look.futex.has_deadline},
                 rest_ns);
    }
    task->account = 0;
}

void close_accounts(struct sampling *sampling, struct subject *subject, int64_t now_ns)
{
    const GQueue *queues[] = {&subject->active, &subject->quiet};
    for (size_t i = 0; i < G_N_ELEMENTS(queues); i++)
        for (const GList *link = queues[i]->head; link; link = link->next)
            close_account(sampling->ledger, link->data, now_ns);
    list_waits(subject, sampling->ledger->waits);
}
