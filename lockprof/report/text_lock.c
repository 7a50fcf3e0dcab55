/* The lead of the report: this lock, this much waiting, mostly because of this code. */
#include "lockprof/report/callers.h"
#include "lockprof/report/text_parts.h"

enum {
    HOLDERS_SHOWN = 3,
    WAITERS_SHOWN = 3,
    NAME_COLUMNS = 70,
    AMOUNT_COLUMNS = 24, /* the share and the time that open a site's line */
    SITE_COLUMNS = PAGE_COLUMNS - AMOUNT_COLUMNS,
};

/* Sites with less than this share of their lock are left to --by stack. */
#define MIN_SHARE 0.01

static bool is_named(const struct profile_frame *site, const char *name)
{
    return site && strcmp(site->function, name) == 0;
}

static char *describe_cause(const struct page *page, const struct group *lock)
{
    g_autoptr(GArray) holders =
        summary_rank(page->summary, lock->key.lock, BY_SITE, METRIC_BLAME_NS);
    struct estimate all = lock->metrics[METRIC_BLAME_NS];
    const char *opening = "";
    for (guint i = 0; i < holders->len; i++) {
        struct estimate blame = group_at(holders, i)->metrics[METRIC_BLAME_NS];
        const struct profile_frame *site =
            stack_site(page->profile, group_at(holders, i)->key.stack);
        bool is_most = blame.value > all.value / 2;
        if (is_most && is_named(site, NAME_WAKE_UP))
            opening = "mostly for woken threads to get a CPU";
        if (blame.value <= 0 || !site || frame_is_marker(site))
            continue;
        if (opening[0] && blame.value < all.value / 20)
            break; /* too slight to send anyone to */
        g_autofree char *code = g_strdelimit(frame_text(site, NAME_COLUMNS), " ", '\t');
        if (is_most)
            return g_strdup_printf(", mostly because of %s", code);
        return g_strdup_printf("%s%s; the holder most to blame (%s) is %s", opening[0] ? ", " : "",
                               opening, share_of(blame, all).text, code);
    }
    return g_strconcat(opening[0] ? ", " : "", opening, NULL);
}

