#include "lockprof/report/text_tables.h"

#include "lockprof/profile/own_code.h"
#include "lockprof/profile/uncertainty.h"
#include "lockprof/report/sentences.h"
#include "lockprof/report/text_live.h"
#include "lockprof/report/views.h"
#include "lockprof/report/wording.h"

#include <math.h>

enum {
    LOCKS_SHOWN = 5,
    LEAST_LOCKS_SHOWN = 2,
    OTHER_WAITS_SHOWN = 2,
    IDLE_SHOWN = 5,
    ROWS_SHOWN = 20,
    WAITERS_SHOWN = 3,
    HOLDERS_SHOWN = 2,
    FRAMES_SHOWN = 3, /* unless --top is given */
    SITE_COLUMNS = 44,
};

/* A cell is empty for nothing, so that a column that a profile lacks vanishes. */
static struct human time_cell(int64_t ns)
{
    return ns ? human_duration((double)ns) : (struct human){""};
}

static struct human count_cell(int64_t count)
{
    return count ? human_count((double)count) : (struct human){""};
}

static struct human hold_doubt_cell(const struct profile_lock *lock, const struct estimate *metrics)
{
    enum hold_quality quality = uncertainty_of_hold(lock, metrics);
    return quality == HOLD_SOUND   ? error_of(metrics[METRIC_HOLD_NS])
           : quality == HOLD_ROUGH ? (struct human){"rough"}
                                   : (struct human){"or more"};
}

/* A condition and its mutex may be named after the same code. */
static char *distinct_name(const struct page *page, guint place)
{
    const GArray *locks = page->summary->locks;
    const struct profile_lock *lock =
        profile_lock_at(page->profile, group_at(locks, place)->key.lock);
    for (guint i = 0; i < place; i++)
        if (profile_lock_at(page->profile, group_at(locks, i)->key.lock)->name == lock->name)
            return g_strdup_printf("%s %s", lock->name, lock_kind_name(lock->kind));
    return g_strdup(lock->name);
}

void write_lock_table(const struct page *page)
{
    const GArray *locks = page->summary->locks;
    guint contended = 0;
    while (contended < locks->len && group_at(locks, contended)->metrics[METRIC_WAIT_NS].value > 0)
        contended++;
    guint usual = MAX(page_allowance(page, LOCKS_SHOWN), LEAST_LOCKS_SHOWN);
    guint shown = page_limit(page, locks, MIN(contended ?: LOCKS_SHOWN, usual));
    g_autoptr(GPtrArray) table = table_new();
    table_add(table, "lock", "wait", "", "share", "waits", "p99", "hold", "", "holder", NULL);
    for (guint i = 0; i < shown; i++) {
        const struct group *group = group_at(locks, i);
        const struct profile_lock *lock = profile_lock_at(page->profile, group->key.lock);
        struct estimate wait = group->metrics[METRIC_WAIT_NS];
        g_autofree char *holder =
            name_fit(culprit_name(culprit_of(page->summary, group)), SITE_COLUMNS);
        g_autofree char *name = distinct_name(page, i);
        table_add(table, name, human_duration((double)wait.value).text, error_of(wait).text,
                  wait.value ? share_of(wait, whole_of_profile(page->summary, METRIC_WAIT_NS)).text
                             : "",
                  count_cell(group->metrics[METRIC_CONTENTIONS].value).text,
                  time_cell(histogram_percentile_ns(&lock->wait, 0.99)).text,
                  time_cell(group->metrics[METRIC_HOLD_NS].value).text,
                  hold_doubt_cell(lock, group->metrics).text, holder, NULL);
    }
    table_write(page, table, true);
    page_say_omitted(page, locks, shown, shown < contended ? "lock" : "uncontended lock");
}

