#include "lockprof/compare/sequence.h"

#include "lockprof/diff/diff.h"
#include "lockprof/diff/wording.h"

#include <math.h>

enum {
    CONFIDENCE_PCT = 99,
    ROUNDS_FOR_SMALL_CHANGES = 8, /* chance alone tilts all of them one way once in 128 times */
};

/* The last look gets half of the false alarms, and all planned looks together the other half. */
static const double HALF_OF_FALSE_ALARMS = (100 - CONFIDENCE_PCT) / 100.0 / 2;

/* Any pattern, such as a balanced one, would let a load that keeps step with it favour one side. */
enum diff_side sequence_first_side(GRand *random)
{
    return g_rand_boolean(random) ? BEFORE : AFTER;
}

/* Looks 1, 2, 3, 4, 5... come after rounds 3, 4, 6, 8, 12... Returns 0 for any other round. */
static unsigned look_after(unsigned round)
{
    for (unsigned look = 1, planned = 3; planned <= round; look++) {
        if (planned == round)
            return look;
        planned = look % 2 ? planned / 3 * 4 : planned / 2 * 3;
    }
    return 0;
}

/* 20%, 13%, 9.5%...: the shares of any number of looks add up to less than 1. */
static double share_of_look(unsigned look)
{
    return 4.0 / ((look + 3) * (look + 4));
}

static struct diff *judge(const struct diff_request *request, double false_alarm_rate,
                          enum diff_ending ending, GError **error)
{
    struct diff_request look = *request;
    look.method.paired = true;
    look.method.false_alarm_rate = false_alarm_rate;
    struct diff *diff = diff_compare(&look, error);
    if (diff) {
        diff->confidence_pct = CONFIDENCE_PCT;
        diff->ending = ending;
        g_autofree char *method = diff_ending_text(diff);
        diff_add_note(diff, method);
    }
    return diff;
}

/* Whether the locks that are still in doubt are too small to turn the verdict round. */
static bool outweighs_doubt(const struct diff *diff)
{
    if (diff->total_verdict == diff->verdict)
        return true;
    double sure_pct = 0, doubt_pct = 0;
    for (unsigned i = 0; i < diff->locks->len; i++) {
        const struct diff_lock *lock = diff_lock_at(diff, i);
        double against_pct = diff->verdict == VERDICT_WORSE ? fmin(lock->judged.low_pct, 0)
                                                            : fmax(lock->judged.high_pct, 0);
        if (lock->matters)
            sure_pct += fabs(lock->impact_pct);
        else
            doubt_pct = hypot(doubt_pct, diff_impact_pct(lock, against_pct));
    }
    return sure_pct > doubt_pct;
}

static bool straddles(const struct diff_change *change, double limit_pct)
{
    return change->low_pct <= limit_pct && change->high_pct > limit_pct;
}

/* A rise that may lie on either side of the gate's limit is worth more rounds. */
static bool settles_gate(const struct diff *diff, double limit_pct)
{
    bool open = straddles(&diff->total, limit_pct);
    for (unsigned i = 0; i < diff->locks->len; i++) {
        const struct diff_lock *lock = diff_lock_at(diff, i);
        if (lock->verdict != VERDICT_WORSE)
            continue;
        if (lock->hangs || lock->judged.low_pct > limit_pct)
            return true;
        open |= straddles(&lock->judged, limit_pct);
    }
    return !open;
}

/*
 * A machine that has a fast and a slow state can put all of a few runs of one side in the same one,
 * far more often than a normal distribution would. It seldom makes a factor of two.
 */
static bool is_beyond_luck(const struct diff *diff)
{
    const struct diff_lock *lead = diff->locks->len ? diff_lock_at(diff, 0) : NULL;
    const struct diff_change *change = lead && lead->matters ? &lead->judged : &diff->total;
    return diff->sides[BEFORE].runs >= ROUNDS_FOR_SMALL_CHANGES || change->low_pct > 100 ||
           change->high_pct < -50;
}

static bool is_clear(const struct diff *diff, const struct diff_request *request, double limit_pct)
{
    const struct diff_change *work = &diff->throughput.change;
    if (request->is_under_load && work->low_pct <= 0 && work->high_pct >= 0 &&
        diff_reach_pct(work) >= request->method.min_change_pct)
        return false;
    if (diff->verdict == VERDICT_UNCHANGED || diff->verdict == VERDICT_INCONCLUSIVE)
        return diff->verdict == VERDICT_UNCHANGED;
    return is_beyond_luck(diff) && outweighs_doubt(diff) && settles_gate(diff, limit_pct);
}

bool sequence_look(const struct diff_request *request, double limit_pct, struct diff **clear,
                   GError **error)
{
    *clear = NULL;
    unsigned look = look_after(request->run_count[BEFORE]);
    if (look == 0)
        return true;
    struct diff *diff =
        judge(request, HALF_OF_FALSE_ALARMS * share_of_look(look), ENDING_CLEAR, error);
    if (!diff)
        return false;
    if (is_clear(diff, request, limit_pct))
        *clear = diff;
    else
        diff_free(diff);
    return true;
}

struct diff *sequence_last_look(const struct diff_request *request, enum diff_ending ending,
                                GError **error)
{
    return judge(request, HALF_OF_FALSE_ALARMS, ending, error);
}
