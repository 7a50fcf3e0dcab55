/* The lead of the report: this lock, this much waiting, mostly because of this code. */
#include "lockprof/profile/unknown_holders.h"
#include "lockprof/report/callers.h"
#include "lockprof/report/text_parts.h"

enum {
    HOLDERS_SHOWN = 3,
    WAITERS_SHOWN = 3,
    TAKERS_SHOWN = 2,
    NAME_COLUMNS = 70,
    CALLER_COLUMNS = 50,
};

/* A part of a lock's wait below this share is not worth a word. */
#define NOTABLE_SHARE 0.05

/* Blame may exceed a shared lock's wait by this share through sampling alone. */
#define MISSING_SHARE 0.25

/* A holder in a library is given with the program's own call. Lines may break only between them. */
static char *describe_holder(const struct page *page, const struct group *lock,
                             const struct profile_frame *site)
{
    g_autoptr(GArray) stacks =
        summary_rank(page->summary, lock->key.lock, BY_STACK, METRIC_BLAME_NS);
    struct program_caller own =
        heaviest_program_caller(page->profile, stacks, METRIC_BLAME_NS, site->function);
    g_autofree char *code = g_strdelimit(frame_text(site, NAME_COLUMNS), " ", '\t');
    if (own.share <= 0.5)
        return g_steal_pointer(&code);
    g_autofree char *caller = g_strdelimit(frame_text(own.frame, CALLER_COLUMNS), " ", '\t');
    return g_strconcat(code, ", called from ", caller, NULL);
}

static char *describe_cause(const struct page *page, const struct group *lock)
{
    g_autoptr(GArray) holders =
        summary_rank(page->summary, lock->key.lock, BY_SITE, METRIC_BLAME_NS);
    struct estimate all = whole_of_lock(page->profile, lock, METRIC_BLAME_NS);
    bool is_lock = profile_is_lock(page->profile, lock->key.lock);
    const char *opening = "";
    if (lock->metrics[METRIC_BLAME_NS].value < all.value / 2)
        opening = "mostly because of code that the filter leaves out";
    else if (wake_up_leads(page->summary, lock))
        opening = "mostly for woken threads to get a CPU";
    else if (holders->len && group_at(holders, 0)->metrics[METRIC_BLAME_NS].value > all.value / 2 &&
             unknown_holder_reason(page->profile, group_at(holders, 0)->key.stack))
        opening = is_lock ? "mostly behind an unknown holder" : "mostly with no waker seen";
    for (guint i = 0; i < holders->len; i++) {
        struct estimate blame = group_at(holders, i)->metrics[METRIC_BLAME_NS];
        const struct profile_frame *site =
            stack_shown_site(page->profile, group_at(holders, i)->key.stack);
        if (blame.value <= 0 || !site || frame_is_marker(site))
            continue;
        if ((double)blame.value < NOTABLE_SHARE * (double)all.value && (opening[0] || i > 0))
            break; /* too slight to send anyone to */
        g_autofree char *code = describe_holder(page, lock, site);
        if (blame.value > all.value / 2)
            return g_strdup_printf(", mostly %s %s", is_lock ? "because of" : "woken by", code);
        return g_strdup_printf("%s%s; %s (%s) is %s", opening[0] ? ", " : "", opening,
                               is_lock ? "the holder most to blame" : "its chief waker",
                               share_of(blame, all).text, code);
    }
    return g_strconcat(opening[0] ? ", " : "", opening, NULL);
}

/* A name that is only an offset says more with the code that waits for it. */
static char *title_of(const struct page *page, const struct group *lock)
{
    const char *name = profile_lock_at(page->profile, lock->key.lock)->name;
    const struct profile_frame *site = stack_site(page->profile, lock->key.stack);
    const struct profile_frame *shown = stack_shown_site(page->profile, lock->key.stack);
    struct profile_frame as_frame = {.function = name, .module = site ? site->module : ""};
    if (!frame_is_unnamed(&as_frame) || strstr(name, " < ") || frame_is_unnamed(shown))
        return name_squeeze(name, NAME_COLUMNS);
    g_autofree char *offset = name_squeeze(name, CALLER_COLUMNS);
    g_autofree char *waiter = name_fit(shown->function, CALLER_COLUMNS);
    return g_strdup_printf("%s, used in %s", offset, waiter);
}

