#include "lockprof/report/text_story.h"

#include "lockprof/base/debug_package.h"
#include "lockprof/base/names.h"
#include "lockprof/profile/describe.h"
#include "lockprof/profile/own_code.h"
#include "lockprof/profile/unknown_holders.h"
#include "lockprof/report/callers.h"
#include "lockprof/report/sentences.h"
#include "lockprof/report/wording.h"

enum {
    HOLDERS_SHOWN = 3,
    WAITERS_SHOWN = 3,
    TAKERS_SHOWN = 2,
    ROOTS_SHOWN = 2,
    SHARE_COLUMNS = 8,
    AMOUNT_COLUMNS = 24,   /* the share and the time that open a site's line */
    FUNCTION_COLUMNS = 42, /* which leaves room for a caller */
    SITE_COLUMNS = PAGE_COLUMNS - AMOUNT_COLUMNS,
};

/* The place alone if it lies in `function`, which the line above has named. */
static char *place_from(const struct profile_frame *frame, const char *function)
{
    bool is_near = frame->function == function && frame->file[0];
    g_autofree char *place = is_near ? place_text(frame) : frame_text(frame, SITE_COLUMNS - 12);
    return g_strconcat(is_near ? "at " : "in ", place, NULL);
}

static void write_hold_places(const struct page *page, const struct group *holder)
{
    const struct profile_frame *released = stack_shown_site(page->profile, holder->key.stack);
    const struct profile_stack *call = profile_stack_at(page->profile, holder->key.acquired_at);
    uint32_t depth = stack_site_depth(page->profile, holder->key.acquired_at);
    const struct profile_frame *taken = stack_site(page->profile, holder->key.acquired_at);
    /* A call from inside a wrapper says nothing of who called the wrapper. */
    if (taken && (frame_is_marker(taken) || frame_is_unnamed(taken) ||
                  profile_frame_is_plumbing(page->profile, call->frames[depth - 1])))
        taken = NULL;
    if (!released->file[0] && (!taken || taken->function == released->function))
        return;
    g_autofree char *from = taken ? place_from(taken, released->function) : NULL;
    g_autofree char *to = place_from(released, released->function);
    g_autofree char *start = from ? g_strdup_printf("taken %s, ", from) : g_strdup("");
    page_say(page, page->palette->dim, AMOUNT_COLUMNS + 2, "%*s%sreleased %s", AMOUNT_COLUMNS + 2,
             "", start, to);
}

static void write_line(const struct page *page, const struct group *lock, enum metric metric,
                       struct estimate amount, const char *code)
{
    double value = (double)amount.value;
    g_autofree char *error = name_pad(error_of(amount).text, 6);
    g_autofree char *figures = g_strdup_printf(
        "%7s %8s %s ", share_of(amount, whole_of_lock(page->profile, lock, metric)).text,
        (metric == METRIC_ACQUISITIONS ? human_count : human_duration)(value).text, error);
    if (name_width(figures) + name_width(code) > PAGE_COLUMNS)
        page_say(page, "", AMOUNT_COLUMNS + 2, "%s%s", figures, code);
    else
        fprintf(page->out, "%s%s%s%s\n", figures, page->palette->cyan, code, page->palette->reset);
}

static void write_site(const struct page *page, const struct group *lock, const struct group *group,
                       const GArray *stacks, enum metric metric)
{
    const struct profile_frame *site = stack_shown_site(page->profile, group->key.stack);
    bool is_holder = metric == METRIC_BLAME_NS && site && !frame_is_marker(site) &&
                     !lock_kind_may_be_idle(profile_lock_at(page->profile, lock->key.lock)->kind);
    g_autofree char *code = site && (is_holder || !site->file[0])
                                ? name_fit(site->function, FUNCTION_COLUMNS)
                                : frame_text(site, SITE_COLUMNS);
    g_autoptr(GString) line = g_string_new(code);
    if (site && strcmp(site->function, NAME_WAKE_UP) == 0)
        g_string_append(line, " the lock was free, and the woken thread had not yet run");
    else if (unknown_holder_reason(page->profile, group->key.stack))
        g_string_append_printf(line, " %s", unknown_holder_reason(page->profile, group->key.stack));
    else if (site)
        append_callers(line, SITE_COLUMNS, page->profile, stacks, metric, site->function);
    write_line(page, lock, metric, group->metrics[metric], line->str);
    if (is_holder && page->brevity < MOST_BREVITY && !(group->key.traits & TRAIT_OBSERVED))
        write_hold_places(page, group);
}

static void write_sites(const struct page *page, const struct group *lock, enum metric metric,
                        const char *heading, guint limit)
{
    g_autoptr(GArray) sites = summary_rank(page->summary, lock->key.lock, BY_SITE, metric);
    g_autoptr(GArray) stacks = summary_rank(page->summary, lock->key.lock, BY_STACK, metric);
    int64_t left_out_ns =
        whole_of_lock(page->profile, lock, metric).value - lock->metrics[metric].value;
    bool opened = metric == METRIC_BLAME_NS && left_out_ns > 0;
    if (opened) {
        fprintf(page->out, "  %s\n", heading);
        write_line(page, lock, metric, (struct estimate){.value = left_out_ns},
                   NAME_FILTERED_OUT " what the filter leaves out");
    }
    for (guint i = 0, shown = 0; i < sites->len && shown < limit; i++) {
        const struct group *group = group_at(sites, i);
        double amount = (double)group->metrics[metric].value;
        if (amount <= 0 ||
            (i > 0 && amount < NOTABLE_SITE_SHARE * (double)lock->metrics[metric].value))
            break;
        /* Go's mutex profile has the wait on the holder's stack. */
        if (metric == METRIC_WAIT_NS &&
            name_is_lock_release(stack_leaf_name(page->profile, group->key.stack)))
            continue;
        if (!opened)
            fprintf(page->out, "  %s\n", heading);
        opened = true;
        shown++;
        write_site(page, lock, group, stacks, metric);
    }
}

