/* The order of the text report, and its closing notes. */
#include "lockprof/base/text.h"
#include "lockprof/base/memory.h"
#include "lockprof/profile/observation.h"
#include "lockprof/report/text_parts.h"

#include <math.h>

enum {
    NOTES_SHOWN = 5,
    SCREEN_LINES = 30,
    BRIEF_WAITS_LINES = 4, /* a heading, a wait that may wrap, and a gap */
};

static void write_notes(const struct page *page)
{
    const GPtrArray *notes = page->profile->notes;
    guint shown = MIN(notes->len, MAX(page->options->top, NOTES_SHOWN));
    for (guint i = 0; i < shown; i++)
        page_say(page, page->palette->yellow, 6, "Note: %s", (const char *)notes->pdata[i]);
    if (shown < notes->len)
        page_say(page, page->palette->yellow, 6, "Note: %u more; --top %u shows all",
                 notes->len - shown, notes->len);
}

static void write_profiler(const struct page *page)
{
    const struct profile *profile = page->profile;
    if (!profile->sampler[0] || !profile->used_locks || profile_is_only_observed(profile))
        return;
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "Sampler %s: %s sample%s", profile->sampler,
                    human_count((double)profile->cost.samples).text,
                    plural((double)profile->cost.samples));
    if (profile->cost.overflowed_samples)
        g_string_append_printf(line, " (%s overflowed)",
                               human_count((double)profile->cost.overflowed_samples).text);
    double efficiency_pct = summary_efficiency_pct(page->summary);
    if (!isnan(efficiency_pct))
        g_string_append_printf(line, ", %s on hot locks", human_percent(efficiency_pct).text);
    page_say(page, page->palette->dim, 2, "%s; overhead\t%s\t(target\t%g%%), fast\tpath\t%s.",
             line->str, human_percent(profile_overhead_pct(profile)).text,
             profile->target_overhead_pct, human_percent(profile_fast_path_pct(profile)).text);
    if (!page->brevity && strcmp(profile->sampler, "hybrid") == 0 &&
        profile_overhead_pct(profile) > 1.5 * profile->target_overhead_pct)
        page_say(page, page->palette->dim, 2,
                 "The first use of each lock, stack and thread is outside the target; short runs "
                 "show it.");
}

bool locks_matter(const struct page *page)
{
    const GArray *locks = page->summary->locks;
    bool matters = is_notable_wait(page->profile, page->summary->totals[METRIC_WAIT_NS].value);
    for (guint i = 0; !matters && i < locks->len; i++)
        matters = wait_matters(page->profile, group_at(locks, i));
    return matters;
}

/* Whoever narrows or widens the report wants the details, however small the wait. */
static bool wants_details(const struct page *page)
{
    return page->options->top || page->profile->filter[0];
}

/* The class whose whole story is told, or NULL. */
static const struct group *lead_of(const struct page *page)
{
    const struct summary *summary = page->summary;
    if (locks_matter(page))
        return group_at(summary->locks, 0);
    if (page->profile->filter[0] && summary->idle_locks->len &&
        group_at(summary->idle_locks, 0)->metrics[METRIC_WAIT_NS].value >
            summary->totals[METRIC_WAIT_NS].value)
        return group_at(summary->idle_locks, 0);
    bool waited = summary->totals[METRIC_WAIT_NS].value > 0;
    return waited && wants_details(page) ? group_at(summary->locks, 0) : NULL;
}

static void write_lock_view(const struct page *page)
{
    const struct group *lead = lead_of(page);
    write_root_cause(page, true);
    if (lead) {
        fputc('\n', page->out);
        write_lock_story(page, lead);
    }
    write_costly_calls(page, lead);
    write_herd(page, lead);
    if (page->summary->locks->len && (lead || wants_details(page))) {
        fputc('\n', page->out);
        write_lock_table(page);
    }
    write_exact_table(page);
    if (!page->options->idle)
        write_other_waits(page, lead);
}

static void write_view(const struct page *page)
{
    enum report_view view = page->options->view;
    if (view == VIEW_LOCK) {
        write_lock_view(page);
    } else if (view == VIEW_STACK) {
        write_stack_list(page, lead_of(page));
    } else if (page->summary->locks->len) {
        fputc('\n', page->out);
        (view == VIEW_THREAD ? write_thread_table : write_label_table)(page);
    }
}

static void write_body(const struct page *page, enum standstill standstill)
{
    write_subject(page);
    write_thread_time(page);
    write_total(page, standstill);
    write_view(page);
    if (page->options->view == VIEW_THREAD)
        write_thread_groups(page);
    if (page->options->idle)
        write_idle_table(page);
    if (page->profile->notes->len || page->profile->used_locks)
        fputc('\n', page->out);
    write_notes(page);
    write_profiler(page);
    write_observer_cost(page);
}

/* Writes the body if it takes at most `room` lines. */
static bool write_if_it_fits(struct page page, enum standstill standstill, guint room)
{
    FILE *out = page.out;
    char *text = NULL;
    size_t size = 0;
    if (!(page.out = open_memstream(&text, &size)))
        memory_exhausted();
    write_body(&page, standstill);
    if (fclose(page.out) != 0)
        memory_exhausted();
    guint lines = 0;
    for (size_t i = 0; i < size; i++)
        lines += text[i] == '\n';
    if (lines <= room)
        fputs(text, out);
    free(text);
    return lines <= room;
}

/* What was asked for by an option, and an alarm, may take more than a screen. */
static void write_within_a_screen(struct page page, enum standstill standstill)
{
    bool is_plain = page.options->view == VIEW_LOCK && !page.options->idle &&
                    !wants_details(&page) && standstill != STANDSTILL_STALLED;
    guint room = SCREEN_LINES - (standstill ? BRIEF_WAITS_LINES : 0);
    for (; is_plain && page.brevity < MOST_BREVITY; page.brevity++)
        if (write_if_it_fits(page, standstill, room))
            return;
    write_body(&page, standstill);
}

void report_write_text(FILE *out, const struct profile *profile,
                       const struct report_options *options)
{
    progress_show("ranking", 0, 0);
    struct summary *summary = summary_new(profile);
    g_autofree struct behaviour *behaviours = behaviours_of(profile);
    progress_end();
    struct page page = {out, profile, summary, terminal_palette(out), options, "", behaviours, 0};
    enum standstill standstill = write_live_waits(&page);
    if (standstill)
        fputc('\n', out);
    write_within_a_screen(page, standstill);
    summary_free(summary);
}

void report_write_closing(FILE *out, const struct profile *profile, const char *path)
{
    struct summary *summary = summary_new(profile);
    g_autofree struct behaviour *behaviours = behaviours_of(profile);
    const struct report_options usual = {0};
    struct page page = {out,    profile,      summary,    terminal_palette(out),
                        &usual, "lockprof: ", behaviours, 0};
    write_total(&page, write_live_waits(&page));
    write_root_cause(&page, false);
    if (locks_matter(&page))
        write_verdict(&page, group_at(summary->locks, 0));
    if (costliest_calls(&page))
        write_calls_verdict(&page, costliest_calls(&page));
    if (other_waits_rival_locks(&page))
        write_verdict(&page, group_at(summary->other_waits, 0));
    write_notes(&page);

    /* Whole, however long: it is there to be pasted. */
    bool is_plain = !path[strspn(path, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_./+-")];
    g_autofree char *quoted = is_plain ? g_strdup(path) : g_shell_quote(path);
    g_autofree char *shown = text_clean(quoted);
    fprintf(out, "%sTo read the profile: lockprof report %s\n", page.margin, shown);
    summary_free(summary);
}