void write_verdict(const struct page *page, const struct group *lock)
{
    g_autofree char *name =
        name_squeeze(profile_lock_at(page->profile, lock->key.lock)->name, NAME_COLUMNS);
    g_autofree char *cause = describe_cause(page, lock);
    struct estimate wait = lock->metrics[METRIC_WAIT_NS];
    page_say(page, page->palette->bold, 2, "%s: %s of waiting (%s of all)%s", name,
             duration_of(wait).text, share_of(wait, page->summary->totals[METRIC_WAIT_NS]).text,
             cause);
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

static void write_facts(const struct page *page, const struct group *totals)
{
    const struct profile_lock *lock = profile_lock_at(page->profile, totals->key.lock);
    const struct estimate *metrics = totals->metrics;
    g_autoptr(GString) facts = g_string_new(lock->kind ? lock_kind_name(lock->kind) : "");
    if (lock->instances > 1)
        add_fact(facts, "%s instances", human_count((double)lock->instances).text);
    if (lock->instances > 1 && lock->hottest_wait_ns > 0)
        g_string_append_printf(
            facts, ", the hottest with %s of the wait",
            human_share((double)MIN(lock->hottest_wait_ns, metrics[METRIC_WAIT_NS].value),
                        (double)metrics[METRIC_WAIT_NS].value)
                .text);
    add_count(facts, metrics[METRIC_CONTENTIONS], "wait", "waits");
    add_count(facts, metrics[METRIC_ACQUISITIONS], "acquisition", "acquisitions");
    add_count(facts, metrics[METRIC_TIMEOUTS], "time-out", "time-outs");
    add_count(facts, metrics[METRIC_FAILED_TRIES], "failed try", "failed tries");
    if (metrics[METRIC_HOLD_NS].value > 0)
        add_fact(facts, "held for %s", duration_of(metrics[METRIC_HOLD_NS]).text);
    if (lock->kind == LOCK_RWLOCK) {
        g_autoptr(GArray) modes =
            summary_rank_all(page->summary, totals->key.lock, BY_MODE, METRIC_WAIT_NS);
        add_fact(facts, "readers waited %s, writers %s",
                 duration_of(group_of_mode(modes, MODE_READ)->metrics[METRIC_WAIT_NS]).text,
                 duration_of(group_of_mode(modes, MODE_WRITE)->metrics[METRIC_WAIT_NS]).text);
    }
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

/* The place alone if it lies in `function`, which the line above has named. */
static char *place_from(const struct profile_frame *frame, const char *function)
{
    bool is_near = frame->function == function && frame->file[0];
    g_autofree char *place = is_near ? place_text(frame) : frame_text(frame, SITE_COLUMNS - 12);
    return g_strconcat(is_near ? "at " : "in ", place, NULL);
}

static void write_hold_places(const struct page *page, const struct group *holder)
{
    const struct profile_frame *released = stack_site(page->profile, holder->key.stack);
    const struct profile_frame *taken = stack_site(page->profile, holder->key.acquired_at);
    /* A call from inside a wrapper says nothing of who called the wrapper. */
    if (taken && (frame_is_marker(taken) || name_is_lock_plumbing(taken->function)))
        taken = NULL;
    if (!released->file[0] && (!taken || taken->function == released->function))
        return;
    g_autofree char *from = taken ? place_from(taken, released->function) : NULL;
    g_autofree char *to = place_from(released, released->function);
    g_autofree char *start = from ? g_strdup_printf("taken %s, ", from) : g_strdup("");
    page_say(page, page->palette->dim, AMOUNT_COLUMNS + 2, "%*s%sreleased %s", AMOUNT_COLUMNS + 2,
             "", start, to);
}

static void write_site(const struct page *page, const struct group *lock, const struct group *group,
                       const GArray *stacks, enum metric metric)
{
    const struct profile_frame *site = stack_site(page->profile, group->key.stack);
    bool is_holder = metric == METRIC_BLAME_NS && site && !frame_is_marker(site);
    g_autofree char *code =
        is_holder ? name_fit(site->function, SITE_COLUMNS) : frame_text(site, SITE_COLUMNS);
    g_autoptr(GString) line = g_string_new(code);
    if (is_named(site, NAME_WAKE_UP))
        g_string_append(line, " the lock was free, and the woken thread had not yet run");
    else if (site)
        append_callers(line, SITE_COLUMNS, page->profile, stacks, metric, site->function);

    struct estimate amount = group->metrics[metric];
    g_autofree char *error = name_pad(error_of(amount).text, 6);
    fprintf(page->out, "%7s %8s %s %s%s%s\n", share_of(amount, lock->metrics[metric]).text,
            human_duration((double)amount.value).text, error, page->palette->cyan, line->str,
            page->palette->reset);
    if (is_holder)
        write_hold_places(page, group);
}

static void write_sites(const struct page *page, const struct group *lock, enum metric metric,
                        const char *heading, guint limit)
{
    g_autoptr(GArray) sites = summary_rank(page->summary, lock->key.lock, BY_SITE, metric);
    g_autoptr(GArray) stacks = summary_rank(page->summary, lock->key.lock, BY_STACK, metric);
    guint shown = 0;
    for (guint i = 0; i < sites->len && shown < limit; i++) {
        const struct group *group = group_at(sites, i);
        double amount = (double)group->metrics[metric].value;
        if (amount <= 0 || (i > 0 && amount < MIN_SHARE * (double)lock->metrics[metric].value))
            break;
        /* Go's mutex profile has the wait on the holder's stack. */
        if (metric == METRIC_WAIT_NS &&
            name_is_lock_release(stack_leaf_name(page->profile, group->key.stack)))
            continue;
        if (shown++ == 0)
            fprintf(page->out, "  %s\n", heading);
        write_site(page, lock, group, stacks, metric);
    }
}

static void write_slowest(const struct page *page, uint32_t lock)
{
    const GArray *exemplars = page->profile->exemplars;
    for (guint i = 0; i < exemplars->len; i++) {
        const struct profile_wait *wait = &g_array_index(exemplars, struct profile_wait, i);
        if (wait->key.lock != lock)
            continue;
        g_autofree char *thread = thread_text(page->profile, wait->key.thread);
        g_autofree char *labels = labels_text(page->profile, wait->key.labels);
        g_autofree char *site = frame_text(stack_site(page->profile, wait->key.stack), 48);
        bool is_traced = wait->trace_id && wait->trace_id[0];
        page_say(page, "", 4, "  Slowest wait: %s, by %s in %s%s%s%s%s",
                 human_duration((double)wait->span.duration_ns).text, thread, site,
                 labels[0] ? ", " : "", labels, is_traced ? ", trace " : "",
                 is_traced ? wait->trace_id : "");
        return;
    }
}

/* An offset in place of a name leaves a reader stuck, unless they know the remedy. */
static void write_symbol_advice(const struct page *page, const struct group *lock)
{
    const struct profile_frame *site = stack_site(page->profile, lock->key.stack);
    if (!site || !site->module[0] || !g_str_has_prefix(site->function, site->module) ||
        !g_str_has_prefix(site->function + strlen(site->module), "+0x"))
        return;
    page_say(page, page->palette->yellow, 2,
             "  %s is stripped. For names, install its debug symbols and profile it again.",
             site->module);
}

void write_lock_story(const struct page *page, const struct group *lock)
{
    write_verdict(page, lock);
    write_facts(page, lock);
    write_spreads(page, profile_lock_at(page->profile, lock->key.lock));
    write_sites(page, lock, METRIC_BLAME_NS, "Who made others wait:", HOLDERS_SHOWN);
    write_sites(page, lock, METRIC_WAIT_NS, "Who waited:", WAITERS_SHOWN);
    write_slowest(page, lock->key.lock);
    write_symbol_advice(page, lock);
}
