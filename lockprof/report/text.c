/* The order of the text report. */
#include "lockprof/base/text.h"
#include "lockprof/base/memory.h"
#include "lockprof/base/names.h"
#include "lockprof/profile/describe.h"
#include "lockprof/profile/processes.h"
#include "lockprof/report/sentences.h"
#include "lockprof/report/stall_words.h"
#include "lockprof/report/text_live.h"
#include "lockprof/report/text_stalls.h"
#include "lockprof/report/text_story.h"
#include "lockprof/report/text_tables.h"
#include "lockprof/report/wording.h"

enum {
    NOTES_SHOWN = 5,
    CALLERS_SHOWN = 2,
    SCREEN_LINES = 30,
    COMMAND_COLUMNS = 76,
};

static void write_subject(const struct page *page)
{
    const GPtrArray *commands = page->profile->commands;
    guint processes = page->profile->processes->len;
    if (commands->len > 0) {
        /* The program's own name says more than its directory. */
        const char *whole = commands->pdata[0], *slash = memrchr(whole, '/', strcspn(whole, " "));
        g_autofree char *command =
            name_ellipsise(whole[0] == '/' ? slash + 1 : whole, COMMAND_COLUMNS);
        g_autofree char *more =
            processes > 1       ? g_strdup_printf(" (%u%s processes)", processes,
                                            processes == MOST_PROCESSES ? " or more" : "")
            : commands->len > 1 ? g_strdup_printf(" and %u more", commands->len - 1)
                                : g_strdup("");
        page_say(page, page->palette->dim, 2, "Profile of %s%s", command, more);
    }
    if (page->profile->filter[0])
        page_say(page, page->palette->yellow, 2,
                 "Filtered by %s. Shares are of the unfiltered profile.", page->profile->filter);
}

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
    page_say(page, page->palette->dim, 2, "%s; overhead\t%s\t(target\t%g%%;\tfast\tpath\t%s).",
             line->str, human_percent(profile_overhead_pct(profile)).text,
             profile->target_overhead_pct, human_percent(profile_fast_path_pct(profile)).text);
    if (!page->brevity && strcmp(profile->sampler, "hybrid") == 0 &&
        profile_overhead_pct(profile) - profile_fast_path_pct(profile) >
            OVERSPENT * profile->target_overhead_pct)
        page_say(page, page->palette->dim, 2,
                 "The first use of each lock, stack and thread is outside the target; short runs "
                 "show it.");
}

static void write_observer_cost(const struct page *page)
{
    const struct observer_totals *totals = &page->profile->observation->totals;
    if (totals->observed_ns > 0)
        page_say(page, page->palette->dim, 2, "Observer: %s moment%s, for %s of one CPU.",
                 human_count((double)totals->moments).text, plural((double)totals->moments),
                 human_share((double)totals->cost_ns, (double)totals->observed_ns).text);
    else if (page->profile->sampler[0] && page->findings->locks_matter)
        page_say(
            page, page->palette->dim, 2,
            "The observer did not run, so thread time, what holders did, and gain are missing.");
}

static void write_thread_time(const struct page *page)
{
    const struct time_account *time = &page->findings->time;
    if (!time->covers_total)
        return;
    g_autofree char *parts = thread_time_text(&time->whole);
    page_say(page, "", 2, "Thread time, %s in all: %s.",
             human_duration((double)time->whole.total_ns).text, parts);
}

/* Takes the sentences. The first is the finding, and an alarm has its waits below it. */
static void write_opening(const struct page *page, GPtrArray *sentences, bool with_subject)
{
    bool is_alarm = findings_are_alarming(page->findings);
    g_autofree char *colour =
        g_strconcat(page->palette->bold, is_alarm ? page->palette->red : "", NULL);
    if (with_subject && !is_alarm)
        write_subject(page);
    page_say(page, colour, 2, "%s", (const char *)sentences->pdata[0]);
    if (is_alarm)
        write_live_waits(page);
    if (with_subject && is_alarm) {
        fputc('\n', page->out);
        write_subject(page);
    }
    for (guint i = 1; i < sentences->len; i++)
        page_say(page, "", 2, "%s", (const char *)sentences->pdata[i]);
    g_ptr_array_unref(sentences);
}

/* Whoever narrows or widens the report wants the details, however small the wait. */
static bool wants_details(const struct page *page)
{
    return page->options->top || page->profile->filter[0];
}

