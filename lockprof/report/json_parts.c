#include "lockprof/report/json_parts.h"

#include <math.h>

guint document_limit(const struct document *document, const GArray *list)
{
    return document->options->top ? MIN(document->options->top, list->len) : list->len;
}

void put_estimate(struct json *json, const char *key, struct estimate estimate)
{
    json_begin_object(json, key);
    json_int(json, "value", estimate.value);
    json_int(json, "error", llround(fmin(estimate_error(estimate), 0x1p62)));
    json_end_object(json);
}

void put_metrics(const struct document *document, const struct estimate *metrics, unsigned set)
{
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        if (!(set & 1 << metric))
            continue;
        if (metric_is_unknown(document->profile, metrics, metric))
            json_null(document->json, metric_name(metric));
        else
            put_estimate(document->json, metric_name(metric), metrics[metric]);
    }
}

void put_left_out(const struct document *document, struct left_out left_out)
{
    if (!document->profile->filter[0]) {
        json_null(document->json, "left_out");
        return;
    }
    json_begin_object(document->json, "left_out");
    json_int(document->json, "wait_ns", left_out.wait_ns);
    json_int(document->json, "blame_ns", left_out.blame_ns);
    json_end_object(document->json);
}

static const struct quoted_name *quoted_name(const struct document *document, uint32_t frame)
{
    struct quoted_name *name = &document->names[frame];
    if (!name->text) {
        name->text = json_quote(profile_frame_at(document->profile, frame)->function);
        name->size = strlen(name->text);
    }
    return name;
}

void put_stack(const struct document *document, uint32_t stack)
{
    const struct profile_stack *frames = profile_stack_at(document->profile, stack);
    size_t size = strlen("[]");
    for (uint32_t i = 0; i < frames->depth; i++)
        size += quoted_name(document, frames->frames[i])->size + 1;
    char *end = stpcpy(g_string_set_size(document->scratch, size)->str, "[");
    for (uint32_t i = 0; i < frames->depth; i++) {
        const struct quoted_name *name = &document->names[frames->frames[i]];
        if (i)
            *end++ = ',';
        end = mempcpy(end, name->text, name->size);
    }
    stpcpy(end, "]");
    json_raw(document->json, "stack", document->scratch->str);
}

void put_site(const struct document *document, const char *key, uint32_t stack)
{
    put_frame(document, key, stack_site(document->profile, stack));
}

void put_frame(const struct document *document, const char *key, const struct profile_frame *site)
{
    struct json *json = document->json;
    if (!site || frame_is_marker(site)) {
        json_null(json, key);
        return;
    }
    json_begin_object(json, key);
    uint32_t frame = (uint32_t)(site - profile_frame_at(document->profile, 0));
    json_raw(json, "function", quoted_name(document, frame)->text);
    json_string(json, "file", site->file);
    json_int(json, "line", site->line);
    json_end_object(json);
}

static void put_thread(const struct document *document, const char *key, uint32_t thread)
{
    if (thread == 0) {
        json_null(document->json, key);
        return;
    }
    json_begin_object(document->json, key);
    json_string(document->json, "name", profile_thread_at(document->profile, thread)->name);
    json_int(document->json, "tid", profile_thread_at(document->profile, thread)->tid);
    json_end_object(document->json);
}

void put_series(const struct document *document, const char *key, const double *values)
{
    json_begin_array(document->json, key);
    for (unsigned i = 0; values && i < document->timeline->bins; i++)
        json_double(document->json, NULL, values[i]);
    json_end_array(document->json);
}

void put_wait(const struct document *document, const struct profile_wait *wait)
{
    struct json *json = document->json;
    json_string(json, "lock", profile_lock_at(document->profile, wait->key.lock)->name);
    json_string(json, "mode", lock_mode_name(wait->key.mode));
    json_int(json, "wait_ns", wait->span.duration_ns);
    json_int(json, "start_unix_ns", wait->span.start_ns);
    put_thread(document, "thread", wait->key.thread);
    put_thread(document, "owner", wait->owner);
    put_site(document, "owner_site", wait->owner_site);
    put_stack(document, wait->key.stack);
    put_site(document, "site", wait->key.stack);
    const struct profile_labels *labels = profile_labels_at(document->profile, wait->key.labels);
    json_begin_object(json, "labels");
    for (uint32_t i = 0; i < labels->count; i++)
        json_string(json, labels->pairs[i].key, labels->pairs[i].value);
    json_end_object(json);
    json_string(json, "trace_id", wait->trace_id && wait->trace_id[0] ? wait->trace_id : NULL);
}
