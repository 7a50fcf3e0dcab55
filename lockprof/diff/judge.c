#include "lockprof/diff/judge.h"

#include "lockprof/base/units.h"
#include "lockprof/diff/figures.h"
#include "lockprof/diff/hangs.h"
#include "lockprof/diff/interval.h"
#include "lockprof/diff/wording.h"

#include <math.h>

static const double LEAST_SHARE = 0.005;       /* of the total wait */
static const double LEAST_LOAD_NS = 1e6;       /* of wait per second, like the next two */
static const double HEAVY_LOAD_NS = 5e7;       /* too much for a chance stall to explain */
static const double SATURATED_LOAD_NS = 2.5e8; /* a thread queues a quarter of the time */
static const double LEAST_HOLD_NS = 1000;      /* shorter holds mostly measure cache misses */
static const double CLEARLY_BUSIER = 1.25;
static const double BATCHING_ALPHA = 0.1; /* a hint of fewer acquisitions is enough */

static const double ONE_SIDED_FACTOR = 10, ONE_SIDED_SHARE = 0.05;
static const unsigned ONE_SIDED_RUNS = 4;

struct judge {
    const struct comparison *comparison;
    double total_load_ns; /* of the side with more */
    double least_load_ns; /* a smaller change does not matter */
};

/* Wait per second, or per run if the runs are not timed: the one scale on which sizes compare. */
static double load_ns(const struct comparison *comparison, const struct pair *pair, int side)
{
    enum diff_per per = comparison->timed ? PER_SECOND : PER_PROFILE;
    return side_rate(&comparison->sides[side], pair->locks[side], per);
}

static double greater_load_ns(const struct comparison *comparison, const struct pair *pair)
{
    return fmax(load_ns(comparison, pair, BEFORE), load_ns(comparison, pair, AFTER));
}

/* Threads cannot wait more than all the time, so here a slower lock shows as less work done. */
static bool has_queue(const struct comparison *comparison, const struct pair *pair)
{
    return comparison->per == PER_SECOND &&
           load_ns(comparison, pair, BEFORE) >= SATURATED_LOAD_NS &&
           load_ns(comparison, pair, AFTER) >= SATURATED_LOAD_NS;
}

/* It has a queue, and the counts by which to see through that. */
static bool is_saturated(const struct comparison *comparison, const struct pair *pair)
{
    if (!has_queue(comparison, pair))
        return false;
    for (int side = 0; side < SIDE_COUNT; side++)
        for (unsigned run = 0; run < comparison->sides[side].run_count; run++)
            if (pair->locks[side]->runs[run].acquisitions.value <= 0)
                return false;
    return true;
}

static struct diff_change change_of(const struct judge *judge, const struct pair *pair,
                                    enum diff_per per)
{
    const struct comparison *comparison = judge->comparison;
    g_autoptr(GArray) before = side_waits(&comparison->sides[BEFORE], pair->locks[BEFORE], per);
    g_autoptr(GArray) after = side_waits(&comparison->sides[AFTER], pair->locks[AFTER], per);
    return change_of_runs((GArray *[]){before, after}, per, &comparison->method, comparison->alpha);
}

/* The load that the worse side has because of the change; negative if that is the side before. */
static double impact_ns(const struct judge *judge, const struct pair *pair,
                        const struct diff_change *change)
{
    double before = change->rate[BEFORE], after = change->rate[AFTER];
    if (before == after)
        return 0;
    return load_ns(judge->comparison, pair, after > before ? AFTER : BEFORE) * (after - before) /
           fmax(before, after);
}

static bool is_large_enough(const struct judge *judge, const struct pair *pair,
                            const struct diff_change *change)
{
    return fabs(change->change_pct) >= judge->comparison->method.min_change_pct &&
           fabs(impact_ns(judge, pair, change)) >= judge->least_load_ns;
}

static enum verdict verdict_of(const struct judge *judge, const struct pair *pair,
                               const struct diff_change *change)
{
    if (!is_large_enough(judge, pair, change))
        return VERDICT_UNCHANGED;
    return change->low_pct > 0    ? VERDICT_WORSE
           : change->high_pct < 0 ? VERDICT_BETTER
                                  : VERDICT_UNCHANGED;
}

static void judge_saturated(const struct judge *judge, const struct pair *pair,
                            struct diff_lock *lock)
{
    struct diff_change each = change_of(judge, pair, PER_ACQUISITION);
    enum verdict verdict = verdict_of(judge, pair, &each);
    if (verdict == VERDICT_UNCHANGED) {
        /* The interval of wait per second would hide how much slower the lock could have got. */
        if (lock->verdict == VERDICT_UNCHANGED)
            lock->judged = each;
        return;
    }
    struct diff *diff = judge->comparison->diff;
    g_autofree char *change = diff_format_change(&each);
    if (lock->verdict != VERDICT_UNCHANGED && lock->verdict != verdict) {
        lock->remark = diff_string(diff,
                                   "Wait per acquisition went the other way (%s). If the runs did "
                                   "different amounts of work, compare them with --work.",
                                   change);
    } else if (lock->verdict == VERDICT_UNCHANGED ||
               fabs(each.change_pct) > fabs(lock->wait.change_pct)) {
        lock->verdict = verdict;
        lock->judged = each;
        lock->remark =
            diff_string(diff,
                        "Threads queue for it in both profiles, which limits wait per second, so "
                        "it is judged per acquisition. Acquisitions per second: %s -> %s.",
                        human_count(lock->wait.rate[BEFORE] / each.rate[BEFORE]).text,
                        human_count(lock->wait.rate[AFTER] / each.rate[AFTER]).text);
    }
}

