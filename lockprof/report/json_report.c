#include "lockprof/analysis/deadlocks.h"
#include "lockprof/base/terminal.h"
#include "lockprof/profile/processes.h"
#include "lockprof/report/json_parts.h"

enum {
    JSON_VERSION = 1,
    TIMELINE_BINS = 64,
    USUAL_STACKS = 20 /* unless asked for by stack: each is under its lock already */
};

static void put_profiler(const struct document *document)
{
    struct json *json = document->json;
    const struct profile *profile = document->profile;
    json_begin_object(json, "profiler");
    json_string(json, "sampler", profile->sampler);
    json_double(json, "target_overhead_pct", profile->target_overhead_pct);
    json_double(json, "overhead_pct", profile_overhead_pct(profile));
    json_int(json, "samples", profile->cost.samples);
    json_int(json, "overflowed_samples", profile->cost.overflowed_samples);
    json_double(json, "efficiency_pct", summary_efficiency_pct(document->summary));
    json_double(json, "fast_path_pct", profile_fast_path_pct(profile));
    json_int(json, "fast_path_ns", profile->cost.fast_path_ns);
    json_int(json, "overhead_ns", profile->cost.overhead_ns);
    json_int(json, "budget_ns", profile->cost.budget_ns);
    json_int(json, "cpu_ns", profile->cost.cpu_ns);
    json_begin_object(json, "timeline");
    json_double(json, "bin_ns", document->timeline->bin_ns);
    put_series(document, "overhead_pct", document->timeline->overhead_pct);
    put_series(document, "multiplier", document->timeline->multiplier);
    json_end_object(json);
    json_end_object(json);
}

static void put_finding(const struct document *document)
{
    const struct findings *findings = document->findings;
    json_begin_object(document->json, "finding");
    json_string(document->json, "kind", finding_kind_name(findings->kind));
    json_string(document->json, "lock",
                findings->lock == NO_LOCK
                    ? NULL
                    : profile_lock_at(document->profile, findings->lock)->name);
    put_frame(document, "culprit", findings->culprit);
    json_end_object(document->json);
}

static void put_coverage(struct json *json, struct coverage coverage)
{
    json_begin_object(json, "coverage");
    json_begin_array(json, "kinds");
    for (int kind = LOCK_UNKNOWN + 1; kind < LOCK_KIND_COUNT; kind++)
        if (covers_kind(coverage, kind))
            json_string(json, NULL, lock_kind_name(kind));
    json_end_array(json);
    json_bool(json, "retakes", coverage.traits & TRAIT_RETAKE);
    json_bool(json, "try_loops", coverage.traits & TRAIT_TRY_LOOP);
    json_end_object(json);
}

static void put_live_waits(const struct document *document)
{
    g_autoptr(GArray) waits = live_waits_of(document->profile, document->options->idle);
    json_begin_array(document->json, "live_waits");
    for (guint i = 0; i < waits->len; i++) {
        const struct live_wait *live = live_wait_at(waits, i);
        json_begin_object(document->json, NULL);
        put_wait(document, live->wait);
        json_bool(document->json, "deadlock", live->in_deadlock);
        json_end_object(document->json);
    }
    json_end_array(document->json);
}

