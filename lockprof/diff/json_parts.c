#include "lockprof/diff/json_parts.h"

#include "lockprof/diff/wording.h"
#include "lockprof/profile/describe.h"

#include <math.h>

static void put_percentages(struct json *json, const struct diff_change *change)
{
    json_double(json, "change_pct", change->change_pct);
    json_double(json, "low_pct", change->low_pct);
    json_double(json, "high_pct", change->high_pct);
}

static void put_throughput(struct json *json, const struct diff_throughput *throughput)
{
    if (throughput->change.rate[BEFORE] <= 0) {
        json_null(json, "throughput");
        return;
    }
    json_begin_object(json, "throughput");
    json_double(json, "before_per_second", throughput->change.rate[BEFORE]);
    json_double(json, "after_per_second", throughput->change.rate[AFTER]);
    put_percentages(json, &throughput->change);
    json_double(json, "foretold_gain", throughput->foretold_gain ?: NAN);
    json_string(json, "foretold_lock", throughput->foretold_lock);
    json_end_object(json);
}

static void put_latency(struct json *json, const struct diff_change *latency)
{
    if (latency->rate[BEFORE] <= 0) {
        json_null(json, "latency");
        return;
    }
    json_begin_object(json, "latency");
    json_double(json, "before", latency->rate[BEFORE]);
    json_double(json, "after", latency->rate[AFTER]);
    put_percentages(json, latency);
    json_end_object(json);
}

static void put_change(struct json *json, const char *key, const struct diff_change *change)
{
    json_begin_object(json, key);
    json_string(json, "per", diff_per_name(change->per));
    json_double(json, "before_ns", change->rate[BEFORE]);
    json_double(json, "after_ns", change->rate[AFTER]);
    put_percentages(json, change);
    json_end_object(json);
}

void diff_put_whole(struct json *json, const struct diff *diff)
{
    json_string(json, "verdict", verdict_name(diff->verdict));
    json_string(json, "headline", diff->headline);
    for (int side = 0; side < SIDE_COUNT; side++) {
        json_begin_object(json, side == BEFORE ? "before" : "after");
        json_string(json, "title", diff->sides[side].title);
        json_int(json, "runs", diff->sides[side].runs);
        json_int(json, "duration_ns", diff->sides[side].duration_ns);
        json_end_object(json);
    }
    put_change(json, "total", &diff->total);
    json_bool(json, "conflicting", diff->conflicting);
    json_double(json, "bound_pct",
                diff->verdict == VERDICT_UNCHANGED || diff->verdict == VERDICT_INCONCLUSIVE
                    ? diff->bound_pct
                    : NAN);
    json_double(json, "more_runs", diff->more_runs ? (double)diff->more_runs : NAN);
    json_int(json, "confidence_pct", diff->confidence_pct);
    json_string(json, "ending", diff_ending_name(diff->ending));
    put_throughput(json, &diff->throughput);
    put_latency(json, &diff->throughput.latency);
    json_strings(json, "notes", diff->notes);
}

void diff_put_lock(struct json *json, const struct diff_lock *lock)
{
    json_string(json, "name", lock->name);
    json_string(json, "verdict", verdict_name(lock->verdict));
    json_string(json, "kind", lock_kind_name(lock->kind));
    json_string(json, "reason", *lock->reason ? lock->reason : NULL);
    json_string(json, "name_before", lock->name_before);
    json_bool(json, "matters", lock->matters);
    json_bool(json, "hangs", lock->hangs);
    json_string(json, "remark", lock->remark);
    put_change(json, "wait", &lock->wait);
    put_change(json, "judged", &lock->judged);
}
