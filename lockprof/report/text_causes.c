/* What the observer adds to the text: where the time went, the root cause, and the gain. */
#include "lockprof/analysis/nested_waits.h"
#include "lockprof/report/callers.h"
#include "lockprof/report/cause_wording.h"
#include "lockprof/report/text_parts.h"
#include "lockprof/report/wording.h"

enum {
    ROOTS_SHOWN = 2,
    NAME_COLUMNS = 40,
    SHARE_COLUMNS = 8,
};

/* A further root with less than this share of the lock's wait is left to --top. */
#define MIN_SHARE 0.1

void write_thread_time(const struct page *page)
{
    struct thread_time time = thread_time_total(page->profile);
    if (time.total_ns <= 0)
        return;
    g_autofree char *parts = thread_time_text(&time);
    page_say(page, "", 2, "Thread time, %s in all: %s.", human_duration((double)time.total_ns).text,
             parts);
}

void write_thread_groups(const struct page *page)
{
    g_autoptr(GArray) groups = thread_time_by_group(page->profile);
    guint shown = page_limit(page, groups, 10);
    for (guint i = 0; i < shown; i++) {
        const struct thread_time *group = &g_array_index(groups, struct thread_time, i);
        g_autofree char *parts = thread_time_text(group);
        if (i == 0)
            fputs("\nThread time by group:\n", page->out);
        page_say(page, "", 6, "  %s (%u, %s): %s", group->name, group->threads,
                 human_duration((double)group->total_ns).text, parts);
    }
    page_say_omitted(page, groups, shown, "group");
}

static void append_link(GString *line, const struct profile *profile,
                        const struct profile_frame *holder, uint32_t held, uint32_t wanted)
{
    g_autofree char *code = holder ? name_fit(holder->function, NAME_COLUMNS) : NULL;
    g_autofree char *first = lock_text(profile, held, NAME_COLUMNS);
    g_autofree char *second = lock_text(profile, wanted, NAME_COLUMNS);
    g_string_append_printf(line, "%s%s holds %s and waits for %s", line->len ? "; " : "",
                           code ?: "a thread", first, second);
}

static void write_chain(const struct page *page, const struct cause_key *chain)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (const struct cause_link *link = chain->links; link + 1 < chain->links + chain->length;
         link++)
        append_link(line, page->profile, holding_frame(page->summary, *link), link->lock,
                    link[1].lock);
    page_say(page, "", 4, "  %s.", line->str);
}

/* The shim alone can follow a chain, but cannot tell what its last holder does. */
static void write_nested_waits(const struct page *page)
{
    const GArray *locks = page->summary->locks;
    uint32_t chain[CAUSE_MAX_LINKS] = {locks->len ? group_at(locks, 0)->key.lock : 0}, length = 1;
    g_autoptr(GString) line = g_string_new(NULL);
    struct nested_wait nested;
    int64_t wait_ns = INT64_MAX;
    while (locks->len && length < CAUSE_MAX_LINKS &&
           find_nested_wait(page->summary, chain[length - 1], &nested)) {
        for (uint32_t i = 0; i < length; i++)
            if (chain[i] == nested.lock)
                return;
        append_link(line, page->profile, nested.holder, chain[length - 1], nested.lock);
        wait_ns = length == 1 ? nested.wait_ns.value : wait_ns;
        chain[length++] = nested.lock;
    }
    const struct profile_frame *root =
        length > 1 ? chief_holder(page->summary, chain[length - 1]) : NULL;
    if (!root)
        return;
    g_autofree char *code = name_fit(root->function, NAME_COLUMNS);
    page_say(page, page->palette->bold, 2, "About %s of that is because %s, which %s holds most.",
             human_duration((double)wait_ns).text, line->str, code);
}

static void write_stack_inside(const struct page *page, const struct root *root, int indent)
{
    uint32_t stack = cause_root(&root->heaviest)->stack;
    if (!root->holder)
        return;
    g_autofree char *site = frame_text(stack_shown_site(page->profile, stack), NAME_COLUMNS);
    g_autoptr(GString) line = g_string_new(site);
    append_stack_callers(line, PAGE_COLUMNS - name_width(page->margin) - indent, page->profile,
                         stack);
    page_say(page, page->palette->cyan, indent, "%*s%s", indent, "", line->str);
}

static void write_gain_of(const struct page *page, uint32_t lock)
{
    g_autofree struct gain *gains = gains_of(page->summary);
    g_autofree char *sentence = gain_sentence(gains[lock]);
    if (sentence)
        page_say(page, "", 4, "  %s", sentence);
}

void write_root_cause(const struct page *page, bool in_full)
{
    g_autoptr(GArray) roots = roots_of(page->summary, EVERY_LOCK);
    const struct root *root = leading_root(page->summary, roots);
    if (in_full && page->profile->observation->totals.observed_ns == 0)
        write_nested_waits(page);
    if (!root)
        return;
    g_autofree char *sentence = root_sentence(page->profile, root);
    if (in_full)
        fputc('\n', page->out);
    page_say(page, page->palette->bold, 2, "%s", sentence);
    if (in_full) {
        if (root->heaviest.key.length > 1)
            write_chain(page, &root->heaviest.key);
        write_stack_inside(page, root, 2);
        write_gain_of(page, root->victim);
    }
}

void write_causes(const struct page *page, const struct group *lock)
{
    g_autoptr(GArray) all = roots_of(page->summary, EVERY_LOCK);
    g_autoptr(GArray) roots = roots_of(page->summary, lock->key.lock);
    const struct root *told = leading_root(page->summary, all);
    told = told && told->victim == lock->key.lock ? told : NULL;
    double wait_ns = (double)lock->metrics[METRIC_WAIT_NS].value;
    guint shown = 0, limit = page->options->top ?: ROOTS_SHOWN;
    for (guint i = 0; i < roots->len && shown < limit; i++) {
        const struct root *root = root_at(roots, i);
        bool is_told =
            told && told->lock == root->lock &&
            (told->holder ? root->holder && root->holder->function == told->holder->function
                          : !root->holder);
        if (is_told || !root_is_known(page->profile, root) ||
            (!page->options->top && (double)root->wait_ns.value < MIN_SHARE * wait_ns))
            continue;
        if (shown++ == 0)
            fprintf(page->out, "  %s:\n", told ? "Other causes" : "Causes");
        g_autofree char *text = root_text(page->profile, root);
        page_say(page, "", SHARE_COLUMNS, "%*s %s", SHARE_COLUMNS - 1,
                 human_share((double)root->wait_ns.value, wait_ns).text, text);
        if (page->options->top)
            write_stack_inside(page, root, SHARE_COLUMNS + 2);
    }
    if (!told)
        write_gain_of(page, lock->key.lock);
}

void write_observer_cost(const struct page *page)
{
    const struct observer_totals *totals = &page->profile->observation->totals;
    if (totals->observed_ns > 0)
        page_say(page, page->palette->dim, 2, "Observer: %s moment%s, for %s of one CPU.",
                 human_count((double)totals->moments).text, plural((double)totals->moments),
                 human_share((double)totals->cost_ns, (double)totals->observed_ns).text);
    else if (page->profile->sampler[0] && locks_matter(page))
        page_say(
            page, page->palette->dim, 2,
            "The observer did not run, so thread time, what holders did, and gain are missing.");
}