void write_exact_table(const struct page *page)
{
    const GArray *locks = page->summary->locks;
    g_autoptr(GPtrArray) table = table_new();
    table_add(table, "sampled against exact", "wait", "", "actual", "waits", "", "actual",
              "in interval", NULL);
    for (guint i = 0; i < page_limit(page, locks, LOCKS_SHOWN); i++) {
        const struct profile_lock *lock =
            profile_lock_at(page->profile, group_at(locks, i)->key.lock);
        struct estimate wait = group_at(locks, i)->metrics[METRIC_WAIT_NS];
        struct estimate waits = group_at(locks, i)->metrics[METRIC_CONTENTIONS];
        if (!lock->has_exact || (lock->exact_contentions == 0 && waits.value == 0))
            continue;
        /* Rows are rounded one by one, so even a full capture is off by a little. */
        double slack_ns = estimate_error(wait) + 1e-3 * (double)lock->exact_wait_ns;
        bool covered = fabs((double)wait.value - (double)lock->exact_wait_ns) <= slack_ns;
        table_add(table, lock->name, human_duration((double)wait.value).text, error_of(wait).text,
                  human_duration((double)lock->exact_wait_ns).text,
                  human_count((double)waits.value).text, error_of(waits).text,
                  human_count((double)lock->exact_contentions).text, covered ? "yes" : "no", NULL);
    }
    if (table->len > 1) {
        fputc('\n', page->out);
        table_write(page, table, false);
    }
}

static void write_sleep_table(const struct page *page, const char *heading, const GArray *classes,
                              guint shown)
{
    g_autoptr(GPtrArray) table = table_new();
    table_add(table, heading, "kind", "asleep", "", "sleeps", "sleeper", NULL);
    for (guint i = 0; i < shown; i++) {
        const struct group *class = group_at(classes, i);
        const struct profile_lock *lock = profile_lock_at(page->profile, class->key.lock);
        struct estimate asleep = class->metrics[METRIC_WAIT_NS];
        const struct profile_frame *site = stack_shown_site(page->profile, class->key.stack);
        g_autofree char *sleeper = name_fit(site ? site->function : "", SITE_COLUMNS);
        g_autofree char *why = group_text(lock);
        table_add(table, lock->name, lock_kind_name(lock->kind),
                  human_duration((double)asleep.value).text, error_of(asleep).text,
                  count_cell(class->metrics[METRIC_CONTENTIONS].value).text, sleeper, NULL);
        table_add(table, why, NULL);
    }
    table_write(page, table, true);
}

void write_other_waits(const struct page *page, const struct group *told)
{
    const GArray *others = page->summary->other_waits;
    guint shown =
        page_limit(page, others, MIN(page->findings->rival_waits, told ? 1 : OTHER_WAITS_SHOWN));
    if (shown == 0 || (told && others->len == 1 && told->key.lock == group_at(others, 0)->key.lock))
        return;
    fputc('\n', page->out);
    write_sleep_table(page, "other waits, maybe a cost", others, shown);
    if (page->brevity < MOST_BREVITY)
        page_say(page, page->palette->dim, 0,
                 "--lock NAME tells more of one; --as-lock NAME or --as-idle NAME settles it.");
}

void write_idle_table(const struct page *page)
{
    const GArray *classes = page->summary->idle_locks;
    fputc('\n', page->out);
    if (classes->len) {
        guint shown = page_limit(page, classes, IDLE_SHOWN);
        write_sleep_table(page, "not counted as contention", classes, shown);
        page_say_omitted(page, classes, shown, "idle lock");
    }
    if (write_live_sleeps(page) == 0 && classes->len == 0)
        page_say(page, "", 0, "No sleep that is not contention was recorded.");
}

void write_thread_groups(const struct page *page)
{
    const GArray *groups = page->findings->time.groups;
    guint shown = page_limit(page, groups, 10);
    for (guint i = 0; i < shown; i++) {
        const struct thread_time *group = thread_group_at(&page->findings->time, i);
        g_autofree char *parts = thread_time_text(group);
        if (i == 0)
            fprintf(page->out, "\nThread time by group%s:\n",
                    page->findings->time.covers_total ? "" : ", of the part that the observer saw");
        page_say(page, "", 6, "  %s (%u, %s): %s", group->name, group->threads,
                 human_duration((double)group->total_ns).text, parts);
    }
    page_say_omitted(page, groups, shown, "group");
}

static char *site_of_names(const GPtrArray *names)
{
    guint depth = names->len;
    while (depth > 0 && name_is_lock_plumbing(names->pdata[depth - 1]))
        depth--;
    return names->len ? name_fit(names->pdata[(depth ?: names->len) - 1], SITE_COLUMNS)
                      : g_strdup("");
}

static void add_party(GPtrArray *table, const struct page *page, const char *name,
                      const struct estimate *metrics, const char *site)
{
    struct estimate wait = metrics[METRIC_WAIT_NS], blame = metrics[METRIC_BLAME_NS];
    table_add(table, name, human_duration((double)wait.value).text, error_of(wait).text,
              share_of(wait, whole_of_profile(page->summary, METRIC_WAIT_NS)).text,
              count_cell(metrics[METRIC_CONTENTIONS].value).text, time_cell(blame.value).text,
              error_of(blame).text, site, NULL);
}