static struct diff_change change_of_holds(const struct comparison *comparison,
                                          const struct pair *pair)
{
    g_autoptr(GArray) before = side_typical_holds(&comparison->sides[BEFORE], pair->locks[BEFORE]);
    g_autoptr(GArray) after = side_typical_holds(&comparison->sides[AFTER], pair->locks[AFTER]);
    struct diff_method method = comparison->method;
    /* Holds vary less between runs than waits do, but it takes several runs to be sure of it. */
    if (!method.noise_is_least && MIN(before->len, after->len) >= LEAST_RUNS_FOR_SPREAD)
        method.noise_pct /= 2;
    return change_of_runs((GArray *[]){before, after}, PER_ACQUISITION, &method, comparison->alpha);
}

/* Batching makes holds longer but fewer, and leaves the lock little or no busier. */
static bool is_batching(const struct comparison *comparison, const struct pair *pair,
                        const struct diff_change *hold, int longer)
{
    enum diff_per per = comparison->per;
    g_autoptr(GArray) before =
        side_acquisitions(&comparison->sides[BEFORE], pair->locks[BEFORE], per);
    g_autoptr(GArray) after = side_acquisitions(&comparison->sides[AFTER], pair->locks[AFTER], per);
    struct diff_change taken =
        change_of_runs((GArray *[]){before, after}, per, &comparison->method, BATCHING_ALPHA);
    bool fewer = longer == AFTER ? taken.high_pct < 0 : taken.low_pct > 0;
    double stretch = hold->rate[longer] / hold->rate[!longer];
    return fewer && !is_saturated(comparison, pair) &&
           stretch * taken.rate[longer] < fmin(CLEARLY_BUSIER, sqrt(stretch)) * taken.rate[!longer];
}

static double rise_towards(const struct diff_change *wait, int side)
{
    return wait->rate[!side] > 0 ? wait->rate[side] / wait->rate[!side] : 0;
}

/*
 * On a busy machine, preemption can drown the wait in noise. A clear change in the typical hold
 * then says which way the wait went, if the wait agrees.
 */
static void judge_by_holds(const struct judge *judge, const struct pair *pair,
                           struct diff_lock *lock)
{
    const struct comparison *comparison = judge->comparison;
    if (greater_load_ns(comparison, pair) < judge->least_load_ns)
        return;
    struct diff_change hold = change_of_holds(comparison, pair);
    int longer = hold.rate[AFTER] > hold.rate[BEFORE] ? AFTER : BEFORE;
    if (hold.rate[longer] < LEAST_HOLD_NS || hold.rate[!longer] <= 0 ||
        (hold.low_pct <= 0 && hold.high_pct >= 0) || is_batching(comparison, pair, &hold, longer))
        return;
    struct diff_change wait = lock->judged;
    if (rise_towards(&wait, longer) < 1 + comparison->method.min_change_pct / 100) {
        struct diff_change each = change_of(judge, pair, PER_ACQUISITION);
        wait = rise_towards(&each, longer) > rise_towards(&wait, longer) ? each : wait;
    }
    if (rise_towards(&wait, longer) <= 1 || !is_large_enough(judge, pair, &hold))
        return;

    lock->hold = hold;
    lock->verdict = longer == AFTER ? VERDICT_WORSE : VERDICT_BETTER;
    lock->judged = wait;
    g_autofree char *interval = diff_format_interval(&hold);
    lock->remark = diff_string(comparison->diff,
                               "The wait alone does not settle it, but a typical hold went from %s "
                               "to %s (%s), and the wait went the same way.",
                               human_duration(hold.rate[BEFORE]).text,
                               human_duration(hold.rate[AFTER]).text, interval);
}

