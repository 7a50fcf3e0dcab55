#include "lockprof/profile/observation.h"
#include "lockprof/report/json_parts.h"

static void put_functions(struct json *json, const char *key, const struct profile *profile,
                          uint32_t id)
{
    const struct profile_stack *stack = profile_stack_at(profile, id);
    json_begin_array(json, key);
    for (uint32_t i = 0; i < stack->depth; i++)
        json_string(json, NULL, profile_frame_at(profile, stack->frames[i])->function);
    json_end_array(json);
}

static void put_party(struct json *json, const char *key, const struct profile *profile,
                      const struct stall_party *party)
{
    if (!party->thread) {
        json_null(json, key);
        return;
    }
    const struct profile_labels *labels = profile_labels_at(profile, party->labels);
    json_begin_object(json, key);
    json_string(json, "name", profile_thread_at(profile, party->thread)->name);
    json_int(json, "tid", profile_thread_at(profile, party->thread)->tid);
    json_int(json, "pid", party->pid);
    json_begin_object(json, "labels");
    for (uint32_t i = 0; i < labels->count; i++)
        json_string(json, labels->pairs[i].key, labels->pairs[i].value);
    json_end_object(json);
    json_string(json, "trace_id", party->trace_id[0] ? party->trace_id : NULL);
    json_end_object(json);
}

static void put_cause(struct json *json, const struct profile *profile,
                      const struct profile_stall *stall)
{
    if (stall->state == STATE_UNEXPLAINED) {
        json_null(json, "cause");
        return;
    }
    json_begin_object(json, "cause");
    json_string(json, "state", thread_state_name(stall->state));
    json_string(json, "call", stall->call[0] ? stall->call : NULL);
    json_string(json, "file", stall->file[0] ? stall->file : NULL);
    put_functions(json, "stack", profile, stall->inner_stack);
    json_end_object(json);
}

void put_stall(struct json *json, const struct profile *profile, const struct profile_stall *stall)
{
    json_int(json, "start_unix_ns", stall->span.start_ns);
    json_int(json, "length_ns", stall->span.duration_ns);
    json_string(json, "lock", profile_lock_at(profile, stall->lock)->name);
    json_int(json, "waiters", stall->waiters);
    json_int(json, "wait_ns", stall->wait_ns);
    put_party(json, "holder", profile, &stall->holder);
    put_party(json, "waiter", profile, &stall->victim);
    put_functions(json, "holder_stack", profile, stall->holder.stack);
    put_functions(json, "waiter_stack", profile, stall->victim.stack);
    put_cause(json, profile, stall);
}

void put_stalls(const struct document *document)
{
    struct json *json = document->json;
    const struct stall_list *list = &document->findings->stalls;
    const struct profile *profile = document->profile;
    json_begin_array(json, "stalls");
    for (guint i = 0; i < MIN(list->stalls->len, document->options->top ?: G_MAXUINT); i++) {
        json_begin_object(json, NULL);
        put_stall(json, profile, stall_of_list(list, i));
        json_end_object(json);
    }
    json_end_array(json);
    struct span period =
        document->options->period.duration_ns ? document->options->period : ALL_TIME;
    json_begin_object(json, "stall_log");
    json_int(json, "threshold_ns", MAX(profile->stall_threshold_ns, 0));
    json_int(json, "dropped", list->dropped);
    json_bool(json, "is_whole", stall_log_gap(profile, list, period) == LOG_WHOLE);
    json_end_object(json);
}
