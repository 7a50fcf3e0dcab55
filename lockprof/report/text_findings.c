/* What deserves a word besides the worst lock: costly calls, a herd, and waits of unknown cost. */
#include "lockprof/report/text_parts.h"
#include "lockprof/report/wording.h"

enum {
    NAME_COLUMNS = 50,
    CALLERS_SHOWN = 2,
    OTHER_WAITS_SHOWN = 2,
    IDLE_SHOWN = 5,
};

/* An other wait rivals the locks from this share of their total. */
#define RIVAL_SHARE 0.25

static char *name_of(const struct page *page, const struct group *lock)
{
    return lock_text(page->profile, lock->key.lock, NAME_COLUMNS);
}

const struct group *costliest_calls(const struct page *page)
{
    const struct group *costliest = NULL;
    for (guint i = 0; i < page->summary->locks->len; i++) {
        const struct group *lock = group_at(page->summary->locks, i);
        if (calls_are_costly(page->profile, lock) &&
            (!costliest ||
             lock->metrics[METRIC_CALL_NS].value > costliest->metrics[METRIC_CALL_NS].value))
            costliest = lock;
    }
    return costliest;
}

void write_calls_verdict(const struct page *page, const struct group *lock)
{
    g_autofree char *name = name_of(page, lock);
    struct human error = error_of(lock->metrics[METRIC_CALL_NS]);
    page_say(page, page->palette->bold, 2,
             "%s: calls on it took %s%s%s of the CPU, apart from any wait", name,
             human_percent(100 * calls_cpu_share(page->profile, lock)).text,
             error.text[0] ? " " : "", error.text);
}

void write_costly_calls(const struct page *page, const struct group *told)
{
    const struct group *lock = costliest_calls(page);
    if (!lock)
        return;
    /* Its story has given the code and the advice. */
    if (lock != told)
        fputc('\n', page->out);
    write_calls_verdict(page, lock);
    if (lock == told)
        return;
    write_sites(page, lock, METRIC_CALL_NS, "Who called it:", told ? 1 : CALLERS_SHOWN);
    write_advice(page, lock);
}

void write_herd(const struct page *page, const struct group *told)
{
    const struct group *worst = NULL;
    const GArray *lists[] = {page->summary->locks, page->summary->idle_locks};
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++) {
        for (guint i = 0; i < lists[list]->len; i++) {
            const struct group *class = group_at(lists[list], i);
            const struct behaviour *seen = &page->behaviours[class->key.lock];
            if (behaviour_is_herd(seen) &&
                (!worst || seen->futile_sleeps > page->behaviours[worst->key.lock].futile_sleeps))
                worst = class;
        }
    }
    if (!worst || worst == told)
        return;
    const struct behaviour *seen = &page->behaviours[worst->key.lock];
    g_autofree char *name = name_of(page, worst);
    g_autofree char *waker = heaviest_site(page, worst, METRIC_BLAME_NS);
    fputc('\n', page->out);
    page_say(
        page, page->palette->yellow, 2,
        "A thundering herd on %s: %s of the threads woken%s%s only go back to sleep. Wake only "
        "as many as can go on.",
        name, human_share(seen->futile_sleeps, seen->sleeps).text, waker[0] ? " by " : "", waker);
}

static bool rivals_locks(const struct page *page, const struct group *class)
{
    return wait_matters(page->profile, class) &&
           (double)class->metrics[METRIC_WAIT_NS].value >=
               RIVAL_SHARE * (double)page->summary->totals[METRIC_WAIT_NS].value;
}

bool other_waits_rival_locks(const struct page *page)
{
    const GArray *others = page->summary->other_waits;
    return others->len && rivals_locks(page, group_at(others, 0));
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
        g_autofree char *sleeper = heaviest_site(page, class, METRIC_WAIT_NS);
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
    guint rivals = 0;
    while (rivals < others->len && rivals_locks(page, group_at(others, rivals)))
        rivals++;
    guint shown = page_limit(page, others, MIN(rivals, told ? 1 : OTHER_WAITS_SHOWN));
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
