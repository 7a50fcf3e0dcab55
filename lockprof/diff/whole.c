#include "lockprof/diff/whole.h"

#include "lockprof/diff/headline.h"
#include "lockprof/diff/interval.h"
#include "lockprof/profile/order.h"

#include <math.h>

#define TRIFLING_IMPACT_PCT 2 /* of the total wait: not worth more runs to rule out */

static int compare_locks(const void *left, const void *right)
{
    const struct diff_lock *a = left, *b = right;
    int order = ORDER_OF(b->hangs, a->hangs) ?: ORDER_OF(b->matters, a->matters);
    order = order ?: ORDER_OF(b->verdict != VERDICT_UNCHANGED, a->verdict != VERDICT_UNCHANGED);
    if (!order && a->verdict != VERDICT_UNCHANGED)
        order = ORDER_OF(fabs(b->impact_pct), fabs(a->impact_pct));
    order = order ?: ORDER_OF(b->share_pct, a->share_pct);
    return order ?: strcmp(a->name, b->name);
}

void rank_results(GArray *results)
{
    g_array_sort(results, compare_locks);
}

static struct movers find_movers(const struct diff *diff, bool worse)
{
    struct movers movers = {0};
    for (unsigned i = 0; i < diff->locks->len; i++) {
        const struct diff_lock *lock = diff_lock_at(diff, i);
        if (!lock->matters || diff_lock_rose(lock) != worse)
            continue;
        if (movers.count++ == 0)
            movers.greatest = lock;
        movers.impact_pct += fabs(lock->impact_pct);
    }
    return movers;
}

/* Wait on locks that one side lacks, each too little or too erratic to count by itself. */
static double scattered_pct(const struct comparison *comparison, int only_side)
{
    double sum = 0;
    for (unsigned i = 0; i < comparison->pairs->len; i++) {
        const struct diff_lock *lock = diff_lock_at(comparison->diff, i);
        if (!pair_at(comparison->pairs, i)->locks[!only_side] && !lock->matters)
            sum += fabs(lock->impact_pct);
    }
    return sum;
}

static enum verdict weigh(const struct diff *diff, const struct findings *findings, double rise_pct,
                          double fall_pct)
{
    if (!findings->worse.count && !findings->better.count)
        return diff->total_verdict;
    if ((findings->worse.count && findings->worse.greatest->hangs) || rise_pct > 2 * fall_pct)
        return VERDICT_WORSE;
    return fall_pct >= 2 * rise_pct ? VERDICT_BETTER : VERDICT_MOVED;
}

/* The unchanged lock whose change, if real, is the greatest in the direction of `sign`, if given.
 */
static const struct diff_lock *find_open(const struct diff *diff, double least_pct, int sign)
{
    const struct diff_lock *open = NULL;
    for (unsigned i = 0; i < diff->locks->len; i++) {
        const struct diff_lock *lock = diff_lock_at(diff, i);
        if (lock->matters || lock->impact_pct * sign < 0 || fabs(lock->impact_pct) <= least_pct)
            continue;
        open = lock;
        least_pct = fabs(lock->impact_pct);
    }
    return open;
}

/*
 * When the largest lock gets slower, fewer threads reach the others, whose wait falls. That fall
 * can be sure while the rise is not. A regression is withdrawn only for a fall that would matter.
 */
static bool is_outweighed(const struct comparison *comparison, const struct findings *findings)
{
    const struct diff *diff = comparison->diff;
    double net_pct = 0, least_pct = comparison->method.min_change_pct;
    for (unsigned i = 0; i < diff->locks->len; i++)
        net_pct += diff_lock_at(diff, i)->impact_pct;
    if (diff->verdict == VERDICT_WORSE)
        return findings->worse.count && !findings->worse.greatest->hangs && net_pct < -least_pct &&
               find_open(diff, findings->worse.impact_pct, -1);
    const struct diff_lock *leader = findings->better.greatest;
    /* A saturated lock that gets faster leaves wait per second where it was, or a little above. */
    bool in_own_unit = leader && leader->judged.per != leader->wait.per;
    return diff->verdict == VERDICT_BETTER &&
           (net_pct > 0 ||
            diff->total.change_pct > (in_own_unit ? findings->better.impact_pct : 0));
}

