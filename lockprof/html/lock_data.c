#include "lockprof/html/lock_data.h"

#include "lockprof/base/terminal.h"
#include "lockprof/html/page.h"
#include "lockprof/profile/summary.h"

enum {
    SITES_SHOWN = 4
};

/* As [value, error]. */
static void write_metrics(struct json *json, const struct estimate *metrics)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        json_begin_array(json, metric_name(metric));
        json_int(json, NULL, metrics[metric].value);
        json_double(json, NULL, estimate_error(metrics[metric]));
        json_end_array(json);
    }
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
    json_begin_array(json, key);
    for (unsigned i = 0; i < MIN(groups->len, SITES_SHOWN); i++) {
        const struct group *group = group_at(groups, i);
        if (group->metrics[metric].value <= 0)
            break;
        json_begin_object(json, NULL);
        page_write_site(json, "site", summary->profile, group->key.stack);
        page_write_site(json, "acquired_at", summary->profile, group->key.acquired_at);
        json_int(json, "ns", group->metrics[metric].value);
        json_double(json, "error_ns", estimate_error(group->metrics[metric]));
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_locks(struct json *json, const char *key, const struct summary *summary,
                        const GArray *groups)
{
    json_begin_array(json, key);
    for (unsigned i = 0; i < groups->len; i++) {
        progress_show_writing(json->out, "writing locks", i, groups->len);
        const struct group *group = group_at(groups, i);
        const struct profile_lock *lock = profile_lock_at(summary->profile, group->key.lock);
        json_begin_object(json, NULL);
        json_int(json, "id", group->key.lock);
        json_string(json, "kind", lock->kind == LOCK_UNKNOWN ? "" : lock_kind_name(lock->kind));
        json_int(json, "instances", lock->instances);
        write_metrics(json, group->metrics);
        write_histogram(json, "wait_histogram", &lock->wait);
        write_histogram(json, "hold_histogram", &lock->hold);
        write_sites(json, "holders", summary, group->key.lock, METRIC_BLAME_NS);
        write_sites(json, "waiters", summary, group->key.lock,
                    lock_kind_is_idle(lock->kind) ? METRIC_IDLE_NS : METRIC_WAIT_NS);
        json_end_object(json);
    }
    json_end_array(json);
}

void lock_data_write(struct json *json, const struct profile *profile)
{
    progress_show_writing(json->out, "ranking", 0, 0);
    struct summary *summary = summary_new(profile);
    json_begin_object(json, "whole");
    write_metrics(json, summary->totals);
    json_end_object(json);
    write_locks(json, "locks", summary, summary->locks);
    write_locks(json, "idle_locks", summary, summary->idle_locks);
    summary_free(summary);

    json_begin_array(json, "bucket_starts_ns");
    for (unsigned bucket = 0; bucket <= HISTOGRAM_BUCKETS; bucket++)
        json_int(json, NULL, (int64_t)histogram_bucket_start_ns(bucket));
    json_end_array(json);
}
