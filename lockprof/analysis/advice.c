#include "lockprof/analysis/advice.h"

#include "lockprof/analysis/causes.h"
#include "lockprof/analysis/culprit.h"
#include "lockprof/analysis/known_frames.h"
#include "lockprof/analysis/thresholds.h"
#include "lockprof/base/names.h"
#include "lockprof/base/units.h"

#define LOCK_COLUMNS 30

struct subject {
    const struct summary *summary;
    const struct profile *profile;
    const struct profile_lock *lock;
    const struct group *totals;
    const struct behaviour *behaviour;
    const GArray *causes;
};

static double value_of(const struct group *group, enum metric metric)
{
    return (double)group->metrics[metric].value;
}

/* 0 if nothing was counted. */
static double mean_of(const struct group *group, enum metric time, enum metric count)
{
    return value_of(group, count) > 0 ? value_of(group, time) / value_of(group, count) : 0;
}

bool is_notable_wait(const struct profile *profile, int64_t wait_ns)
{
    /* Another tool's profile may be of a sample of the waits, or of an unknown time. */
    return wait_ns > 0 &&
           (!profile->has_intervals ||
            (double)wait_ns >= NOTABLE_THREADS * (double)profile_duration_ns(profile));
}

/* The GIL changes hands at every call that blocks, so even a quiet server waits a little for it. */
int64_t telling_wait_ns(const struct profile *profile, const struct group *lock)
{
    const char *name = profile_lock_at(profile, lock->key.lock)->name;
    bool is_gil =
        known_name(KNOWN_GIL_HOME, name, "") || g_str_has_prefix(name, NAME_RUNTIME_MUTEX);
    int64_t wait_ns = lock->metrics[METRIC_WAIT_NS].value;
    return is_gil && (double)wait_ns < NOTABLE_GIL_THREADS * (double)profile_duration_ns(profile)
               ? 0
               : wait_ns;
}

bool wait_matters(const struct profile *profile, const struct group *lock)
{
    int64_t wait_ns = lock->metrics[METRIC_WAIT_NS].value;
    return is_notable_wait(profile, telling_wait_ns(profile, lock)) ||
           MIN(wait_ns, profile_lock_at(profile, lock->key.lock)->wait.longest_ns) >=
               NOTABLE_SINGLE_WAIT_NS;
}

double calls_cpu_share(const struct profile *profile, const struct group *lock)
{
    return MIN(1, value_of(lock, METRIC_CALL_NS) / (double)MAX(profile->cost.cpu_ns, 1));
}

/* The budget is the CPU time with a floor, so that a nearly idle process has no such finding. */
bool calls_are_costly(const struct profile *profile, const struct group *lock)
{
    return profile->cost.cpu_ns > 0 &&
           value_of(lock, METRIC_CALL_NS) >= COSTLY_CPU_SHARE * (double)profile->cost.budget_ns;
}

static bool is_wake_up(const struct profile *profile, const struct group *holder)
{
    return strcmp(stack_leaf_name(profile, holder->key.stack), NAME_WAKE_UP) == 0;
}

static char *known_lock(const struct subject *subject)
{
    return g_strdup(known_remedy(subject->profile, &subject->totals->key));
}

/* The heaviest cause in `state`, if holders in that state caused most of the wait; else NULL. */
static const struct profile_cause *usual_cause(const struct subject *subject,
                                               enum thread_state state)
{
    const struct profile_cause *heaviest = NULL;
    double wait_ns = 0;
    for (guint i = 0; i < subject->causes->len; i++) {
        const struct profile_cause *cause = cause_at(subject->causes, i);
        if (cause->key.state != state ||
            strcmp(stack_leaf_name(subject->profile, cause_root(cause)->stack), NAME_WAKE_UP) == 0)
            continue;
        heaviest = heaviest ?: cause;
        wait_ns += (double)cause->wait_ns.value;
    }
    return wait_ns > MOST * value_of(subject->totals, METRIC_WAIT_NS) ? heaviest : NULL;
}

static char *blocked_holder(const struct subject *subject, enum thread_state state,
                            const char *what)
{
    const struct profile_cause *cause = usual_cause(subject, state);
    if (!cause)
        return NULL;
    uint32_t root = cause_root(cause)->lock;
    g_autofree char *lock =
        name_squeeze(profile_lock_at(subject->profile, root)->name, LOCK_COLUMNS);
    return g_strdup_printf(
        "release %s before the %s%s%s%s.", root == subject->totals->key.lock ? "it" : lock, what,
        cause->key.call[0] ? " (" : "", cause->key.call, cause->key.call[0] ? ")" : "");
}

static char *io_under_lock(const struct subject *subject)
{
    return blocked_holder(subject, STATE_IO, "I/O");
}

static char *sleep_under_lock(const struct subject *subject)
{
    return blocked_holder(subject, STATE_SLEEPING, "sleep");
}

static char *preempted_holder(const struct subject *subject)
{
    if (!usual_cause(subject, STATE_RUNNABLE))
        return NULL;
    return g_strdup(
        "holders lose their CPU. Run fewer threads, or give them more CPUs or priority.");
}

static char *faulting_holder(const struct subject *subject)
{
    return g_strdup(
        usual_cause(subject, STATE_FAULTING)
            ? "its holders take page faults. Touch that memory before locking, or keep it resident."
            : NULL);
}

static char *throttled_holder(const struct subject *subject)
{
    return g_strdup(usual_cause(subject, STATE_THROTTLED)
                        ? "its holders are throttled. Raise the control group's CPU quota, or run "
                          "fewer threads."
                        : NULL);
}