/*
 * Whether a larger lock, whose interval is wide, could hide more than the movers show. With fewer
 * runs every interval is that wide. A change in the holds speaks for itself.
 */
static bool may_be_outweighed(const struct diff *diff, const struct findings *findings)
{
    bool rose = diff->verdict == VERDICT_WORSE;
    struct movers sure = rose ? findings->worse : findings->better;
    if (diff->verdict == VERDICT_MOVED || diff->total_verdict == diff->verdict || !sure.count ||
        sure.greatest->hangs || sure.greatest->hold.rate[BEFORE] > 0 ||
        MIN(diff->sides[BEFORE].runs, diff->sides[AFTER].runs) < LEAST_RUNS_FOR_SPREAD)
        return false;
    for (unsigned i = 0; i < diff->locks->len; i++) {
        const struct diff_lock *lock = diff_lock_at(diff, i);
        double against_pct = rose ? -lock->judged.low_pct : lock->judged.high_pct;
        if (!lock->matters && lock->share_pct > sure.greatest->share_pct &&
            lock->share_pct * against_pct / 100 > sure.impact_pct)
            return true;
    }
    return false;
}

static void count_more_runs(const struct comparison *comparison, struct findings *findings)
{
    struct diff *diff = comparison->diff;
    double least_pct = diff->conflicting ? 0 : comparison->method.min_change_pct;
    int sign =
        diff->conflicting ? ORDER_OF(findings->better.impact_pct, findings->worse.impact_pct) : 0;
    findings->open = find_open(diff, least_pct, sign);
    if (!findings->open && fabs(diff->total.change_pct) <= least_pct)
        return;
    unsigned runs = MIN(diff->sides[BEFORE].runs, diff->sides[AFTER].runs);
    const struct diff_change *change = findings->open ? &findings->open->judged : &diff->total;
    diff->more_runs = runs_to_tell(change, runs, comparison->alpha) - runs;
}

/* Wait per second cannot show that a saturated lock got slower, so its own interval counts too. */
static double bound_pct(const struct diff *diff)
{
    double bound = diff_reach_pct(&diff->total);
    for (unsigned i = 0; i < diff->locks->len; i++) {
        const struct diff_lock *lock = diff_lock_at(diff, i);
        if (lock->judged.per != lock->wait.per)
            bound = fmax(bound, diff_reach_pct(&lock->judged) * lock->share_pct / 100);
    }
    return bound;
}

static bool rules_out_change(const struct diff *diff, double least_pct)
{
    for (unsigned i = 0; i < diff->locks->len; i++) {
        const struct diff_lock *lock = diff_lock_at(diff, i);
        double reach_pct = diff_reach_pct(&lock->judged);
        if (reach_pct >= least_pct && diff_impact_pct(lock, reach_pct) >= TRIFLING_IMPACT_PCT)
            return false;
    }
    return diff->bound_pct < least_pct && !diff->conflicting;
}

void judge_whole(struct comparison *comparison)
{
    struct diff *diff = comparison->diff;
    double rise_pct = scattered_pct(comparison, AFTER);
    double fall_pct = scattered_pct(comparison, BEFORE);
    rank_results(diff->locks);
    struct findings findings = {find_movers(diff, true), find_movers(diff, false), NULL};
    diff->verdict = weigh(diff, &findings, rise_pct + findings.worse.impact_pct,
                          fall_pct + findings.better.impact_pct);
    const struct diff_lock *leader =
        (diff->verdict == VERDICT_WORSE ? findings.worse : findings.better).greatest;
    bool is_decided = leader && leader->is_one_sided && diff->total_verdict == VERDICT_UNCHANGED;
    if (!is_decided &&
        (is_outweighed(comparison, &findings) || may_be_outweighed(diff, &findings))) {
        diff->conflicting = diff->total_verdict != VERDICT_WORSE;
        diff->verdict = diff->conflicting ? VERDICT_UNCHANGED : VERDICT_WORSE;
    }
    diff->bound_pct = bound_pct(diff);
    if (diff->verdict == VERDICT_UNCHANGED && !diff->negligible &&
        !rules_out_change(diff, comparison->method.min_change_pct)) {
        diff->verdict = VERDICT_INCONCLUSIVE;
        count_more_runs(comparison, &findings);
    }
    diff->headline = diff_headline(diff, &findings);
}
