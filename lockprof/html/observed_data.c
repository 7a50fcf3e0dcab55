#include "lockprof/html/observed_data.h"

#include "lockprof/analysis/causes.h"
#include "lockprof/html/packed.h"
#include "lockprof/html/page.h"
#include "lockprof/report/wording.h"

static void write_time(struct json *json, const struct thread_time *time)
{
    json_begin_object(json, NULL);
    json_string(json, "name", time->name);
    json_int(json, "threads", time->threads);
    json_int(json, "total_ns", time->total_ns);
    json_begin_array(json, "parts");
    for (enum time_part part = 0; part < TIME_PART_COUNT; part++)
        page_write_estimate(json, NULL, time->parts[part]);
    json_end_array(json);
    json_end_object(json);
}

void observed_write_thread_time(struct json *json, const struct time_account *time)
{
    json_begin_array(json, "time_parts");
    for (enum time_part part = 0; part < TIME_PART_COUNT; part++) {
        json_begin_object(json, NULL);
        json_string(json, "key", time_part_key(part));
        json_string(json, "words", time_part_words(part));
        json_end_object(json);
    }
    json_end_array(json);

    json_bool(json, "time_covers_total", time->covers_total);
    json_begin_array(json, "thread_time");
    if (time->whole.total_ns > 0)
        write_time(json, &time->whole);
    for (unsigned i = 0; time->whole.total_ns > 0 && i < time->groups->len; i++)
        write_time(json, thread_group_at(time, i));
    json_end_array(json);
}

char *observed_activity(enum thread_state state, const char *call)
{
    static const char *const words[THREAD_STATE_COUNT] = {
        [STATE_UNEXPLAINED] = "not seen",
        [STATE_RUNNING] = "running",
        [STATE_RUNNABLE] = "queued for a CPU",
        [STATE_SLEEPING] = "sleeping",
        [STATE_IO] = "in I/O",
        [STATE_WAITING] = "waiting",
        [STATE_IDLE] = "waiting for work",
        [STATE_FAULTING] = "in page faults",
        [STATE_THROTTLED] = "throttled by its quota",
    };
    return call && *call ? g_strdup_printf("%s (%s)", words[state], call) : g_strdup(words[state]);
}

static void append_name(GPtrArray *names, struct stack_table *stacks, const char *opening,
                        const char *text)
{
    g_autofree char *name = g_strconcat("[", opening, text, "]", NULL);
    g_ptr_array_add(names, (char *)stack_table_keep(stacks, name));
}

/* A chain joins several stacks, so each goes without its wrappers and its thread's start. */
static void append_code(GPtrArray *names, const struct profile *profile, uint32_t index)
{
    const struct profile_stack *stack = profile_stack_at(profile, index);
    for (uint32_t depth = 0, site = stack_site_depth(profile, index); depth < stack->depth;
         depth++) {
        const char *function = profile_frame_at(profile, stack->frames[depth])->function;
        if (depth + 1 == site ||
            !(is_scaffolding(profile_frame_at(profile, stack->frames[depth])) ||
              profile_frame_is_plumbing(profile, stack->frames[depth])))
            g_ptr_array_add(names, (char *)function);
    }
}

GPtrArray *observed_chain_names(struct stack_table *stacks, const struct profile *profile,
                                const struct cause_key *key)
{
    GPtrArray *names = g_ptr_array_new();
    for (uint32_t i = 0; i < key->length; i++) {
        if (i > 0)
            append_name(names, stacks, "waits for ",
                        profile_lock_at(profile, key->links[i].lock)->name);
        append_code(names, profile, key->links[i].stack);
    }
    g_autofree char *activity = observed_activity(key->state, key->call);
    append_name(names, stacks, "", activity);
    return names;
}

void observed_write_cause_rows(struct json *json, const struct summary *summary,
                               struct stack_table *stacks)
{
    g_autoptr(GArray) causes = causes_of(summary, EVERY_LOCK);
    GString *rows = packed_new();
    for (unsigned i = 0; i < causes->len; i++) {
        const struct profile_cause *cause = cause_at(causes, i);
        g_autoptr(GPtrArray) names = observed_chain_names(stacks, summary->profile, &cause->key);
        page_pack_row(rows, &(struct row_key){.lock = cause->key.links[0].lock},
                      stack_table_add_names(stacks, names), cause->wait_ns);
    }
    packed_write(rows, json, "cause_ns");
}
