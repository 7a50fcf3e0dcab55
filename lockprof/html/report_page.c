#include "lockprof/html/html.h"

#include "lockprof/base/terminal.h"
#include "lockprof/html/assets.h"
#include "lockprof/html/lock_data.h"
#include "lockprof/html/observed_data.h"
#include "lockprof/html/packed.h"
#include "lockprof/html/page.h"
#include "lockprof/html/stack_table.h"
#include "lockprof/html/wait_data.h"
#include "lockprof/profile/timeline.h"
#include "lockprof/report/sentences.h"

#include <math.h>

enum {
    TIMELINE_BINS = 64
};

static const struct page_assets report_page = {
    .title = "lockprof report",
    .markup = html_report_markup,
    .script = html_report_script,
    .has_charts = true,
};

static void write_run(struct json *json, const struct profile *profile)
{
    json_strings(json, "commands", profile->commands);
    json_strings(json, "notes", profile->notes);

    json_int(json, "duration_ns", profile_duration_ns(profile));
    json_bool(json, "has_intervals", profile->has_intervals);
    json_bool(json, "sees_single_waits", covers_metric(profile->coverage, METRIC_CONTENTIONS));
    json_string(json, "filter", profile->filter);
    json_string(json, "sampler", profile->sampler);
    json_int(json, "samples", profile->cost.samples);
    json_double(json, "overhead_pct",
                profile->cost.budget_ns > 0 ? profile_overhead_pct(profile) : NAN);
    json_double(json, "target_overhead_pct", profile->target_overhead_pct);
}

static void write_finding(struct json *json, const struct findings *findings)
{
    g_autoptr(GPtrArray) sentences = finding_sentences(findings);
    json_begin_object(json, "finding");
    json_string(json, "kind", finding_kind_name(findings->kind));
    json_strings(json, "sentences", sentences);
    const struct group *lead = findings->lead ?: findings->costly_calls;
    if (lead)
        json_int(json, "lead", lead->key.lock);
    json_end_object(json);
}

/* What the numbers in rows and waits stand for. */
static void write_names(struct json *json, const struct profile *profile)
{
    json_begin_array(json, "lock_names");
    for (unsigned i = 0; i < profile->locks->len; i++)
        json_string(json, NULL, profile_lock_at(profile, i)->name);
    json_end_array(json);

    json_begin_array(json, "threads");
    for (unsigned i = 0; i < profile->threads->len; i++) {
        json_begin_object(json, NULL);
        json_string(json, "name", profile_thread_at(profile, i)->name);
        json_int(json, "tid", profile_thread_at(profile, i)->tid);
        json_end_object(json);
    }
    json_end_array(json);

    json_begin_array(json, "labels");
    for (unsigned i = 0; i < profile->labels->len; i++) {
        const struct profile_labels *labels = profile_labels_at(profile, i);
        json_begin_array(json, NULL);
        for (uint32_t j = 0; j < labels->count; j++) {
            g_autofree char *text = label_name(labels->pairs[j]);
            json_string(json, NULL, text);
        }
        json_end_array(json);
    }
    json_end_array(json);
}

static void write_rows(struct json *json, const struct profile *profile, enum metric metric,
                       struct stack_table *stacks)
{
    GString *rows = packed_new();
    for (unsigned i = 0; i < profile->rows->len; i++) {
        const struct profile_row *row = profile_row_at(profile, i);
        if (row->metrics[metric].value > 0)
            page_pack_row(rows, &row->key, stack_table_add(stacks, profile, row->key.stack),
                          row->metrics[metric]);
    }
    packed_write(rows, json, metric_name(metric));
}

static void write_flame(struct json *json, const struct summary *summary)
{
    static const enum metric metrics[] = {METRIC_WAIT_NS, METRIC_BLAME_NS, METRIC_HOLD_NS,
                                          METRIC_CALL_NS, METRIC_IDLE_NS,  METRIC_IDLE_BLAME_NS};
    struct stack_table *stacks = stack_table_new();
    json_begin_object(json, "rows");
    for (unsigned i = 0; i < G_N_ELEMENTS(metrics); i++) {
        progress_show_writing(json->out, "writing stacks", i, G_N_ELEMENTS(metrics));
        write_rows(json, summary->profile, metrics[i], stacks);
    }
    observed_write_cause_rows(json, summary, stacks);
    json_end_object(json);
    stack_table_finish(stacks, json);
}

static void write_series(struct json *json, const char *key, const double *values, unsigned bins)
{
    json_begin_array(json, key);
    for (unsigned bin = 0; bin < bins; bin++)
        json_double(json, NULL, values[bin]);
    json_end_array(json);
}

static void write_timeline(struct json *json, const struct profile *profile)
{
    unsigned bins = timeline_natural_bins(profile, TIMELINE_BINS);
    if (bins == 0) {
        json_null(json, "timeline");
        return;
    }
    struct timeline *timeline = timeline_new(profile, bins);
    json_begin_object(json, "timeline");
    json_double(json, "bin_ns", timeline->bin_ns);
    write_series(json, "overhead_pct", timeline->overhead_pct, timeline->bins);
    write_series(json, "multiplier", timeline->multiplier, timeline->bins);
    json_begin_array(json, "locks");
    for (unsigned lock = 0; lock < timeline->lock_count; lock++) {
        if (!timeline->locks[lock].wait_ns)
            continue;
        json_begin_object(json, NULL);
        json_int(json, "id", lock);
        write_series(json, "wait_ns", timeline->locks[lock].wait_ns, timeline->bins);
        write_series(json, "rate_pct", timeline->locks[lock].rate_pct, timeline->bins);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
    timeline_free(timeline);
}

void html_write_report(FILE *out, const struct profile *profile)
{
    struct json json = page_begin(out, &report_page);
    write_run(&json, profile);
    write_names(&json, profile);
    progress_show_writing(out, "ranking", 0, 0);
    g_autoptr(findings_t) findings = findings_new(profile);
    write_finding(&json, findings);
    lock_data_write(&json, findings);
    observed_write_thread_time(&json, &findings->time);
    write_timeline(&json, profile);
    wait_data_write(&json, findings);
    page_begin_flame(&json, &report_page);
    write_flame(&json, findings->summary);
    page_end(&json);
}
