#include "lockprof/analysis/findings.h"

#include "lockprof/base/scratch.h"
#include "lockprof/profile/describe.h"
#include "lockprof/profile/order.h"
#include "lockprof/profile/own_code.h"
#include "lockprof/profile/unknown_holders.h"

static int64_t wait_of(const struct group *class)
{
    return class->metrics[METRIC_WAIT_NS].value;
}

static int in_order_of_telling(const void *left, const void *right, void *lock)
{
    const struct live_wait *a = left, *b = right;
    return ORDER_OF(b->in_deadlock, a->in_deadlock)
               ?: ORDER_OF(b->wait->key.lock == *(uint32_t *)lock,
                           a->wait->key.lock == *(uint32_t *)lock);
}

/* Where the holder took the lock, or else where it is now. */
static const struct profile_frame *holder_of_stall(const struct findings *findings,
                                                   const struct profile_wait *wait)
{
    const struct profile_frame *taken = stack_site(findings->profile, wait->owner_site);
    if (!wait->owner || frame_is_real_work(taken))
        return wait->owner ? taken : NULL;
    uint32_t stack = wait->owner_stack;
    for (guint i = 0; !stack && i < findings->waits->len; i++)
        if (live_wait_at(findings->waits, i)->wait->key.thread == wait->owner)
            stack = live_wait_at(findings->waits, i)->wait->key.stack;
    return holding_frame(findings->summary, (struct cause_link){wait->key.lock, stack});
}

/* Returns how long the stalls in progress have lasted, for each lock. */
static double *find_standstill(struct findings *findings)
{
    const struct profile *profile = findings->profile;
    GArray *waits = findings->waits = live_waits_of(profile, false);
    double *stalled_ns = scratch_new(double, profile->locks->len);
    for (guint i = 0; i < waits->len; i++) {
        const struct live_wait *live = live_wait_at(waits, i);
        uint32_t lock = live->wait->key.lock;
        findings->deadlocked += live->in_deadlock;
        if (!live->in_deadlock && live->wait->span.duration_ns < STALL_NS)
            continue;
        stalled_ns[lock] += (double)live->wait->span.duration_ns;
        findings->total_lacks_stalls |=
            profile_is_lock(profile, lock) && uncounted_wait_ns(profile, live->wait) > 0;
        findings->stands_still |= live->wait->is_in_standstill;
        findings->is_hang |= live->in_deadlock || live->wait->is_in_standstill ||
                             holder_is_gone(profile, live->wait->owner_stack);
        if (findings->lock == NO_LOCK)
            findings->lock = lock;
        int order =
            ORDER_OF(profile_is_lock(profile, lock), profile_is_lock(profile, findings->lock));
        if (findings->deadlocked
                ? order > 0 && live->in_deadlock
                : (order ?: ORDER_OF(stalled_ns[lock], stalled_ns[findings->lock])) > 0)
            findings->lock = lock;
    }
    if (findings->lock == NO_LOCK)
        return stalled_ns;
    findings->kind = findings->deadlocked ? FINDING_DEADLOCK : FINDING_STALLED;
    g_array_sort_with_data(waits, in_order_of_telling, &findings->lock);
    for (guint i = 0; i < waits->len; i++)
        findings->waiting_for_lock += live_wait_at(waits, i)->wait->key.lock == findings->lock;
    const struct profile_wait *first = live_wait_at(waits, 0)->wait;
    if (findings->deadlocked == 1)
        findings->handler = signal_handler_in(profile, first->key.stack);
    findings->culprit = holder_of_stall(findings, first) ?: findings->handler;
    return stalled_ns;
}