/* Chance alone seldom sorts a few runs by their sides, and never so far apart. */
static void judge_one_sided(const struct judge *judge, const struct pair *pair,
                            struct diff_lock *lock)
{
    const struct comparison *comparison = judge->comparison;
    int heavy = lock->wait.rate[AFTER] > lock->wait.rate[BEFORE] ? AFTER : BEFORE;
    double least = INFINITY, most = 0;
    for (int side = 0; side < SIDE_COUNT; side++) {
        if (comparison->sides[side].run_count < ONE_SIDED_RUNS)
            return;
        g_autoptr(GArray) runs =
            side_waits(&comparison->sides[side], pair->locks[side], comparison->per);
        for (unsigned i = 0; i < runs->len; i++) {
            struct run_figure run = g_array_index(runs, struct run_figure, i);
            double rate = run.divisor > 0 ? run.total / run.divisor : 0;
            least = side == heavy ? fmin(least, rate) : least;
            most = side == heavy ? most : fmax(most, rate);
        }
    }
    if (!(least > ONE_SIDED_FACTOR * most) || !is_large_enough(judge, pair, &lock->wait) ||
        load_ns(comparison, pair, heavy) < ONE_SIDED_SHARE * judge->total_load_ns)
        return;
    lock->is_one_sided = true;
    lock->verdict = heavy == AFTER ? VERDICT_WORSE : VERDICT_BETTER;
    if (heavy == AFTER)
        lock->wait.low_pct =
            fmax(lock->wait.low_pct, most > 0 ? 100 * (least / most - 1) : 100 * ONE_SIDED_FACTOR);
    else
        lock->wait.high_pct = fmin(lock->wait.high_pct, 100 * (most / least - 1));
    lock->judged = lock->wait;
}

static struct diff_lock judge_lock(const struct judge *judge, const struct pair *pair)
{
    const struct comparison *comparison = judge->comparison;
    const struct side_lock *before = pair->locks[BEFORE], *after = pair->locks[AFTER];
    const struct side_lock *latest = after ? after : before;
    struct diff_lock lock = {.name = latest->name, .kind = latest->kind, .reason = pair->reason};
    if (before && strcmp(before->name, latest->name) != 0)
        lock.name_before = before->name;
    lock.judged = lock.wait = change_of(judge, pair, comparison->per);
    lock.verdict = verdict_of(judge, pair, &lock.wait);
    judge_one_sided(judge, pair, &lock);
    if (is_saturated(comparison, pair) && !lock.is_one_sided)
        judge_saturated(judge, pair, &lock);
    if (lock.verdict == VERDICT_UNCHANGED)
        judge_by_holds(judge, pair, &lock);
    if (comparison->group == GROUP_LOCK)
        judge_hangs(comparison, pair, &lock);
    lock.matters = lock.verdict != VERDICT_UNCHANGED;
    if (comparison->group == GROUP_LOCK && !lock.matters && has_queue(comparison, pair) &&
        !is_saturated(comparison, pair))
        diff_add_note(
            comparison->diff,
            "Threads queue on both sides for a lock whose acquisitions are not counted. If it got "
            "slower, that shows as less work done, not as more wait per second: compare per unit "
            "of work.");

    double impact = impact_ns(judge, pair, &lock.judged);
    lock.impact_pct = impact != 0 ? 100 * impact / judge->total_load_ns : 0;
    double load = greater_load_ns(comparison, pair);
    lock.is_slight = load < judge->least_load_ns;
    lock.share_pct = load > 0 ? 100 * load / judge->total_load_ns : 0;
    /* Sampling alone makes little-used locks come and go. */
    if ((!before || !after) && (lock.matters || fabs(impact) >= judge->least_load_ns)) {
        lock.verdict = after ? VERDICT_NEW : VERDICT_GONE;
        lock.matters |= comparison->timed && fabs(impact) >= HEAVY_LOAD_NS;
    }
    return lock;
}

/* Locks too small to get a verdict cannot raise a false alarm, so they cost the others nothing. */
static unsigned count_tests(const struct judge *judge)
{
    const struct comparison *comparison = judge->comparison;
    unsigned locks = 0, saturated = 0;
    for (unsigned i = 0; i < comparison->pairs->len; i++) {
        const struct pair *pair = pair_at(comparison->pairs, i);
        locks += greater_load_ns(comparison, pair) >= judge->least_load_ns;
        saturated += is_saturated(comparison, pair);
    }
    unsigned total = locks != 1;
    return locks + saturated + total;
}

void judge_locks(struct comparison *comparison)
{
    struct pair whole = {
        .locks = {&comparison->sides[BEFORE].whole, &comparison->sides[AFTER].whole}};
    struct judge judge = {.comparison = comparison,
                          .total_load_ns = greater_load_ns(comparison, &whole)};
    judge.least_load_ns =
        fmax(LEAST_SHARE * judge.total_load_ns, comparison->timed ? LEAST_LOAD_NS : 1e-9);
    comparison->alpha = comparison->method.false_alarm_rate / count_tests(&judge);

    struct diff *diff = comparison->diff;
    if (comparison->group == GROUP_LOCK) {
        diff->negligible = judge.total_load_ns < judge.least_load_ns;
        diff->total = change_of(&judge, &whole, comparison->per);
        diff->total_verdict = verdict_of(&judge, &whole, &diff->total);
    }
    for (unsigned i = 0; i < comparison->pairs->len; i++) {
        struct diff_lock lock = judge_lock(&judge, pair_at(comparison->pairs, i));
        g_array_append_val(comparison->results, lock);
    }
}
