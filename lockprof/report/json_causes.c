/* What the observer adds to the JSON report. */
#include "lockprof/analysis/causes.h"
#include "lockprof/analysis/cpu_use.h"
#include "lockprof/analysis/nested_waits.h"
#include "lockprof/analysis/thread_time.h"
#include "lockprof/report/json_parts.h"

static void put_parts(struct json *json, const struct thread_time *time)
{
    for (int part = 0; part < TIME_PART_COUNT; part++)
        put_estimate(json, time_part_key(part), time->parts[part]);
}

static void put_whole(struct json *json, const struct time_account *time, bool applies)
{
    if (!applies) {
        json_null(json, "thread_time");
        return;
    }
    json_begin_object(json, "thread_time");
    put_parts(json, &time->whole);
    json_end_object(json);
}

void put_thread_time(const struct document *document)
{
    struct json *json = document->json;
    const struct time_account *time = &document->findings->time;
    put_whole(json, time, time->covers_total);
    const GArray *groups = time->groups;
    json_begin_array(json, "thread_groups");
    for (guint i = 0; i < document_limit(document, groups); i++) {
        const struct thread_time *group = thread_group_at(time, i);
        json_begin_object(json, NULL);
        json_string(json, "name", group->name);
        json_int(json, "threads", group->threads);
        put_parts(json, group);
        json_end_object(json);
    }
    json_end_array(json);
}

void put_observer(const struct document *document)
{
    struct json *json = document->json;
    const struct observer_totals *totals = &document->profile->observation->totals;
    if (totals->observed_ns <= 0) {
        json_null(json, "observer");
        return;
    }
    json_begin_object(json, "observer");
    json_int(json, "observed_ns", totals->observed_ns);
    json_int(json, "moments", totals->moments);
    json_double(json, "overhead_pct", 100 * (double)totals->cost_ns / (double)totals->observed_ns);
    json_double(json, "cpus", (double)totals->capacity_ns / (double)totals->observed_ns);
    json_double(json, "free_cpus", cpu_use_of(document->profile).free);
    put_whole(json, &document->findings->time, !document->findings->time.covers_total);
    json_end_object(json);
}

void put_causes(const struct document *document, uint32_t lock)
{
    struct json *json = document->json;
    const struct profile *profile = document->profile;
    g_autoptr(GArray) causes = causes_of(document->summary, lock);
    struct nested_wait nested;
    if (profile->observation->totals.observed_ns == 0 &&
        find_nested_wait(document->summary, lock, &nested)) {
        struct profile_cause cause = {
            {{{.lock = lock}, {nested.lock, nested.stack}}, 2, STATE_WAITING, "", ""},
            nested.wait_ns};
        g_array_append_val(causes, cause);
    }
    json_begin_array(json, "causes");
    for (guint i = 0; i < document_limit(document, causes); i++) {
        const struct profile_cause *cause = cause_at(causes, i);
        json_begin_object(json, NULL);
        put_stack(document, cause_root(cause)->stack);
        json_string(json, "lock", profile_lock_at(profile, cause_root(cause)->lock)->name);
        json_string(json, "state", thread_state_name(cause->key.state));
        json_string(json, "call", cause->key.call[0] ? cause->key.call : NULL);
        json_string(json, "file", cause->key.file[0] ? cause->key.file : NULL);
        put_estimate(json, "wait_ns", cause->wait_ns);
        json_begin_array(json, "chain");
        for (uint32_t j = 0; j < cause->key.length; j++)
            json_string(json, NULL, profile_lock_at(profile, cause->key.links[j].lock)->name);
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
    json_double(json, "gain", document->findings->gains[lock].factor);
}