static void find_lead(struct findings *findings, const double *stalled_ns)
{
    const struct summary *summary = findings->summary;
    int64_t total_ns = summary->totals[METRIC_WAIT_NS].value;
    int64_t telling_ns = total_ns;
    for (guint i = 0; i < findings->summary->locks->len; i++) {
        const struct group *lock = group_at(findings->summary->locks, i);
        telling_ns -=
            lock->metrics[METRIC_WAIT_NS].value - telling_wait_ns(findings->profile, lock);
    }
    findings->locks_matter = is_notable_wait(findings->profile, telling_ns);
    for (guint i = 0; i < summary->locks->len; i++) {
        const struct group *lock = group_at(summary->locks, i);
        findings->locks_matter |= wait_matters(findings->profile, lock);
        /* Threads that stand still have no speed to multiply. */
        bool stands_still = !findings->total_lacks_stalls &&
                            stalled_ns[lock->key.lock] > MOST * (double)wait_of(lock);
        if (stands_still || findings->is_hang || wait_is_a_guess(lock))
            findings->gains[lock->key.lock].factor = NAN;
        if (i == 0 && !(stands_still && findings->is_hang))
            findings->lead = lock;
    }
    if (!findings->locks_matter)
        findings->lead = NULL;
    findings->lead_is_all =
        findings->lead && (double)wait_of(findings->lead) >= WHOLE_SHARE * (double)total_ns;
    /* Whoever narrows a report to a sleep wants its story. */
    if (!findings->locks_matter && findings->profile->filter[0] && summary->idle_locks->len &&
        wait_of(group_at(summary->idle_locks, 0)) > total_ns)
        findings->lead = group_at(summary->idle_locks, 0);
}

static void consider_herd(struct findings *findings, const GArray *classes)
{
    for (guint i = 0; i < classes->len; i++) {
        const struct behaviour *seen = &findings->behaviours[group_at(classes, i)->key.lock];
        if (behaviour_is_herd(seen) && !(findings->profile->gaps & GAP_RUNTIME_LOCKS) &&
            (!findings->herd ||
             seen->futile_sleeps > findings->behaviours[findings->herd->key.lock].futile_sleeps))
            findings->herd = group_at(classes, i);
    }
}

static void find_asides(struct findings *findings)
{
    const struct summary *summary = findings->summary;
    for (guint i = 0; i < summary->locks->len; i++) {
        const struct group *lock = group_at(summary->locks, i), *most = findings->costly_calls;
        if (calls_are_costly(findings->profile, lock) &&
            (!most || lock->metrics[METRIC_CALL_NS].value > most->metrics[METRIC_CALL_NS].value))
            findings->costly_calls = lock;
    }
    consider_herd(findings, summary->locks);
    consider_herd(findings, summary->idle_locks);
    for (; findings->rival_waits < summary->other_waits->len; findings->rival_waits++) {
        const struct group *class = group_at(summary->other_waits, findings->rival_waits);
        if (!wait_matters(findings->profile, class) ||
            (double)wait_of(class) < RIVAL_SHARE * (double)summary->totals[METRIC_WAIT_NS].value)
            break;
    }
}

/* Only a source that sees every sleeping thread can rule contention out. */
static bool saw_every_sleep(const struct profile *profile)
{
    return covers_kind(profile->coverage, LOCK_GLIBC) &&
           profile->observation->totals.moments >= LEAST_MOMENTS;
}

static bool could_hide_contention(const struct profile *profile, int64_t time_ns)
{
    return time_ns > 0 && (double)time_ns >= HIDING_THREADS * (double)profile_duration_ns(profile);
}

static void find_doubts(struct findings *findings)
{
    const struct profile *profile = findings->profile;
    bool is_only_observed = profile_is_only_observed(profile);
    findings->missed_sleeps = profile->sampler[0] && !is_only_observed && !saw_every_sleep(profile);
    struct estimate nameless_ns = {0};
    for (guint i = 0; i < profile->observation->times->len; i++) {
        const struct state_time *time = state_time_at(profile, i);
        if (time->key.state == STATE_WAITING && time->key.lock == NO_LOCK)
            estimate_add(&nameless_ns, time->time_ns);
    }
    if (could_hide_contention(profile, nameless_ns.value))
        findings->nameless_wait_ns = nameless_ns;
    const GArray *classes = findings->summary->idle_locks;
    for (guint i = 0; !findings->doubtfully_idle && i < classes->len; i++) {
        const struct group *class = group_at(classes, i);
        if (profile_lock_at(profile, class->key.lock)->group_is_doubtful &&
            could_hide_contention(profile, wait_of(class)))
            findings->doubtfully_idle = class;
    }
}