void write_verdict(const struct page *page, const struct group *lock)
{
    const struct profile_lock *class = profile_lock_at(page->profile, lock->key.lock);
    g_autofree char *name = title_of(page, lock);
    g_autofree char *cause = describe_cause(page, lock);
    struct estimate wait = lock->metrics[METRIC_WAIT_NS];
    if (class->group == GROUP_LOCK)
        page_say(page, page->palette->bold, 2, "%s: %s of waiting (%s of all)%s", name,
                 duration_of(wait).text,
                 share_of(wait, whole_of_profile(page->summary, METRIC_WAIT_NS)).text, cause);
    else
        page_say(page, page->palette->bold, 2, "%s: %s asleep, not counted as contention%s", name,
                 duration_of(wait).text, cause);
}

G_GNUC_PRINTF(2, 3) static void add_fact(GString *facts, const char *format, ...)
{
    size_t start = g_string_append(facts, facts->len ? "; " : "")->len;
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(facts, format, arguments);
    va_end(arguments);
    g_strdelimit(facts->str + start, " ", '\t'); /* lines break between facts */
}

static void add_count(GString *facts, struct estimate count, const char *one, const char *many)
{
    if (count.value > 0)
        add_fact(facts, "%s %s", count_of(count).text, count.value == 1 ? one : many);
}

static void add_part(GString *facts, double part_ns, double whole_ns, const char *what)
{
    if (part_ns > 0 && part_ns >= NOTABLE_SHARE * whole_ns)
        add_fact(facts, "%s of the wait %s", human_share(part_ns, whole_ns).text, what);
}

static void write_facts(const struct page *page, const struct group *totals)
{
    const struct profile_lock *lock = profile_lock_at(page->profile, totals->key.lock);
    const struct estimate *metrics = totals->metrics;
    g_autoptr(GString) facts = g_string_new(lock->kind ? lock_kind_name(lock->kind) : "");
    const struct behaviour *seen = &page->behaviours[totals->key.lock];
    int64_t whole_ns = whole_of_lock(page->profile, totals, METRIC_WAIT_NS).value;
    if (lock->reason[0]) {
        g_autofree char *why = group_text(lock);
        add_fact(facts, "%s", why);
    }
    if (lock->instances > 1)
        add_fact(facts, "%s instances", human_count((double)lock->instances).text);
    if (lock->instances > 1 && lock->hottest_wait_ns > 0 && !lock_kind_may_be_idle(lock->kind))
        g_string_append_printf(
            facts, ", the hottest with %s of the wait",
            human_share((double)MIN(lock->hottest_wait_ns, whole_ns), (double)whole_ns).text);
    add_count(facts, metrics[METRIC_CONTENTIONS], "wait", "waits");
    add_count(facts, metrics[METRIC_ACQUISITIONS], "acquisition", "acquisitions");
    add_count(facts, metrics[METRIC_TIMEOUTS], "time-out", "time-outs");
    add_count(facts, metrics[METRIC_FAILED_TRIES], "failed try", "failed tries");
    add_part(facts, seen->retaking_ns, (double)whole_ns, "was to retake it after a condition");
    add_part(facts, seen->trying_ns, (double)whole_ns, "was in loops of trylock");
    if (metrics[METRIC_HOLD_NS].value > 0)
        add_fact(facts, "held for %s", hold_of(lock, metrics).text);
    if (lock->kind == LOCK_RWLOCK) {
        g_autoptr(GArray) modes =
            summary_rank_all(page->summary, totals->key.lock, BY_MODE, METRIC_WAIT_NS);
        add_fact(facts, "readers waited %s, writers %s",
                 duration_of(group_of_mode(modes, MODE_READ)->metrics[METRIC_WAIT_NS]).text,
                 duration_of(group_of_mode(modes, MODE_WRITE)->metrics[METRIC_WAIT_NS]).text);
    }
    if (page->profile->has_intervals &&
        metric_is_unknown(page->profile, metrics, METRIC_CONTENTIONS))
        add_fact(facts, "counts and single waits are not known");
    if (facts->len)
        page_say(page, "", 2, "  %s", facts->str);
}

static void add_spread(GString *facts, const char *what, const struct histogram *histogram)
{
    if (histogram->weights)
        add_fact(facts, "%s p50 %s, p99 %s, longest %s", what,
                 human_duration((double)histogram_percentile_ns(histogram, 0.5)).text,
                 human_duration((double)histogram_percentile_ns(histogram, 0.99)).text,
                 human_duration((double)histogram->longest_ns).text);
}

