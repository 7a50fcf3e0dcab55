#include "lockprof/base/json.h"
#include "lockprof/diff/write.h"
#include "lockprof/profile/summary.h"

enum {
    MOST_STACKS = 20
};

static void write_change(struct json *json, const char *key, const struct diff_change *change)
{
    json_begin_object(json, key);
    json_string(json, "per", diff_per_name(change->per));
    json_double(json, "before_ns", change->rate[BEFORE]);
    json_double(json, "after_ns", change->rate[AFTER]);
    json_double(json, "change_pct", change->change_pct);
    json_double(json, "low_pct", change->low_pct);
    json_double(json, "high_pct", change->high_pct);
    json_end_object(json);
}

static void write_stacks(struct json *json, const char *key, const GArray *stacks)
{
    json_begin_array(json, key);
    for (unsigned i = 0; i < MIN(stacks->len, MOST_STACKS); i++) {
        const struct diff_stack *entry = diff_stack_at(stacks, i);
        const struct profile_stack *stack = profile_stack_at(entry->profile, entry->stack);
        json_begin_object(json, NULL);
        json_begin_array(json, "stack");
        for (uint32_t depth = 0; depth < stack->depth; depth++)
            json_string(json, NULL,
                        profile_frame_at(entry->profile, stack->frames[depth])->function);
        json_end_array(json);
        json_double(json, "before_ns", entry->rate[BEFORE]);
        json_double(json, "after_ns", entry->rate[AFTER]);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_lock(struct json *json, const struct diff_lock *lock)
{
    json_begin_object(json, NULL);
    json_string(json, "name", lock->name);
    json_string(json, "verdict", verdict_name(lock->verdict));
    json_string(json, "kind", lock_kind_name(lock->kind));
    json_string(json, "name_before", lock->name_before);
    json_bool(json, "matters", lock->matters);
    json_bool(json, "hangs", lock->hangs);
    json_string(json, "remark", lock->remark);
    write_change(json, "wait", &lock->wait);
    write_change(json, "judged", &lock->judged);
    write_stacks(json, "holders", lock->stacks[ROLE_HOLDER]);
    write_stacks(json, "waiters", lock->stacks[ROLE_WAITER]);
    json_end_object(json);
}

void diff_write_json(FILE *out, const struct diff *diff, unsigned top)
{
    struct json json = {.out = out};
    json_begin_object(&json, NULL);
    json_int(&json, "version", 1);
    json_string(&json, "verdict", verdict_name(diff->verdict));
    json_string(&json, "headline", diff->headline);
    for (int side = 0; side < SIDE_COUNT; side++) {
        json_begin_object(&json, side == BEFORE ? "before" : "after");
        json_string(&json, "title", diff->sides[side].title);
        json_int(&json, "runs", diff->sides[side].runs);
        json_int(&json, "duration_ns", diff->sides[side].duration_ns);
        json_end_object(&json);
    }
    write_change(&json, "total", &diff->total);
    json_begin_array(&json, "locks");
    for (unsigned i = 0; i < diff->locks->len && (!top || i < top); i++)
        write_lock(&json, diff_lock_at(diff, i));
    json_end_array(&json);
    json_strings(&json, "notes", diff->notes);
    json_end_object(&json);
    fputc('\n', out);
}
