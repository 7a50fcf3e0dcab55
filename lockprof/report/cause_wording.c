#include "lockprof/report/cause_wording.h"

#include "lockprof/base/names.h"
#include "lockprof/profile/order.h"
#include "lockprof/report/wording.h"

#include <math.h>

#define LEAST_SHOWN_SHARE 0.005
#define LEAST_SECOND_ACTIVITY 0.1

enum {
    NAME_COLUMNS = 48
};

static int largest_first(const void *left, const void *right, void *time)
{
    const struct estimate *parts = ((const struct thread_time *)time)->parts;
    const enum time_part *a = left, *b = right;
    return ORDER_OF(parts[*b].value, parts[*a].value) ?: ORDER_OF(*a, *b);
}

char *thread_time_text(const struct thread_time *time)
{
    enum time_part order[TIME_PART_COUNT];
    for (int part = 0; part < TIME_PART_COUNT; part++)
        order[part] = part;
    qsort_r(order, TIME_PART_COUNT, sizeof *order, largest_first, (void *)time);
    /* Idle threads may be thousands, so a part is small only beside the time that is not idle. */
    double busy_ns = (double)(time->total_ns - time->parts[TIME_IDLE].value);
    GString *text = g_string_new(NULL);
    for (int i = 0; i < TIME_PART_COUNT; i++) {
        double part_ns = (double)time->parts[order[i]].value;
        if (part_ns <= LEAST_SHOWN_SHARE * busy_ns)
            break;
        g_autofree char *words = g_strdelimit(g_strdup(time_part_words(order[i])), " ", '\t');
        g_string_append_printf(text, "%s%s\t%s", i ? ", " : "",
                               human_share(part_ns, (double)time->total_ns).text, words);
    }
    return g_string_free(text, FALSE);
}

static void append_activity(GString *text, struct activity activity)
{
    static const char *const doings[THREAD_STATE_COUNT] = {
        [STATE_RUNNING] = "while it computes", [STATE_RUNNABLE] = "while it is queued for a CPU",
        [STATE_SLEEPING] = "while it sleeps",  [STATE_IO] = "across I/O",
        [STATE_WAITING] = "while it waits",
    };
    g_autofree char *call = name_fit(activity.call, NAME_COLUMNS);
    if (call[0])
        g_string_append_printf(text, "across %s", call);
    else
        g_string_append(text, doings[activity.state]);
}

static char *lock_words(const struct profile *profile, uint32_t lock)
{
    return g_strdelimit(lock_text(profile, lock, NAME_COLUMNS), " ", '\t');
}

static char *describe_hold(const struct root *root, const char *lock)
{
    g_autofree char *holder =
        root->holder ? name_fit(root->holder->function, NAME_COLUMNS) : g_strdup("a thread");
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s holds %s ", holder, lock);
    double all_ns = (double)root->wait_ns.value;
    bool has_two = (double)root->activities[1].wait_ns >= LEAST_SECOND_ACTIVITY * all_ns;
    for (int i = 0; i <= has_two; i++) {
        g_string_append(text, i ? " and " : "");
        append_activity(text, root->activities[i]);
        if (has_two)
            g_string_append_printf(text, "\t(%s)",
                                   human_share((double)root->activities[i].wait_ns, all_ns).text);
    }
    return g_string_free(text, FALSE);
}

char *root_text(const struct profile *profile, const struct root *root)
{
    g_autofree char *lock = lock_words(profile, root->lock);
    if (root_is_known(profile, root))
        return describe_hold(root, lock);
    return g_strdup_printf(root->activities[0].state == STATE_RUNNABLE
                               ? "%s was free, and the woken thread had not yet run"
                               : "the holder of %s could not be found",
                           lock);
}

char *root_sentence(const struct profile *profile, const struct root *root)
{
    g_autofree char *victim = lock_words(profile, root->victim);
    g_autofree char *lock = lock_words(profile, root->lock);
    g_autofree char *hold = describe_hold(root, root->heaviest.key.length == 1 ? "it" : lock);
    return g_strdup_printf("Threads waited %s for %s because %s.",
                           human_duration((double)root->victim_wait_ns.value).text, victim, hold);
}

char *gain_sentence(struct gain gain)
{
    if (isnan(gain.factor))
        return NULL;
    g_autofree char *cpus = g_strdup_printf("%.3g\tCPU%s", gain.cpus, plural(gain.cpus));
    if (gain.factor < GAIN_WORTH_A_FIGURE && gain.is_limited_by_cpus)
        return g_strdup_printf(
            "Removing this wait would gain little: with %s, the CPUs are the limit.", cpus);
    if (gain.factor < GAIN_WORTH_A_FIGURE)
        return g_strdup("Removing this wait would gain little: it is a small part of its threads' "
                        "work.");
    return g_strdup_printf("Without this wait, its threads could be up to %.*f times as fast%s%s.",
                           gain.factor < 10, gain.factor,
                           gain.is_limited_by_cpus ? "; that would fill " : "",
                           gain.is_limited_by_cpus ? cpus : "");
}