static void write_spreads(const struct page *page, const struct profile_lock *lock)
{
    g_autoptr(GString) facts = g_string_new(NULL);
    add_spread(facts, "wait", &lock->wait);
    add_spread(facts, "hold", &lock->hold);
    if (facts->len)
        page_say(page, "", 2, "  %s", facts->str);
}

static void write_slowest(const struct page *page, uint32_t lock)
{
    const GArray *exemplars = page->profile->exemplars;
    for (guint i = 0; i < exemplars->len; i++) {
        const struct profile_wait *wait = profile_wait_at(exemplars, i);
        if (wait->key.lock != lock)
            continue;
        g_autofree char *thread = thread_text(page->profile, wait->key.thread);
        g_autofree char *labels = labels_text(page->profile, wait->key.labels);
        g_autofree char *site = frame_text(stack_shown_site(page->profile, wait->key.stack), 48);
        bool is_traced = wait->trace_id && wait->trace_id[0];
        page_say(page, "", 4, "  Slowest wait: %s, by %s in %s%s%s%s%s",
                 human_duration((double)wait->span.duration_ns).text, thread, site,
                 labels[0] ? ", " : "", labels, is_traced ? ", trace " : "",
                 is_traced ? wait->trace_id : "");
        return;
    }
}

static bool is_in_notes(const struct profile *profile, const char *module)
{
    for (guint i = 0; i < profile->notes->len; i++)
        if (strstr(profile->notes->pdata[i], module))
            return true;
    return false;
}

/* An offset in place of a name leaves a reader stuck, unless they know the remedy. */
static void write_symbol_advice(const struct page *page, const struct group *lock)
{
    const struct profile_frame *site = stack_site(page->profile, lock->key.stack);
    if (site && frame_is_unnamed(site) && !is_in_notes(page->profile, site->module))
        page_say(page, page->palette->yellow, 2,
                 "  %s is stripped. For %s, install its debug symbols and profile it again.",
                 site->module,
                 site == stack_shown_site(page->profile, lock->key.stack) ? "names"
                                                                          : "inner names");
}

/* A holder is charged the waiting of every process that shares the lock. */
static void write_missing_waiters(const struct page *page, const struct group *lock)
{
    int64_t wait_ns = whole_of_lock(page->profile, lock, METRIC_WAIT_NS).value;
    int64_t excess_ns = whole_of_lock(page->profile, lock, METRIC_BLAME_NS).value - wait_ns;
    if (profile_lock_at(page->profile, lock->key.lock)->is_shared &&
        (double)excess_ns > MISSING_SHARE * (double)wait_ns)
        page_say(page, page->palette->yellow, 2,
                 "  About %s of this blame is for waits that this profile lacks: add the other "
                 "processes that share the lock.",
                 human_duration((double)excess_ns).text);
}

void write_advice(const struct page *page, const struct group *lock)
{
    g_autoptr(GArray) list = advice_for(page->summary, lock, &page->behaviours[lock->key.lock]);
    for (guint i = 0; i < page_limit(page, list, 1); i++)
        page_say(page, page->palette->yellow, 4, "  Advice: %s", advice_at(list, i)->text);
}

void write_lock_story(const struct page *page, const struct group *lock)
{
    bool is_lock = profile_is_lock(page->profile, lock->key.lock);
    bool is_churn =
        lock->metrics[METRIC_ACQUISITIONS].value > 0 && wake_up_leads(page->summary, lock);
    write_verdict(page, lock);
    write_advice(page, lock);
    write_causes(page, lock);
    write_facts(page, lock);
    if (page->brevity < MOST_BREVITY)
        write_spreads(page, profile_lock_at(page->profile, lock->key.lock));
    write_sites(page, lock, METRIC_BLAME_NS, is_lock ? "Who made others wait:" : "Who woke them:",
                page_allowance(page, HOLDERS_SHOWN));
    write_missing_waiters(page, lock);
    if (is_churn)
        write_sites(page, lock, METRIC_ACQUISITIONS,
                    "Who took it most:", page_allowance(page, TAKERS_SHOWN));
    write_sites(page, lock, METRIC_WAIT_NS, is_lock ? "Who waited:" : "Who slept:",
                page_allowance(page, is_churn ? 1 : WAITERS_SHOWN));
    if (!page->brevity)
        write_slowest(page, lock->key.lock);
    write_symbol_advice(page, lock);
}