static enum absence find_absence(const struct findings *findings)
{
    const struct profile *profile = findings->profile;
    if (profile->filter[0])
        return ABSENCE_FILTERED;
    if (findings->summary->totals[METRIC_FAILED_TRIES].value > 0)
        return ABSENCE_ONLY_TRIES;
    if (saw_every_sleep(profile) && !profile->gaps && !findings->rival_waits &&
        !findings->costly_calls && !findings->doubtfully_idle &&
        !findings->nameless_wait_ns.value && !findings->waits->len &&
        !could_hide_contention(profile, findings->time.whole.parts[TIME_UNEXPLAINED].value))
        return ABSENCE_RULED_OUT;
    if (profile->used_locks || profile->rows->len || saw_every_sleep(profile))
        return ABSENCE_NOT_SEEN;
    if (profile_is_only_observed(profile))
        return ABSENCE_TOO_FEW_LOOKS;
    return profile->sampler[0] ? ABSENCE_NO_LOCK_USED : ABSENCE_NO_PROCESS;
}

/* The part of a lock's wait in which its next thread, or its holder, was queued for a CPU. */
static double wait_for_cpu_ns(const struct findings *findings, const struct group *lock)
{
    double woken_ns = 0, queued_ns = 0;
    g_autoptr(GArray) holders =
        summary_rank(findings->summary, lock->key.lock, BY_SITE, METRIC_BLAME_NS);
    for (guint i = 0; i < holders->len; i++)
        if (strcmp(stack_leaf_name(findings->profile, group_at(holders, i)->key.stack),
                   NAME_WAKE_UP) == 0)
            woken_ns += (double)group_at(holders, i)->metrics[METRIC_BLAME_NS].value;
    g_autoptr(GArray) causes = causes_of(findings->summary, lock->key.lock);
    for (guint i = 0; i < causes->len; i++)
        if (cause_at(causes, i)->key.state == STATE_RUNNABLE)
            queued_ns += (double)cause_at(causes, i)->wait_ns.value;
    return MAX(woken_ns, queued_ns);
}

static bool cpus_are_full(const struct findings *findings)
{
    return findings->cpus.allowed > 0 &&
           findings->cpus.free < FULL_CPU_SHARE * findings->cpus.allowed;
}

/* By the observer's own parts, in which the time from a wake-up to running is still "queued". */
static bool is_short_of_cpu(const struct findings *findings)
{
    const struct estimate *parts = findings->time.observed.parts;
    double queued_ns = (double)parts[TIME_RUNNABLE].value;
    double busy_ns = (double)findings->time.observed.total_ns - (double)parts[TIME_IDLE].value;
    if (!findings->time.covers_total || !saw_every_sleep(findings->profile) ||
        !could_hide_contention(findings->profile, parts[TIME_RUNNABLE].value))
        return false;
    bool is_crowded =
        cpus_are_full(findings) && queued_ns > MOST * (double)parts[TIME_RUNNING].value;
    if (queued_ns <= MOST * busy_ns && !is_crowded)
        return false;
    double locks_ns = (double)findings->summary->totals[METRIC_WAIT_NS].value;
    return !findings->locks_matter || queued_ns > DWARFING * locks_ns ||
           wait_for_cpu_ns(findings, findings->lead) > MOST * (double)wait_of(findings->lead);
}

static const struct group *dwarfing_wait(const struct findings *findings)
{
    const struct group *first =
        findings->rival_waits ? group_at(findings->summary->other_waits, 0) : NULL;
    double locks_ns = (double)findings->summary->totals[METRIC_WAIT_NS].value;
    return first && (!findings->locks_matter || (double)wait_of(first) > DWARFING * locks_ns)
               ? first
               : NULL;
}

static void conclude(struct findings *findings)
{
    const struct summary *summary = findings->summary;
    const struct group *class = findings->locks_matter ? findings->lead : NULL;
    const struct group *other = dwarfing_wait(findings);
    /* Where the program itself fills the CPUs, one stage of it must wait for another. */
    bool fills_cpus = cpus_are_full(findings) && findings->cpus.own > MOST * findings->cpus.allowed;
    if (is_short_of_cpu(findings) || (other && fills_cpus)) {
        findings->kind = FINDING_SHORT_OF_CPU;
        /* A thread that stopped waiting would only join the queue. */
        for (guint i = 0; i < findings->profile->locks->len; i++)
            if (!findings->gains[i].is_little)
                findings->gains[i].factor = NAN;
    } else if (other && (class || !findings->costly_calls)) {
        findings->kind = FINDING_OTHER_WAIT;
        findings->lead = class = other;
        findings->lead_is_all = false;
    } else if (class || findings->costly_calls) {
        findings->kind = FINDING_CONTENTION;
        findings->lock = (class ?: findings->costly_calls)->key.lock;
    } else if (findings->nameless_wait_ns.value) {
        findings->kind = FINDING_OTHER_WAIT;
    } else if (findings->profile->gaps & GAP_RUNTIME_LOCKS) {
        findings->kind = FINDING_UNKNOWN;
    } else if (summary->totals[METRIC_WAIT_NS].value > 0) {
        findings->kind = FINDING_LITTLE;
    } else if (findings->absence == ABSENCE_RULED_OUT) {
        findings->kind = FINDING_NONE;
    }
    if (class) {
        findings->lock = class->key.lock;
        findings->culprit = culprit_of(summary, class).site;
    }
}