static GPtrArray *party_table_new(const char *party)
{
    GPtrArray *table = table_new();
    table_add(table, party, "wait suffered", "", "share", "waits", "wait caused", "",
              "waits most in", NULL);
    return table;
}

void write_thread_table(const struct page *page)
{
    g_autoptr(GArray) threads = view_threads(page->summary);
    struct top_stacks *tops = top_stacks_new(page->summary);
    guint shown = page_limit(page, threads, ROWS_SHOWN);
    g_autoptr(GPtrArray) table = party_table_new("thread");
    for (guint i = 0; i < shown; i++) {
        const struct group *thread = group_at(threads, i);
        g_autofree char *name = thread_text(page->profile, thread->key.thread);
        g_autoptr(GPtrArray) top = top_stack_of_thread(tops, thread->key.thread);
        g_autofree char *site = site_of_names(top);
        add_party(table, page, name, thread->metrics, site);
    }
    table_write(page, table, true);
    page_say_omitted(page, threads, shown, "thread");
    top_stacks_free(tops);
}

void write_label_table(const struct page *page)
{
    g_autoptr(GArray) labels = view_labels(page->summary);
    if (labels->len == 0) {
        page_say(page, "", 0, "No work has a label. A program sets them with <lockprof/labels.h>.");
        return;
    }
    guint shown = page_limit(page, labels, ROWS_SHOWN);
    g_autoptr(GPtrArray) table = party_table_new("label");
    for (guint i = 0; i < shown; i++) {
        const struct label_total *total = &g_array_index(labels, struct label_total, i);
        g_autofree char *name = label_name(total->label);
        add_party(table, page, name, total->metrics, "");
    }
    table_write(page, table, true);
    page_say_omitted(page, labels, shown, "label");
}

static void write_frames(const struct page *page, uint32_t stack)
{
    const uint32_t *frames = profile_stack_at(page->profile, stack)->frames;
    uint32_t depth =
        (page->options->top ? stack_site_depth : stack_shown_depth)(page->profile, stack);
    uint32_t hidden = page->options->top || depth <= FRAMES_SHOWN + 1 ? 0 : depth - FRAMES_SHOWN;
    for (uint32_t i = depth; i > hidden; i--) {
        g_autofree char *frame =
            frame_text(profile_frame_at(page->profile, frames[i - 1]), PAGE_COLUMNS - 4);
        fprintf(page->out, "    %s\n", frame);
    }
    if (hidden)
        page_say(page, page->palette->dim, 0, "    ... %u more frames", hidden);
}

/* Of all locks, or of `class` alone if that is not NULL. */
static void write_stacks_by(const struct page *page, const struct group *class, enum metric metric,
                            const char *verb, guint usual)
{
    progress_show("ranking stacks", 0, 0);
    g_autoptr(GArray) stacks = summary_rank(page->summary, class ? class->key.lock : EVERY_LOCK,
                                            BY_LOCK | BY_STACK, metric);
    struct estimate whole = class ? whole_of_lock(page->profile, class, metric)
                                  : whole_of_profile(page->summary, metric);
    progress_end();
    guint count = 0;
    while (count < stacks->len && group_at(stacks, count)->metrics[metric].value > 0)
        count++;
    guint shown = page_limit(page, g_array_set_size(stacks, count), usual);
    if (shown)
        fputc('\n', page->out);
    for (guint i = 0; i < shown; i++) {
        const struct group *group = group_at(stacks, i);
        g_autofree char *lock = lock_text(page->profile, group->key.lock, 56);
        page_say(page, page->palette->bold, 2, "%s %s (%s) on %s", verb,
                 duration_of(group->metrics[metric]).text,
                 share_of(group->metrics[metric], whole).text, lock);
        write_frames(page, group->key.stack);
    }
    page_say_omitted(page, stacks, shown, "stack");
}

void write_stack_list(const struct page *page, const struct group *told)
{
    const struct group *class =
        told && !profile_is_lock(page->profile, told->key.lock) ? told : NULL;
    write_stacks_by(page, class, METRIC_WAIT_NS, class ? "Slept" : "Waited", WAITERS_SHOWN);
    write_stacks_by(page, class, METRIC_BLAME_NS, class ? "Ended sleep of" : "Made others wait",
                    HOLDERS_SHOWN);
}