static void write_asides(const struct page *page, const struct group *told)
{
    const struct group *costly = page->findings->costly_calls;
    char *calls = costly_calls_sentence(page->findings), *herd = herd_sentence(page->findings);
    char *stalls = stalls_sentence(page->findings);
    if (stalls && told && !page->brevity)
        fputc('\n', page->out);
    page_tell(page, page->palette->bold, 0, stalls);
    if (calls && costly != told)
        fputc('\n', page->out);
    page_tell(page, page->palette->bold, 0, calls);
    if (costly && costly != told)
        write_callers(page, costly, told ? 1 : CALLERS_SHOWN);
    if (herd)
        fputc('\n', page->out);
    page_tell(page, page->palette->yellow, 0, herd);
}

static void write_lock_view(const struct page *page)
{
    const struct findings *findings = page->findings;
    const struct group *told = findings->lead;
    if (!told && wants_details(page) && page->summary->totals[METRIC_WAIT_NS].value > 0) {
        told = group_at(page->summary->locks, 0);
        page_tell(page, page->palette->bold, 0, verdict_sentence(findings, told));
    }
    if (told)
        write_story(page, told);
    write_asides(page, told);
    bool has_table =
        page->summary->locks->len && (told || findings->locks_matter || wants_details(page));
    if (has_table)
        fputc('\n', page->out);
    write_thread_time(page);
    if (has_table)
        write_lock_table(page);
    write_exact_table(page);
    if (!page->options->idle)
        write_other_waits(page, told);
}

static void write_ranking(const struct page *page)
{
    enum report_view view = page->options->view;
    write_thread_time(page);
    if (view == VIEW_STACK) {
        write_stack_list(page, page->findings->lead);
    } else if (page->summary->locks->len) {
        fputc('\n', page->out);
        (view == VIEW_THREAD ? write_thread_table : write_label_table)(page);
    }
    if (view == VIEW_THREAD)
        write_thread_groups(page);
}

/* A stall that still goes on is in no log. */
static void write_stall_view(const struct page *page)
{
    if (findings_are_alarming(page->findings))
        write_opening(page, opening_sentences(page->findings), true);
    else
        write_subject(page);
    write_stalls(page);
    write_notes(page);
}

static void write_report(const struct page *page)
{
    if (page->options->view == VIEW_STALLS) {
        write_stall_view(page);
        return;
    }
    write_opening(page, opening_sentences(page->findings), true);
    (page->options->view == VIEW_LOCK ? write_lock_view : write_ranking)(page);
    if (page->options->idle)
        write_idle_table(page);
    if (page->profile->notes->len || page->profile->used_locks)
        fputc('\n', page->out);
    if (!findings_are_alarming(page->findings))
        write_live_waits(page);
    write_notes(page);
    write_profiler(page);
    write_observer_cost(page);
}

static bool write_if_it_fits(struct page page)
{
    FILE *out = page.out;
    char *text = NULL;
    size_t size = 0;
    if (!(page.out = open_memstream(&text, &size)))
        memory_exhausted();
    write_report(&page);
    if (fclose(page.out) != 0)
        memory_exhausted();
    guint lines = 0;
    for (size_t i = 0; i < size; i++)
        lines += text[i] == '\n';
    if (lines <= SCREEN_LINES)
        fputs(text, out);
    free(text);
    return lines <= SCREEN_LINES;
}

void report_write_text(FILE *out, const struct profile *profile,
                       const struct report_options *options)
{
    progress_show("ranking", 0, 0);
    g_autoptr(findings_t) findings = findings_new(profile);
    progress_end();
    struct page page = {out,     profile, findings->summary, terminal_palette(out),
                        options, "",      findings,          0};
    /* What was asked for by an option, and an alarm, may take more than a screen. */
    bool is_plain = options->view == VIEW_LOCK && !options->idle && !wants_details(&page) &&
                    !findings_are_alarming(findings);
    for (; is_plain && page.brevity < MOST_BREVITY; page.brevity++)
        if (write_if_it_fits(page))
            return;
    write_report(&page);
}

void report_write_closing(FILE *out, const struct profile *profile, const char *path)
{
    g_autoptr(findings_t) findings = findings_new(profile);
    const struct report_options usual = {0};
    struct page page = {out,    profile,      findings->summary, terminal_palette(out),
                        &usual, "lockprof: ", findings,          0};
    write_opening(&page, finding_sentences(findings), false);
    if (!findings_are_alarming(findings))
        write_live_waits(&page);
    write_notes(&page);
    /* Whole, however long: it is there to be pasted. */
    bool is_plain = !path[strspn(path, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_./+-")];
    g_autofree char *quoted = is_plain ? g_strdup(path) : g_shell_quote(path);
    g_autofree char *shown = text_clean(quoted);
    fprintf(out, "%sTo read the profile: lockprof report %s\n", page.margin, shown);
}