static char *herd(const struct subject *subject)
{
    const struct behaviour *seen = subject->behaviour;
    if (!behaviour_is_herd(seen))
        return NULL;
    return g_strdup_printf("a thundering herd: %s of those woken sleep again. Wake only as many as "
                           "can go on.",
                           human_share(seen->futile_sleeps, seen->sleeps).text);
}

static char *starved_writer(const struct subject *subject)
{
    if (subject->lock->kind != LOCK_RWLOCK)
        return NULL;
    g_autoptr(GArray) modes =
        summary_rank_all(subject->summary, subject->totals->key.lock, BY_MODE, METRIC_WAIT_NS);
    const struct group *readers = group_of_mode(modes, MODE_READ);
    const struct group *writers = group_of_mode(modes, MODE_WRITE);
    double wait_ns = mean_of(writers, METRIC_WAIT_NS, METRIC_CONTENTIONS);
    double hold_ns = mean_of(readers, METRIC_HOLD_NS, METRIC_ACQUISITIONS);
    double duration_ns = (double)profile_duration_ns(subject->profile);
    if (value_of(writers, METRIC_WAIT_NS) < STARVED_THREADS * duration_ns || hold_ns == 0 ||
        wait_ns < MAX(STARVED_NS, STARVED_HOLDS * hold_ns) ||
        wait_ns < 2 * (double)subject->lock->hold.longest_ns ||
        value_of(writers, METRIC_WAIT_NS) < value_of(readers, METRIC_WAIT_NS) ||
        value_of(readers, METRIC_BLAME_NS) <= value_of(writers, METRIC_BLAME_NS))
        return NULL;
    return g_strdup_printf("writers starve: each waits %s behind reads of %s. Make it prefer "
                           "writers.",
                           human_duration(wait_ns).text, human_duration(hold_ns).text);
}

static char *hot_instance(const struct subject *subject)
{
    const struct profile_lock *lock = subject->lock;
    double wait_ns = value_of(subject->totals, METRIC_WAIT_NS) + (double)lock->left_out.wait_ns;
    /* What a thread sleeps on in these is often its own, and says nothing of the data. */
    if (lock_kind_may_be_idle(lock->kind) || lock->instances < MANY_INSTANCES ||
        (double)lock->hottest_wait_ns < HOT_SHARE * wait_ns)
        return NULL;
    return g_strdup_printf("one of %s instances has %s of the wait. Spread its keys, or split it.",
                           human_count((double)lock->instances).text,
                           human_share(MIN((double)lock->hottest_wait_ns, wait_ns), wait_ns).text);
}

/* A rare long hold among many short ones leaves the mean short, so the blamed code must be too. */
static bool blamed_holds_are_short(const struct subject *subject)
{
    g_autoptr(GArray) holders =
        summary_rank(subject->summary, subject->totals->key.lock, BY_SITE, METRIC_BLAME_NS);
    double short_ns = 0;
    for (guint i = 0; i < holders->len; i++) {
        const struct group *holder = group_at(holders, i);
        double hold_ns = mean_of(holder, METRIC_HOLD_NS, METRIC_ACQUISITIONS);
        if (is_wake_up(subject->profile, holder) ||
            (value_of(holder, METRIC_ACQUISITIONS) > 0 && hold_ns < SHORT_HOLD_NS))
            short_ns += value_of(holder, METRIC_BLAME_NS);
    }
    return 2 * short_ns >
           value_of(subject->totals, METRIC_BLAME_NS) + (double)subject->lock->left_out.blame_ns;
}

static char *short_holds(const struct subject *subject)
{
    double seconds = (double)profile_duration_ns(subject->profile) / 1e9;
    double count = value_of(subject->totals, METRIC_ACQUISITIONS);
    if (seconds <= 0 || count < OFTEN_PER_SECOND * seconds ||
        mean_of(subject->totals, METRIC_HOLD_NS, METRIC_ACQUISITIONS) >= SHORT_HOLD_NS ||
        !blamed_holds_are_short(subject))
        return NULL;
    return g_strdup_printf("it is taken %s times a second, briefly. Take it less often: batch, or "
                           "shard it.",
                           human_count(count / seconds).text);
}

static char *costly_calls(const struct subject *subject)
{
    if (!calls_are_costly(subject->profile, subject->totals))
        return NULL;
    return g_strdup("taking it is the cost. Take it less often, or keep a copy for each thread.");
}

static const struct {
    const char *kind;
    char *(*find)(const struct subject *subject); /* NULL without evidence */
    bool needs_contention;
} rules[] = {
    {"io", io_under_lock, true},
    {"sleep", sleep_under_lock, true},
    {"page_faults", faulting_holder, true},
    {"throttled", throttled_holder, true},
    {"known_lock", known_lock, true},
    {"herd", herd, false},
    {"starved_writer", starved_writer, true},
    {"hot_instance", hot_instance, true},
    {"short_holds", short_holds, true},
    {"preempted", preempted_holder, true},
    {"costly_calls", costly_calls, false},
};

static void advice_clear(void *advice)
{
    g_free(((struct advice *)advice)->text);
}

GArray *advice_for(const struct summary *summary, const struct group *lock,
                   const struct behaviour *behaviour)
{
    const struct profile *profile = summary->profile;
    g_autoptr(GArray) causes = causes_of(summary, lock->key.lock);
    struct subject subject = {summary, profile,   profile_lock_at(profile, lock->key.lock),
                              lock,    behaviour, causes};
    bool is_contended =
        subject.lock->group == GROUP_LOCK && wait_matters(profile, lock) && !wait_is_a_guess(lock);
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct advice));
    g_array_set_clear_func(list, advice_clear);
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        if (rules[i].needs_contention && !is_contended)
            continue;
        struct advice advice = {rules[i].kind, rules[i].find(&subject)};
        if (advice.text)
            g_array_append_val(list, advice);
    }
    return list;
}