struct findings *findings_new(const struct profile *profile)
{
    struct summary *summary = summary_new(profile);
    struct findings *findings = g_new(struct findings, 1);
    *findings = (struct findings){profile,
                                  summary,
                                  behaviours_of(profile),
                                  gains_of(summary),
                                  time_account_of(summary),
                                  cpu_use_of(profile),
                                  FINDING_UNKNOWN,
                                  .lock = NO_LOCK};
    findings->stalls = stall_list_of(profile);
    g_autofree double *stalled_ns = find_standstill(findings);
    find_lead(findings, stalled_ns);
    find_asides(findings);
    if (!findings->locks_matter && !findings_are_alarming(findings) && !profile->filter[0])
        find_doubts(findings);
    findings->absence = find_absence(findings);
    if (!findings_are_alarming(findings))
        conclude(findings);
    return findings;
}

void findings_free(struct findings *findings)
{
    if (!findings)
        return;
    g_array_unref(findings->waits);
    stall_list_clear(&findings->stalls);
    time_account_clear(&findings->time);
    g_free(findings->gains);
    g_free(findings->behaviours);
    summary_free(findings->summary);
    g_free(findings);
}

const char *finding_kind_name(enum finding_kind kind)
{
    static const char *const names[] = {"deadlock",   "stalled", "short_of_cpu", "contention",
                                        "other_wait", "little",  "none",         "unknown"};
    return names[kind];
}

uint32_t findings_next_in_cycle(const struct findings *findings, uint32_t lock)
{
    for (guint i = 0; i < findings->deadlocked; i++) {
        const struct profile_wait *wait = live_wait_at(findings->waits, i)->wait;
        for (guint j = 0; wait->key.lock == lock && j < findings->deadlocked; j++)
            if (live_wait_at(findings->waits, j)->wait->key.thread == wait->owner)
                return live_wait_at(findings->waits, j)->wait->key.lock;
    }
    return NO_LOCK;
}

struct story story_of(const struct findings *findings, const struct group *lock)
{
    const struct summary *summary = findings->summary;
    const struct profile *profile = findings->profile;
    uint32_t id = lock->key.lock;
    struct story story = {lock, culprit_of(summary, lock), roots_of(summary, id),
                          .advice = advice_for(summary, lock, &findings->behaviours[id])};
    if (findings->is_hang)
        g_array_set_size(story.advice, 0);
    if (wait_is_a_guess(lock))
        g_array_set_size(story.roots, 0);
    for (guint i = 0; !story.cause && i < story.roots->len; i++) {
        const struct root *root = root_at(story.roots, i);
        /* A cycle has no root. */
        if (root->is_known && findings_next_in_cycle(findings, root->lock) == NO_LOCK &&
            (double)root->wait_ns.value >= LEADING_CAUSE_SHARE * (double)wait_of(lock))
            story.cause = root;
    }
    if (lock == findings->lead && profile->observation->totals.observed_ns == 0)
        story.nested = nested_chain_of(summary, id);
    story.is_churn =
        lock->metrics[METRIC_ACQUISITIONS].value > 0 && story.culprit.mostly == BLAMED_WAKE_UP;
    int64_t wait_ns = whole_of_lock(profile, lock, METRIC_WAIT_NS).value;
    int64_t excess_ns = whole_of_lock(profile, lock, METRIC_BLAME_NS).value - wait_ns;
    if (profile_lock_at(profile, id)->is_shared &&
        (double)excess_ns > MISSING_BLAME_SHARE * (double)wait_ns)
        story.missing_waits_ns = excess_ns;
    return story;
}

void story_clear(struct story *story)
{
    g_array_unref(story->roots);
    g_array_unref(story->advice);
}
