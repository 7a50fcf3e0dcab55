#include "lockprof/html/lock_data.h"

#include "lockprof/analysis/advice.h"
#include "lockprof/base/terminal.h"
#include "lockprof/html/page.h"
#include "lockprof/profile/own_code.h"
#include "lockprof/profile/uncertainty.h"
#include "lockprof/profile/unknown_holders.h"
#include "lockprof/report/sentences.h"
#include "lockprof/report/wording.h"

enum {
    SITES_SHOWN = 4
};

static void write_metrics(struct json *json, const struct estimate *metrics)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        page_write_estimate(json, metric_name(metric), metrics[metric]);
}

static void write_histogram(struct json *json, const char *key, const struct histogram *histogram)
{
    unsigned first = 0, end = histogram->weights ? HISTOGRAM_BUCKETS : 0;
    while (first < end && histogram->weights[first] == 0)
        first++;
    while (first < end && histogram->weights[end - 1] == 0)
        end--;
    if (first == end) {
        json_null(json, key);
        return;
    }
    json_begin_object(json, key);
    json_int(json, "p50_ns", histogram_percentile_ns(histogram, 0.5));
    json_int(json, "p99_ns", histogram_percentile_ns(histogram, 0.99));
    json_int(json, "longest_ns", histogram->longest_ns);
    json_int(json, "first_bucket", first);
    json_begin_array(json, "weights");
    for (unsigned bucket = first; bucket < end; bucket++)
        json_int(json, NULL, histogram->weights[bucket]);
    json_end_array(json);
    json_end_object(json);
}

static void write_sites(struct json *json, const char *key, const struct summary *summary,
                        uint32_t lock, enum metric metric)
{
    g_autoptr(GArray) groups = summary_rank(summary, lock, BY_SITE, metric);
    guint count = 0;
    while (count < groups->len && group_at(groups, count)->metrics[metric].value > 0)
        count++;
    json_begin_object(json, key);
    json_int(json, "left_out", count - MIN(count, SITES_SHOWN));
    json_begin_array(json, "shown");
    for (guint i = 0; i < MIN(count, SITES_SHOWN); i++) {
        const struct group *group = group_at(groups, i);
        const struct profile_frame *site = stack_shown_site(summary->profile, group->key.stack);
        bool is_wake_up = site && strcmp(site->function, NAME_WAKE_UP) == 0;
        json_begin_object(json, NULL);
        page_write_frame(json, "site", site);
        page_write_frame(json, "caller", usual_program_caller(summary, lock, metric, site));
        json_string(json, "reason",
                    is_wake_up ? "free, but the waiter had yet to run"
                               : unknown_holder_reason(summary->profile, group->key.stack));
        page_write_site(json, "acquired_at", summary->profile, group->key.acquired_at);
        page_write_estimate(json, "amount", group->metrics[metric]);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_culprit(struct json *json, struct culprit culprit)
{
    json_begin_object(json, "culprit");
    page_write_frame(json, "site", culprit.site);
    json_string(json, "marker", culprit.site ? "" : culprit_name(culprit));
    json_double(json, "share", culprit.share);
    json_end_object(json);
}

static void write_lock(struct json *json, const struct findings *findings,
                       const struct group *group)
{
    const struct summary *summary = findings->summary;
    uint32_t id = group->key.lock;
    const struct profile_lock *lock = profile_lock_at(summary->profile, id);
    g_autofree char *why = lock->reason[0] ? group_text(lock) : g_strdup("");
    json_begin_object(json, NULL);
    json_int(json, "id", id);
    json_string(json, "kind", lock->kind == LOCK_UNKNOWN ? "" : lock_kind_name(lock->kind));
    json_bool(json, "is_lock", lock->group == GROUP_LOCK);
    json_bool(json, "is_idle", lock->group == GROUP_IDLE);
    json_string(json, "reason", why);
    json_int(json, "instances", lock->instances);
    write_metrics(json, group->metrics);
    json_int(json, "unfiltered_wait_ns",
             whole_of_lock(summary->profile, group, METRIC_WAIT_NS).value);
    json_int(json, "unfiltered_blame_ns",
             whole_of_lock(summary->profile, group, METRIC_BLAME_NS).value);
    json_string(json, "hold_quality", hold_quality_name(uncertainty_of_hold(lock, group->metrics)));
    g_auto(story_t) story = story_of(findings, group);
    g_autoptr(GPtrArray) facts = class_facts(findings, group);
    json_strings(json, "facts", facts);
    write_culprit(json, story.culprit);
    write_histogram(json, "wait_histogram", &lock->wait);
    write_histogram(json, "hold_histogram", &lock->hold);
    write_sites(json, "holders", summary, id, METRIC_BLAME_NS);
    write_sites(json, "waiters", summary, id, METRIC_WAIT_NS);
    if (story.is_churn)
        write_sites(json, "takers", summary, id, METRIC_ACQUISITIONS);
    if (calls_are_costly(summary->profile, group))
        write_sites(json, "callers", summary, id, METRIC_CALL_NS);
    story_write(json, findings, &story);
    json_end_object(json);
}

static void write_locks(struct json *json, const char *key, const struct findings *findings,
                        const GArray *groups)
{
    json_begin_array(json, key);
    for (unsigned i = 0; i < groups->len; i++) {
        progress_show_writing(json->out, "writing locks", i, groups->len);
        write_lock(json, findings, group_at(groups, i));
    }
    json_end_array(json);
}

void lock_data_write(struct json *json, const struct findings *findings)
{
    const struct summary *summary = findings->summary;
    json_begin_object(json, "whole");
    write_metrics(json, summary->totals);
    json_int(json, "unfiltered_wait_ns", whole_of_profile(summary, METRIC_WAIT_NS).value);
    json_end_object(json);
    write_locks(json, "locks", findings, summary->locks);
    write_locks(json, "idle_locks", findings, summary->idle_locks);

    json_begin_array(json, "bucket_starts_ns");
    for (unsigned bucket = 0; bucket <= HISTOGRAM_BUCKETS; bucket++)
        json_int(json, NULL, (int64_t)histogram_bucket_start_ns(bucket));
    json_end_array(json);
}
