#include "lockprof/report/views.h"

#include "lockprof/base/index.h"
#include "lockprof/base/memory.h"
#include "lockprof/base/scratch.h"
#include "lockprof/base/terminal.h"
#include "lockprof/profile/order.h"

#include <lockprof/aggregator.h>
#include <stdio.h>

GArray *view_threads(const struct summary *summary)
{
    GArray *threads = summary_rank_all(summary, EVERY_LOCK, BY_THREAD, METRIC_WAIT_NS);
    /* Blame for wake-ups belongs to no thread. */
    for (guint i = threads->len; i-- > 0;)
        if (group_at(threads, i)->key.thread == 0 &&
            group_at(threads, i)->metrics[METRIC_WAIT_NS].value == 0)
            g_array_remove_index(threads, i);
    return threads;
}

struct top_stacks {
    struct lockprof_aggregator *aggregator;
};

/* Names need not be unique, so a thread goes by its index. */
struct thread_key {
    char text[12];
};

static struct thread_key thread_key(uint32_t thread)
{
    struct thread_key key;
    snprintf(key.text, sizeof key.text, "%u", thread);
    return key;
}

static double contended_ns(const struct profile *profile, const struct profile_row *row)
{
    bool is_idle = !profile_is_lock(profile, row->key.lock);
    return is_idle ? 0 : (double)MAX(row->metrics[METRIC_WAIT_NS].value, 0);
}

/*
 * The rows that could decide a top stack. A stack cannot lead a thread, let alone the profile, if
 * all its wait is less than a single row of that thread; in a large profile that is most of them.
 */
static GPtrArray *find_contenders(const struct summary *summary)
{
    const struct profile *profile = summary->profile;
    g_autofree double *stack_ns = scratch_new(double, profile->stacks->len);
    g_autofree double *heaviest_row_ns = scratch_new(double, profile->threads->len);
    for (guint i = 0; i < profile->rows->len; i++) {
        const struct profile_row *row = profile_row_at(profile, i);
        double wait_ns = contended_ns(profile, row);
        stack_ns[summary_first_alike(summary, row->key.stack)] += wait_ns;
        heaviest_row_ns[row->key.thread] = MAX(heaviest_row_ns[row->key.thread], wait_ns);
    }
    GPtrArray *rows = g_ptr_array_new();
    for (guint i = 0; i < profile->rows->len; i++) {
        struct profile_row *row = profile_row_at(profile, i);
        double total_ns = stack_ns[summary_first_alike(summary, row->key.stack)];
        if (total_ns >= heaviest_row_ns[row->key.thread] && contended_ns(profile, row) > 0)
            g_ptr_array_add(rows, row);
    }
    return rows;
}

static bool record_row(struct top_stacks *tops, const struct profile *profile,
                       const struct profile_row *row, GPtrArray *names)
{
    const struct profile_stack *stack = profile_stack_at(profile, row->key.stack);
    g_ptr_array_set_size(names, (gint)stack->depth);
    for (uint32_t i = 0; i < stack->depth; i++)
        names->pdata[i] = (void *)profile_frame_at(profile, stack->frames[i])->function;
    return lockprof_aggregator_record(tops->aggregator, thread_key(row->key.thread).text,
                                      (const char *const *)names->pdata, names->len,
                                      contended_ns(profile, row)) == 0;
}

struct top_stacks *top_stacks_new(const struct summary *summary)
{
    struct top_stacks *tops = g_new(struct top_stacks, 1);
    progress_show("ranking stacks", 0, 0);
    g_autoptr(GPtrArray) rows = find_contenders(summary);
    g_autoptr(GPtrArray) names = g_ptr_array_sized_new(1);
    bool complete = (tops->aggregator = lockprof_aggregator_new());
    for (guint i = 0; complete && i < rows->len; i++) {
        complete = record_row(tops, summary->profile, rows->pdata[i], names);
        if (i % 4096 == 4095)
            progress_show("ranking stacks", i, rows->len);
    }
    progress_end();
    if (!complete)
        memory_exhausted();
    return tops;
}

void top_stacks_free(struct top_stacks *tops)
{
    lockprof_aggregator_free(tops->aggregator);
    g_free(tops);
}

static GPtrArray *names_of(const struct lockprof_stack *stack)
{
    GPtrArray *names = g_ptr_array_new();
    if (stack) {
        g_ptr_array_set_size(names, (gint)lockprof_stack_depth(stack));
        lockprof_stack_frames(stack, (const char **)names->pdata, names->len);
    }
    return names;
}

GPtrArray *top_stack_of_thread(const struct top_stacks *tops, uint32_t thread)
{
    struct lockprof_weighted_stack top;
    int status = lockprof_aggregator_thread_top(tops->aggregator, thread_key(thread).text, &top);
    return names_of(status == 0 ? top.stack : NULL);
}

GPtrArray *top_stack_overall(const struct top_stacks *tops)
{
    struct lockprof_weighted_stack top;
    return names_of(lockprof_aggregator_top(tops->aggregator, &top) == 0 ? top.stack : NULL);
}

static int order_by_label(const void *left, const void *right)
{
    const struct label_total *a = left, *b = right;
    return strcmp(a->label.key, b->label.key) ?: strcmp(a->label.value, b->label.value);
}

static int64_t involvement_ns(const struct label_total *total)
{
    return add_saturating(total->metrics[METRIC_WAIT_NS].value,
                          total->metrics[METRIC_BLAME_NS].value);
}

static int order_by_involvement(const void *left, const void *right)
{
    return ORDER_OF(involvement_ns(right), involvement_ns(left)) ?: order_by_label(left, right);
}

static void add_to_label(GArray *totals, struct index *index, struct profile_label label,
                         const struct group *set)
{
    struct label_total *total = index_entry(index, totals, &label, sizeof label);
    metrics_add_all(total->metrics, set->metrics);
}

GArray *view_labels(const struct summary *summary)
{
    GArray *totals = g_array_new(FALSE, TRUE, sizeof(struct label_total));
    g_autoptr(GArray) sets = summary_rank_all(summary, EVERY_LOCK, BY_LABELS, METRIC_WAIT_NS);
    struct index index = {0};
    for (guint i = 0; i < sets->len; i++) {
        const struct group *set = group_at(sets, i);
        const struct profile_labels *labels = profile_labels_at(summary->profile, set->key.labels);
        for (uint32_t j = 0; j < labels->count; j++)
            add_to_label(totals, &index, labels->pairs[j], set);
        if (labels->count == 0 && sets->len > 1)
            add_to_label(totals, &index, (struct profile_label){"", ""}, set);
    }
    index_clear(&index);
    g_array_sort(totals, order_by_involvement);
    return totals;
}