static void write_stack_inside(const struct page *page, const struct root *root, int indent)
{
    uint32_t stack = cause_root(&root->heaviest)->stack;
    if (!root->holder)
        return;
    g_autofree char *site = frame_text(stack_shown_site(page->profile, stack), FUNCTION_COLUMNS);
    g_autoptr(GString) line = g_string_new(site);
    append_stack_callers(line, PAGE_COLUMNS - name_width(page->margin) - indent, page->profile,
                         stack);
    page_say(page, page->palette->cyan, indent, "%*s%s", indent, "", line->str);
}

static void write_causes(const struct page *page, const struct story *story)
{
    page_tell(page, "", 0, cause_sentence(page->findings, story));
    if (story->cause) {
        page_tell(page, "", 2, chain_sentence(page->findings, &story->cause->heaviest.key));
        write_stack_inside(page, story->cause, 2);
    }
    double wait_ns = (double)story->lock->metrics[METRIC_WAIT_NS].value;
    guint shown = 0, limit = page->options->top ?: ROOTS_SHOWN;
    for (guint i = 0; i < story->roots->len && shown < limit; i++) {
        const struct root *root = root_at(story->roots, i);
        if (root == story->cause || !root->is_known ||
            (!page->options->top && (double)root->wait_ns.value < NOTABLE_CAUSE_SHARE * wait_ns))
            continue;
        if (shown++ == 0)
            fprintf(page->out, "  %s:\n", story->cause ? "Other causes" : "Causes");
        g_autofree char *text = root_text(page->profile, root);
        page_say(page, "", SHARE_COLUMNS, "%*s %s", SHARE_COLUMNS - 1,
                 human_share((double)root->wait_ns.value, wait_ns).text, text);
        if (page->options->top)
            write_stack_inside(page, root, SHARE_COLUMNS + 2);
    }
}

static void write_advice(const struct page *page, const struct story *story)
{
    for (guint i = 0; i < page_limit(page, story->advice, 1); i++)
        page_say(page, page->palette->yellow, 4, "  Advice: %s", advice_at(story->advice, i)->text);
}

/* Takes the list. Lines break between facts. */
static void write_facts(const struct page *page, GPtrArray *facts)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (guint i = 0; i < facts->len; i++)
        g_string_append_printf(line, "%s%s", i ? "; " : "",
                               g_strdelimit(facts->pdata[i], " ", '\t'));
    if (line->len)
        page_say(page, "", 2, "  %s", line->str);
    g_ptr_array_unref(facts);
}

static GPtrArray *spreads_of(const struct profile_lock *lock)
{
    GPtrArray *facts = g_ptr_array_new_with_free_func(g_free);
    const struct histogram *histograms[] = {&lock->wait, &lock->hold};
    for (size_t i = 0; i < G_N_ELEMENTS(histograms); i++)
        if (histograms[i]->weights)
            g_ptr_array_add(
                facts,
                g_strdup_printf(
                    "%s p50 %s, p99 %s, longest %s", i ? "hold" : "wait",
                    human_duration((double)histogram_percentile_ns(histograms[i], 0.5)).text,
                    human_duration((double)histogram_percentile_ns(histograms[i], 0.99)).text,
                    human_duration((double)histograms[i]->longest_ns).text));
    return facts;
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
    if (!site || !frame_is_unnamed(site) || is_in_notes(page->profile, site->module))
        return;
    g_autofree char *advice = debug_package_advice(site->module);
    page_say(page, page->palette->yellow, 2, "  %s is stripped. For %s, %s; then profile it again.",
             site->module,
             site == stack_shown_site(page->profile, lock->key.stack) ? "names" : "inner names",
             advice);
}

void write_story(const struct page *page, const struct group *class)
{
    uint32_t id = class->key.lock;
    bool is_lock = profile_is_lock(page->profile, id);
    g_auto(story_t) story = story_of(page->findings, class);
    write_causes(page, &story);
    page_tell(page, "", 2, gain_sentence(page->findings->gains[id]));
    write_advice(page, &story);
    write_facts(page, class_facts(page->findings, class));
    if (page->brevity < MOST_BREVITY)
        write_facts(page, spreads_of(profile_lock_at(page->profile, id)));
    write_sites(page, class, METRIC_BLAME_NS, is_lock ? "Who made others wait:" : "Who woke them:",
                page_allowance(page, HOLDERS_SHOWN));
    if (story.missing_waits_ns)
        page_say(page, page->palette->yellow, 2,
                 "  About %s of this blame is for waits that this profile lacks: add the other "
                 "processes that share the lock.",
                 human_duration((double)story.missing_waits_ns).text);
    if (story.is_churn)
        write_sites(page, class, METRIC_ACQUISITIONS,
                    "Who took it most:", page_allowance(page, TAKERS_SHOWN));
    write_sites(page, class, METRIC_WAIT_NS, is_lock ? "Who waited:" : "Who slept:",
                page_allowance(page, story.is_churn ? 1 : WAITERS_SHOWN));
    if (!page->brevity)
        write_slowest(page, id);
    write_symbol_advice(page, class);
}

void write_callers(const struct page *page, const struct group *lock, guint limit)
{
    g_auto(story_t) story = story_of(page->findings, lock);
    write_sites(page, lock, METRIC_CALL_NS, "Who called it:", limit);
    write_advice(page, &story);
}
