#include "lockprof/analysis/advice.h"
#include "lockprof/base/terminal.h"
#include "lockprof/profile/uncertainty.h"
#include "lockprof/report/json_parts.h"

static void put_identity(struct json *json, const struct profile_lock *lock)
{
    json_string(json, "name", lock->name);
    json_string(json, "kind", lock_kind_name(lock->kind));
    json_string(json, "group", wait_group_name(lock->group));
    json_string(json, "reason", lock->reason[0] ? lock->reason : NULL);
    json_int(json, "instances", lock->instances);
    if (!lock->hottest_instance) {
        json_null(json, "hottest_instance");
        return;
    }
    g_autofree char *address = g_strdup_printf("0x%" G_GINT64_MODIFIER "x", lock->hottest_instance);
    json_begin_object(json, "hottest_instance");
    json_string(json, "address", address);
    json_int(json, "wait_ns", lock->hottest_wait_ns);
    json_end_object(json);
}

static void put_histogram(struct json *json, const char *key, const struct histogram *histogram)
{
    json_begin_object(json, key);
    json_int(json, "p50_ns", histogram_percentile_ns(histogram, 0.5));
    json_int(json, "p99_ns", histogram_percentile_ns(histogram, 0.99));
    json_int(json, "longest_ns", histogram->longest_ns);
    json_begin_array(json, "buckets");
    for (unsigned i = 0; histogram->weights && i < HISTOGRAM_BUCKETS; i++) {
        if (!histogram->weights[i])
            continue;
        json_begin_object(json, NULL);
        json_int(json, "from_ns", (int64_t)histogram_bucket_start_ns(i));
        json_int(json, "count", histogram->weights[i]);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void put_exact(struct json *json, const struct profile_lock *lock)
{
    if (!lock->has_exact) {
        json_null(json, "exact");
        return;
    }
    json_begin_object(json, "exact");
    json_int(json, "contentions", lock->exact_contentions);
    json_int(json, "wait_ns", lock->exact_wait_ns);
    json_end_object(json);
}

static void put_modes(const struct document *document, uint32_t lock)
{
    g_autoptr(GArray) modes = summary_rank_all(document->summary, lock, BY_MODE, METRIC_WAIT_NS);
    for (uint32_t mode = MODE_READ; mode <= MODE_WRITE; mode++) {
        json_begin_object(document->json, lock_mode_name(mode));
        put_metrics(document, group_of_mode(modes, mode)->metrics, LOCK_METRICS);
        json_end_object(document->json);
    }
}

static void put_stacks(const struct document *document, const char *key, uint32_t lock,
                       enum metric metric, unsigned metrics)
{
    struct json *json = document->json;
    g_autoptr(GArray) stacks = summary_rank(document->summary, lock, BY_STACK, metric);
    json_begin_array(json, key);
    for (guint i = 0; i < document_limit(document, stacks); i++) {
        const struct group *group = group_at(stacks, i);
        json_begin_object(json, NULL);
        put_stack(document, group->key.stack);
        put_metrics(document, group->metrics, metrics);
        if (metric == METRIC_BLAME_NS) {
            json_string(json, "hold_quality",
                        hold_quality_name(uncertainty_of_hold(NULL, group->metrics)));
            put_site(document, "acquired_at", group->key.acquired_at);
        }
        put_site(document, metric == METRIC_BLAME_NS ? "released_at" : "site", group->key.stack);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_exemplars(const struct document *document, uint32_t lock)
{
    const GArray *exemplars = document->profile->exemplars;
    json_begin_array(document->json, "exemplars");
    for (guint i = 0; i < exemplars->len; i++) {
        const struct profile_wait *wait = profile_wait_at(exemplars, i);
        if (wait->key.lock != lock)
            continue;
        json_begin_object(document->json, NULL);
        put_wait(document, wait);
        json_end_object(document->json);
    }
    json_end_array(document->json);
}

static void put_advice(const struct document *document, const struct group *totals)
{
    g_autoptr(GArray) list =
        advice_for(document->summary, totals, &document->findings->behaviours[totals->key.lock]);
    json_begin_array(document->json, "advice");
    for (guint i = 0; i < list->len; i++) {
        json_begin_object(document->json, NULL);
        json_string(document->json, "kind", advice_at(list, i)->kind);
        json_string(document->json, "text", advice_at(list, i)->text);
        json_end_object(document->json);
    }
    json_end_array(document->json);
}

static void put_behaviour(struct json *json, const struct behaviour *seen)
{
    json_int(json, "retake_wait_ns", saturated(seen->retaking_ns));
    json_int(json, "try_loop_wait_ns", saturated(seen->trying_ns));
    json_int(json, "futile_waits", saturated(seen->futile_sleeps));
}

static void put_lock(const struct document *document, const struct group *totals)
{
    struct json *json = document->json;
    uint32_t id = totals->key.lock;
    const struct profile_lock *lock = profile_lock_at(document->profile, id);
    put_identity(json, lock);
    put_metrics(document, totals->metrics, LOCK_METRICS | CALLER_METRICS);
    json_string(json, "hold_quality",
                hold_quality_name(uncertainty_of_hold(lock, totals->metrics)));
    put_left_out(document, lock->left_out);
    put_behaviour(json, &document->findings->behaviours[id]);
    put_advice(document, totals);
    put_causes(document, id);
    if (lock->kind == LOCK_RWLOCK)
        put_modes(document, id);
    json_int(json, "measured_blame_ns", lock->measured_blame_ns);
    json_int(json, "samples", lock->samples);
    put_exact(json, lock);
    put_histogram(json, "wait_histogram", &lock->wait);
    put_histogram(json, "hold_histogram", &lock->hold);
    json_begin_object(json, "timeline");
    put_series(document, "wait_ns", document->timeline->locks[id].wait_ns);
    put_series(document, "rate_pct", document->timeline->locks[id].rate_pct);
    json_end_object(json);
    put_exemplars(document, id);
    put_stacks(document, "waiters", id, METRIC_WAIT_NS,
               WAITER_METRICS | FAILURE_METRICS | (lock->group == GROUP_LOCK ? 0 : IDLE_METRICS));
    put_stacks(document, "holders", id, METRIC_BLAME_NS, HOLDER_METRICS);
    put_stacks(document, "callers", id, METRIC_CALL_NS, CALLER_METRICS);
}

static void put_list(const struct document *document, const char *key, const GArray *locks)
{
    json_begin_array(document->json, key);
    for (guint i = 0; i < document_limit(document, locks); i++) {
        progress_show_writing(document->json->out, "writing locks", i,
                              document_limit(document, locks));
        json_begin_object(document->json, NULL);
        put_lock(document, group_at(locks, i));
        json_end_object(document->json);
    }
    json_end_array(document->json);
    progress_end();
}

void put_locks(const struct document *document)
{
    put_list(document, "locks", document->summary->locks);
}

void put_other_waits(const struct document *document)
{
    put_list(document, "other_waits", document->summary->other_waits);
}

void put_idle_locks(const struct document *document)
{
    const GArray *locks = document->summary->idle_locks;
    json_begin_array(document->json, "idle_locks");
    for (guint i = 0; i < document_limit(document, locks); i++) {
        const struct group *totals = group_at(locks, i);
        const struct profile_lock *lock = profile_lock_at(document->profile, totals->key.lock);
        json_begin_object(document->json, NULL);
        put_lock(document, totals);
        put_metrics(document, totals->metrics, IDLE_METRICS);
        put_histogram(document->json, "idle_histogram", &lock->wait);
        json_end_object(document->json);
    }
    json_end_array(document->json);
}