static void put_threads(const struct document *document, const struct top_stacks *tops)
{
    struct json *json = document->json;
    g_autoptr(GPtrArray) overall = top_stack_overall(tops);
    json_strings(json, "top_stack", overall);

    g_autoptr(GArray) threads = view_threads(document->summary);
    json_begin_array(json, "threads");
    for (guint i = 0; i < document_limit(document, threads); i++) {
        const struct group *group = group_at(threads, i);
        const struct profile_thread *thread =
            profile_thread_at(document->profile, group->key.thread);
        g_autoptr(GPtrArray) top = top_stack_of_thread(tops, group->key.thread);
        json_begin_object(json, NULL);
        json_string(json, "name", thread->name);
        json_int(json, "tid", thread->tid);
        put_metrics(document, group->metrics, WAITER_METRICS | HOLDER_METRICS);
        json_strings(json, "top_stack", top);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_labels(const struct document *document)
{
    struct json *json = document->json;
    g_autoptr(GArray) labels = view_labels(document->summary);
    json_begin_array(json, "labels");
    for (guint i = 0; i < document_limit(document, labels); i++) {
        const struct label_total *total = &g_array_index(labels, struct label_total, i);
        g_autofree char *name = label_name(total->label);
        json_begin_object(json, NULL);
        json_string(json, "name", name);
        json_string(json, "key", total->label.key);
        json_string(json, "value", total->label.value);
        put_metrics(document, total->metrics, WAITER_METRICS | HOLDER_METRICS);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_all_stacks(const struct document *document)
{
    struct json *json = document->json;
    g_autoptr(GArray) stacks =
        summary_rank(document->summary, EVERY_LOCK, BY_STACK, METRIC_WAIT_NS);
    guint count = document_limit(document, stacks);
    if (!document->options->top && document->options->view != VIEW_STACK)
        count = MIN(count, USUAL_STACKS);
    json_begin_array(json, "stacks");
    for (guint i = 0; i < count; i++) {
        const struct group *group = group_at(stacks, i);
        json_begin_object(json, NULL);
        put_stack(document, group->key.stack);
        put_metrics(document, group->metrics, WAITER_METRICS);
        json_string(json, "lock", profile_lock_at(document->profile, group->key.lock)->name);
        json_end_object(json);
    }
    json_end_array(json);
}

void report_write_json(FILE *out, const struct profile *profile,
                       const struct report_options *options)
{
    struct json json = {.out = out};
    progress_show("ranking", 0, 0);
    g_autoptr(findings_t) findings = findings_new(profile);
    const struct summary *summary = findings->summary;
    struct top_stacks *tops = top_stacks_new(summary);
    progress_end();
    struct timeline *timeline =
        timeline_new(profile, timeline_natural_bins(profile, TIMELINE_BINS));
    g_autofree struct quoted_name *names = g_new0(struct quoted_name, profile->frames->len);
    g_autoptr(GString) scratch = g_string_new(NULL);
    struct document document = {&json,   profile, summary, timeline,
                                options, names,   scratch, findings};

    json_begin_object(&json, NULL);
    json_int(&json, "version", JSON_VERSION);
    put_finding(&document);
    json_int(&json, "duration_ns", profile_duration_ns(profile));
    json_strings(&json, "commands", profile->commands);
    json_begin_array(&json, "processes");
    for (guint i = 0; i < profile->processes->len; i++) {
        json_begin_object(&json, NULL);
        json_int(&json, "pid", profile_process_at(profile, i)->pid);
        json_string(&json, "name", profile_process_at(profile, i)->name);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_strings(&json, "notes", profile->notes);
    json_bool(&json, "used_locks", profile->used_locks);
    json_bool(&json, "has_intervals", profile->has_intervals);
    put_coverage(&json, profile->coverage);
    json_string(&json, "filter", profile->filter[0] ? profile->filter : NULL);
    put_left_out(&document, profile->left_out);
    put_profiler(&document);
    put_observer(&document);
    put_thread_time(&document);
    json_begin_object(&json, "totals");
    put_metrics(&document, summary->totals, LOCK_METRICS | IDLE_METRICS | CALLER_METRICS);
    put_estimate(&json, "other_wait_ns", summary->other_wait_ns);
    json_end_object(&json);
    put_live_waits(&document);
    put_stalls(&document);
    put_locks(&document);
    put_other_waits(&document);
    if (options->idle)
        put_idle_locks(&document);
    progress_show_writing(out, "writing stacks", 0, 0);
    put_threads(&document, tops);
    put_labels(&document);
    put_all_stacks(&document);
    json_end_object(&json);
    fputc('\n', out);
    progress_end();

    for (guint i = 0; i < profile->frames->len; i++)
        free(names[i].text);
    top_stacks_free(tops);
    timeline_free(timeline);
}
