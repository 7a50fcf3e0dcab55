/* The top of the screen: who is watched, and what was found. */
#include "lockprof/base/names.h"
#include "lockprof/observe/transcript.h"
#include "lockprof/profile/describe.h"
#include "lockprof/report/sentences.h"
#include "lockprof/report/wording.h"
#include "lockprof/top/view.h"

static void add_title(struct view *view, const struct monitor *monitor)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *clock = g_date_time_format(now, "%T");
    unsigned count = monitor->processes->len;
    const struct process *first = count ? monitor->processes->pdata[0] : NULL;
    if (count == 1)
        view_add(view, first->ended_at_ns ? STYLE_ALARM : STYLE_STRONG, "%s  process %d%s: %s",
                 clock, first->pid, first->ended_at_ns ? " has ended" : "", first->command);
    else if (count)
        view_add(view, STYLE_STRONG, "%s  %u profiled processes", clock, count);
    else
        view_add(view, STYLE_STRONG,
                 "%s  no profiled process is running; start one with 'lockprof run'", clock);
}

/* Takes the sentence, and breaks it into lines. */
static void add_sentence(struct view *view, enum style style, char *sentence)
{
    g_auto(GStrv) words = g_strsplit(sentence_plain(sentence, false) ?: "", " ", -1);
    g_autoptr(GString) line = g_string_new(NULL);
    for (char **word = words; *word; word++) {
        g_strdelimit(*word, "\t", ' ');
        if (line->len && name_width(line->str) + 1 + name_width(*word) > view->width) {
            view_add(view, style, "%s", line->str);
            g_string_assign(line, " ");
        }
        g_string_append_printf(line, "%s%s", line->len ? " " : "", *word);
    }
    if (line->len)
        view_add(view, style, "%s", line->str);
    g_free(sentence);
}

/* That of the gravest finding; among equals, that of the hottest lock. */
static const struct process *gravest_process(const struct monitor *monitor)
{
    const struct process *gravest = monitor->locks->len ? hot_lock_at(monitor, 0)->process : NULL;
    for (unsigned i = 0; i < monitor->processes->len; i++) {
        const struct process *process = monitor->processes->pdata[i];
        if (!gravest || process->findings->kind < gravest->findings->kind)
            gravest = process;
    }
    return gravest;
}

static void add_findings(struct view *view, const struct monitor *monitor)
{
    const struct process *process = gravest_process(monitor);
    if (!process || !process->covered_ns)
        return;
    const struct findings *findings = process->findings;
    g_autoptr(GPtrArray) opening = opening_sentences(findings);
    const char *headline = opening->pdata[0];
    add_sentence(view, findings_are_alarming(findings) ? STYLE_ALARM : STYLE_STRONG,
                 monitor->pid ? g_strdup(headline)
                              : g_strdup_printf("process %d: %s", process->pid, headline));
    if (findings->lead && findings->lead->key.lock == findings->lock) {
        g_auto(story_t) story = story_of(findings, findings->lead);
        add_sentence(view, STYLE_PLAIN, cause_sentence(findings, &story));
    }
    add_sentence(view, STYLE_STRONG, costly_calls_sentence(findings));
    if (findings->time.covers_total) {
        const struct thread_time *time = &findings->time.whole;
        g_autofree char *parts = sentence_plain(thread_time_text(time), true);
        view_add(view, STYLE_PLAIN, "%u thread%s: %s", time->threads, plural(time->threads), parts);
    }
    add_sentence(view, STYLE_STRONG, g_strdup(restraint_note(process->recent->gaps)));
}

static void add_latest_stall(struct view *view, const struct monitor *monitor)
{
    const struct process *latest = NULL;
    for (unsigned i = 0; i < monitor->processes->len; i++) {
        const struct process *process = monitor->processes->pdata[i];
        if (process->latest_stall && (!latest || process->stalled_at_ns > latest->stalled_at_ns))
            latest = process;
    }
    if (latest)
        add_sentence(view, STYLE_PLAIN,
                     monitor->pid ? g_strdup_printf("latest stall: %s", latest->latest_stall)
                                  : g_strdup_printf("latest stall, in process %d: %s", latest->pid,
                                                    latest->latest_stall));
}

static bool lost_its_stack(const struct profile *profile, const struct profile_row *row)
{
    return strcmp(stack_leaf_name(profile, row->key.stack), NAME_OTHER) == 0;
}

static void add_lost_detail(struct view *view, const struct monitor *monitor)
{
    double all_ns = 0, no_stack_ns = 0, no_lock_ns = 0;
    for (unsigned i = 0; i < monitor->processes->len; i++) {
        const struct profile *recent = ((struct process *)monitor->processes->pdata[i])->recent;
        for (unsigned j = 0; j < recent->rows->len; j++) {
            const struct profile_row *row = profile_row_at(recent, j);
            double wait_ns = (double)row->metrics[METRIC_WAIT_NS].value;
            all_ns += wait_ns;
            if (wait_ns > 0 && lost_its_stack(recent, row))
                no_stack_ns += wait_ns;
            if (strcmp(profile_lock_at(recent, row->key.lock)->name, NAME_OTHER) == 0)
                no_lock_ns += wait_ns;
        }
    }
    if (no_stack_ns + no_lock_ns > 0)
        view_add(view, STYLE_STRONG,
                 "tables are full: %s of the wait lost its stack and %s its lock, and counts as %s",
                 human_share(no_stack_ns, all_ns).text, human_share(no_lock_ns, all_ns).text,
                 NAME_OTHER);
}

void view_add_status(struct view *view, const struct monitor *monitor)
{
    add_title(view, monitor);
    double wait_ns = 0, overhead_ns = 0, budget_ns = 0, samples = 0;
    int64_t covered_ns = 0;
    for (unsigned i = 0; i < monitor->processes->len; i++) {
        const struct process *process = monitor->processes->pdata[i];
        overhead_ns += (double)process->recent->cost.overhead_ns;
        budget_ns += (double)process->recent->cost.budget_ns;
        samples += process_rate(process, (double)process->recent->cost.samples);
        covered_ns = MAX(covered_ns, process->covered_ns);
    }
    for (unsigned i = 0; i < monitor->locks->len; i++) {
        const struct hot_lock *lock = hot_lock_at(monitor, i);
        if (hot_lock_is_lock(lock))
            wait_ns += process_rate(lock->process, (double)lock->metrics[METRIC_WAIT_NS].value);
    }
    if (covered_ns)
        view_add(view, STYLE_PLAIN, "last %s: wait %s/s, overhead %s, %s samples/s",
                 human_duration((double)covered_ns).text, human_duration(wait_ns).text,
                 human_share(overhead_ns, budget_ns).text, human_count(samples).text);
    else
        view_add(view, STYLE_PLAIN, "%s", monitor->processes->len ? "collecting..." : "");
    add_findings(view, monitor);
    add_latest_stall(view, monitor);
    if (monitor->refusal)
        view_add(view, STYLE_PLAIN, "shim only: %s", monitor->refusal);
    add_lost_detail(view, monitor);
    if (monitor->problem)
        view_add(view, STYLE_ALARM, "%s", monitor->problem);
}
