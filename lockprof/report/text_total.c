/* The opening of the report: what was profiled, and how much it waited. */
#include "lockprof/analysis/thread_time.h"
#include "lockprof/profile/observation.h"
#include "lockprof/report/text_parts.h"

enum {
    COMMAND_COLUMNS = 76,
    LOCK_COLUMNS = 50,
    LEAST_MOMENTS = 10,
};

/* Contention could hide in more unexplained time than this, in threads. */
#define UNEXPLAINED_THREADS 0.05

void write_subject(const struct page *page)
{
    const GPtrArray *commands = page->profile->commands;
    if (commands->len > 0) {
        /* The program's own name says more than its directory. */
        const char *whole = commands->pdata[0], *slash = memrchr(whole, '/', strcspn(whole, " "));
        g_autofree char *command =
            name_ellipsise(whole[0] == '/' ? slash + 1 : whole, COMMAND_COLUMNS);
        g_autofree char *more =
            commands->len > 1 ? g_strdup_printf(" and %u more", commands->len - 1) : g_strdup("");
        page_say(page, page->palette->dim, 2, "Profile of %s%s", command, more);
    }
    if (page->profile->filter[0])
        page_say(page, page->palette->yellow, 2,
                 "Filtered by %s. Shares are of the unfiltered profile.", page->profile->filter);
}

/* Says how bad a total wait is, by setting it against the time covered. Free it with g_free. */
static char *describe_scale(double wait_ns, double duration_ns)
{
    if (duration_ns <= 0)
        return g_strdup("");
    double threads = wait_ns / duration_ns;
    if (threads >= 1)
        return g_strdup_printf(": on average %.1f threads were waiting", threads);
    return g_strdup_printf(": %s of one thread's time", human_percent(100 * threads).text);
}

/* Only a source that sees every sleeping thread can rule contention out. */
static bool saw_every_sleep(const struct page *page)
{
    return covers_kind(page->profile->coverage, LOCK_GLIBC) &&
           page->profile->observation->totals.moments >= LEAST_MOMENTS;
}

static bool could_hide_contention(const struct profile *profile, int64_t time_ns)
{
    return time_ns > 0 &&
           (double)time_ns >= UNEXPLAINED_THREADS * (double)profile_duration_ns(profile);
}

static struct estimate wait_without_class(const struct profile *profile)
{
    struct estimate wait = {0};
    for (guint i = 0; i < profile->observation->times->len; i++) {
        const struct state_time *time = state_time_at(profile, i);
        if (time->key.state == STATE_WAITING && time->key.lock == NO_LOCK)
            estimate_add(&wait, time->time_ns);
    }
    return wait;
}

/* The observer sees no wakers, so only sleepers that never woke are surely not taking turns. */
static const struct group *doubtfully_idle(const struct page *page)
{
    const GArray *classes = page->summary->idle_locks;
    for (guint i = 0; profile_is_only_observed(page->profile) && i < classes->len; i++) {
        const struct group *class = group_at(classes, i);
        struct estimate asleep = class->metrics[METRIC_WAIT_NS];
        if (profile_lock_at(page->profile, class->key.lock)->group == GROUP_IDLE &&
            asleep.variance > 0 && could_hide_contention(page->profile, asleep.value))
            return class;
    }
    return NULL;
}

static bool rules_out_contention(const struct page *page)
{
    const struct profile *profile = page->profile;
    return saw_every_sleep(page) && !profile->gaps && !other_waits_rival_locks(page) &&
           !costliest_calls(page) && !doubtfully_idle(page) &&
           !could_hide_contention(profile, wait_without_class(profile).value) &&
           !could_hide_contention(profile,
                                  thread_time_total(profile).parts[TIME_UNEXPLAINED].value);
}

/* Completes "... were not watched". */
static const char *unwatched(const struct profile *profile)
{
    return covers_kind(profile->coverage, LOCK_FUTEX)
               ? "glibc's own locks (malloc, stdio) and locks that only spin"
               : "Futexes, conditions and glibc's own locks";
}

static void write_no_wait(const struct page *page, const char *period)
{
    const struct profile *profile = page->profile;
    bool tries_failed = page->summary->totals[METRIC_FAILED_TRIES].value > 0;
    if (profile->filter[0]) {
        page_say(page, "", 2, "No wait for a lock passes the filter.");
    } else if (tries_failed) {
        page_say(page, "", 2, "No wait for a lock was seen%s, but %s trylocks failed.", period,
                 count_of(page->summary->totals[METRIC_FAILED_TRIES]).text);
    } else if (rules_out_contention(page)) {
        page_say(page, "", 2, "No contention: no thread was seen to wait for a lock%s.", period);
    } else if (profile->used_locks || profile->rows->len || saw_every_sleep(page)) {
        page_say(page, "", 2, "No wait for a lock was seen%s.", period);
    } else if (profile_is_only_observed(profile)) {
        page_say(page, "", 2, "The observer saw too little%s to say anything of contention.",
                 period);
    } else if (profile->sampler[0]) {
        page_say(page, "", 0,
                 "The program never used a pthread lock%s, so this says nothing of its contention.",
                 period);
    } else {
        page_say(page, "", 0, "The profile is empty: no process was profiled.");
    }
}

static void write_doubts(const struct page *page)
{
    const struct profile *profile = page->profile;
    const char *colour = page->palette->yellow;
    if (profile->sampler[0] && !saw_every_sleep(page) && !profile_is_only_observed(profile))
        page_say(page, colour, 2, "%s were not watched.", unwatched(profile));
    struct estimate nameless = wait_without_class(profile);
    if (could_hide_contention(profile, nameless.value))
        page_say(page, colour, 2,
                 "Threads waited %s where no lock can be named, as in flock, fcntl or semop.",
                 duration_of(nameless).text);
    const struct group *idle = doubtfully_idle(page);
    if (idle) {
        g_autofree char *name = lock_text(profile, idle->key.lock, LOCK_COLUMNS);
        page_say(page, colour, 2,
                 "Sleeping on %s was taken for idleness, but from outside a hand-made lock looks "
                 "the same; see --idle.",
                 name);
    }
}

void write_total(const struct page *page, enum standstill standstill)
{
    const struct profile *profile = page->profile;
    struct estimate wait = page->summary->totals[METRIC_WAIT_NS];
    double duration_ns = (double)profile_duration_ns(profile);
    g_autofree char *period = duration_ns > 0
                                  ? g_strdup_printf(" in %s", human_duration(duration_ns).text)
                                  : g_strdup("");
    g_autofree char *scale = describe_scale((double)wait.value, duration_ns);
    bool matters = locks_matter(page);
    if (standstill == STANDSTILL_STALLED && !matters && wait.value > 0)
        page_say(page, "", 2, "Waits that ended took %s%s.", duration_of(wait).text, period);
    else if (wait.value > 0)
        page_say(page, "", 2, "Threads waited %s for locks%s%s%s.", duration_of(wait).text, period,
                 scale, matters ? "" : ", too little to matter");
    else if (standstill)
        page_say(page, "", 2, "No other wait was seen%s.", period);
    else
        write_no_wait(page, period);
    if (!matters && !standstill && !profile->filter[0])
        write_doubts(page);
}
