#include "lockprof/diff/wording.h"

#include "lockprof/base/names.h"
#include "lockprof/base/units.h"
#include "lockprof/report/wording.h"

#include <math.h>

enum {
    NAME_COLUMNS = 60
};

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {
        [VERDICT_UNCHANGED] = "unchanged",
        [VERDICT_BETTER] = "better",
        [VERDICT_WORSE] = "worse",
        [VERDICT_NEW] = "new",
        [VERDICT_GONE] = "gone",
        [VERDICT_MOVED] = "moved",
        [VERDICT_INCONCLUSIVE] = "inconclusive",
    };
    return names[verdict];
}

static const struct {
    const char *name;
    const char *words;
} endings[] = {
    [ENDING_CLEAR] = {"clear", "the verdict was clear"},
    [ENDING_TIME] = {"time", "the time was spent (--max-seconds)"},
    [ENDING_ROUNDS] = {"rounds", "no more were allowed"},
    [ENDING_INTERRUPTED] = {"interrupted", "they were interrupted, so this is the verdict so far"},
};

const char *diff_ending_name(enum diff_ending ending)
{
    return endings[ending].name;
}

static const struct {
    const char *name;
    const char *suffix;
} divisors[] = {
    [PER_SECOND] = {"second", "/s"},
    [PER_ACQUISITION] = {"acquisition", "/acq"},
    [PER_WORK] = {"work", "/unit"},
    [PER_PROFILE] = {"profile", ""},
};

const char *diff_per_name(enum diff_per per)
{
    return divisors[per].name;
}

char *diff_format_rate(double rate, enum diff_per per)
{
    if (rate <= 0)
        return g_strdup("0");
    if (rate < 10)
        return g_strdup_printf("%.2g ns%s", rate, divisors[per].suffix);
    return g_strconcat(human_duration(rate).text, divisors[per].suffix, NULL);
}

static struct human signed_percent(double percent)
{
    struct human result;
    bool nearly_all = percent < -99 && percent > -99.95;
    if (percent >= 9900)
        g_snprintf(result.text, sizeof result.text, "x%s", human_count(percent / 100 + 1).text);
    else
        g_snprintf(result.text, sizeof result.text, "%+.*f%%", nearly_all || fabs(percent) < 1,
                   percent);
    return result;
}

char *diff_format_change(const struct diff_change *change)
{
    if (change->change_pct == 0)
        return g_strdup("0%");
    return g_strdup(isinf(change->change_pct) ? "from 0" : signed_percent(change->change_pct).text);
}

char *diff_format_interval(const struct diff_change *change)
{
    if (change->rate[BEFORE] <= 0 || change->rate[AFTER] <= 0)
        return g_strdup("");
    if (isinf(change->high_pct))
        return change->low_pct <= 0
                   ? g_strdup("too erratic")
                   : g_strdup_printf("%s or more", signed_percent(change->low_pct).text);
    return g_strdup_printf("%s to %s", signed_percent(change->low_pct).text,
                           signed_percent(change->high_pct).text);
}

static void append_change(GString *text, const char *what, const char *unit,
                          const struct diff_change *change)
{
    g_autofree char *amount = diff_format_change(change), *interval = diff_format_interval(change);
    g_string_append_printf(text, "%s%s went from ", text->len ? " " : "", what);
    if (unit)
        g_string_append_printf(text, "%s to %s%s", human_count(change->rate[BEFORE]).text,
                               human_count(change->rate[AFTER]).text, unit);
    else
        g_string_append_printf(text, "%.4g to %.4g", change->rate[BEFORE], change->rate[AFTER]);
    g_string_append_printf(text, " (%s; 95%% interval %s).", amount, interval);
}

/* For a change that has lowered the wait, but has not been shown to help. */
static const char *lack_of_gain(const struct diff *diff)
{
    const struct diff_throughput *throughput = &diff->throughput;
    if (diff->verdict != VERDICT_BETTER || throughput->change.low_pct > 0 ||
        throughput->latency.high_pct < 0)
        return "";
    return throughput->change.high_pct < throughput->least_pct
               ? " There is less wait, but it bought no throughput worth having."
               : " There is less wait, but these runs do not show that it bought anything.";
}

char *diff_throughput_text(const struct diff *diff)
{
    const struct diff_throughput *throughput = &diff->throughput;
    GString *text = g_string_new(NULL);
    if (throughput->change.rate[BEFORE] > 0)
        append_change(text, "Throughput", " units a second", &throughput->change);
    if (throughput->latency.rate[BEFORE] > 0)
        append_change(text, "Latency", NULL, &throughput->latency);
    if (throughput->change.rate[BEFORE] > 0)
        g_string_append(text, lack_of_gain(diff));
    if (throughput->foretold_gain > 0) {
        g_autofree char *name = name_ellipsise(throughput->foretold_lock, NAME_COLUMNS);
        g_string_append_printf(text,
                               " The first profile foretold %+.0f%% for no wait at all on %s.",
                               100 * (throughput->foretold_gain - 1), name);
    }
    return g_string_free(text, text->len == 0);
}

char *diff_ending_text(const struct diff *diff)
{
    unsigned rounds = diff->sides[BEFORE].runs;
    return g_strdup_printf("The commands took turns in random order for %u round%s, until %s. The "
                           "intervals allow for stopping early (group sequential, with Bonferroni "
                           "spending).",
                           rounds, plural(rounds), endings[diff->ending].words);
}
