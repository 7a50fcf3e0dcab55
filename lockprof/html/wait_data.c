#include "lockprof/html/wait_data.h"

#include "lockprof/analysis/deadlocks.h"
#include "lockprof/base/names.h"
#include "lockprof/html/observed_data.h"
#include "lockprof/html/page.h"
#include "lockprof/profile/single_waits.h"
#include "lockprof/report/sentences.h"
#include "lockprof/report/stall_words.h"

/* On the timeline's clock, which skips the gaps between runs. Negative before the first. */
static int64_t time_covered_at(const struct profile *profile, int64_t at_ns)
{
    int64_t covered_ns = 0;
    for (unsigned i = 0; i < profile->spans->len; i++) {
        struct span span = g_array_index(profile->spans, struct span, i);
        int64_t into_ns = MIN(add_saturating(at_ns, -span.start_ns), span.duration_ns);
        add_to(&covered_ns, i == 0 ? into_ns : MAX(into_ns, 0));
    }
    return covered_ns;
}

static void write_stack(struct json *json, const char *key, const struct profile *profile,
                        uint32_t index)
{
    const struct profile_stack *stack = profile_stack_at(profile, index);
    json_begin_array(json, key);
    for (uint32_t depth = stack->depth; depth-- > 0;) {
        if (profile_frame_is_plumbing(profile, stack->frames[depth]))
            continue;
        g_autofree char *name =
            name_shorten(profile_frame_at(profile, stack->frames[depth])->function);
        json_string(json, NULL, name);
    }
    json_end_array(json);
}

/* NULL if only a wrapper is known to have taken the lock. */
static const struct profile_frame *owner_site(const struct profile *profile,
                                              const struct profile_wait *wait)
{
    const struct profile_frame *site = stack_site(profile, wait->owner_site);
    return frame_is_real_work(site) ? site : NULL;
}

static void write_wait(struct json *json, const struct profile *profile, struct live_wait live)
{
    const struct profile_wait *wait = live.wait;
    json_begin_object(json, NULL);
    json_int(json, "lock", wait->key.lock);
    json_bool(json, "is_contention", profile_is_lock(profile, wait->key.lock));
    json_bool(json, "in_deadlock", live.in_deadlock);
    json_bool(json, "is_in_total", wait->key.traits & TRAIT_OBSERVED);
    write_stack(json, "stack", profile, wait->key.stack);
    page_write_site(json, "site", profile, wait->key.stack);
    json_int(json, "thread", wait->key.thread);
    json_int(json, "labels", wait->key.labels);
    json_int(json, "owner", wait->owner);
    page_write_frame(json, "owner_site", owner_site(profile, wait));
    write_stack(json, "owner_stack", profile, wait->owner_stack);
    g_autofree char *activity =
        wait->owner_stack ? observed_activity(wait->owner_state, wait->owner_call) : NULL;
    json_string(json, "owner_activity", activity);
    json_int(json, "start_ms", wait->span.start_ns / 1000000);
    json_int(json, "began_ns", time_covered_at(profile, wait->span.start_ns));
    json_int(json, "duration_ns", wait->span.duration_ns);
    json_string(json, "trace_id", wait->trace_id);
    json_end_object(json);
}

static void write_party(struct json *json, const char *key, const struct profile *profile,
                        const struct stall_party *party)
{
    if (!party->thread) {
        json_null(json, key);
        return;
    }
    g_autofree char *title = party_text(profile, party, false);
    json_begin_object(json, key);
    json_int(json, "thread", party->thread);
    json_string(json, "title", title);
    write_stack(json, "stack", profile, party->stack);
    json_end_object(json);
}

static void write_stall(struct json *json, const struct profile *profile,
                        const struct profile_stall *stall)
{
    g_autofree char *sentence = sentence_plain(stall_sentence(profile, stall), true);
    json_begin_object(json, NULL);
    json_string(json, "sentence", sentence);
    json_int(json, "start_ms", stall->span.start_ns / 1000000);
    json_int(json, "began_ns", time_covered_at(profile, stall->span.start_ns));
    json_int(json, "duration_ns", stall->span.duration_ns);
    write_party(json, "holder", profile, &stall->holder);
    write_party(json, "victim", profile, &stall->victim);
    write_stack(json, "inner_stack", profile, stall->inner_stack);
    json_begin_array(json, "lanes");
    for (int i = 0; i < STALL_LANES_KEPT && stall->lanes[i].thread; i++) {
        json_begin_object(json, NULL);
        json_int(json, "thread", stall->lanes[i].thread);
        json_int(json, "wait_ns", stall->lanes[i].wait_ns);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_stalls(struct json *json, const struct findings *findings)
{
    g_autofree char *remark = sentence_plain(stall_log_sentence(findings, ALL_TIME), true);
    json_string(json, "stall_remark", remark ?: "");
    json_begin_array(json, "stalls");
    for (guint i = 0; i < findings->stalls.stalls->len; i++)
        write_stall(json, findings->profile, stall_of_list(&findings->stalls, i));
    json_end_array(json);
}

void wait_data_write(struct json *json, const struct findings *findings)
{
    const struct profile *profile = findings->profile;
    write_stalls(json, findings);
    json_int(json, "slowest_of_each", EXEMPLARS_PER_LOCK);
    json_begin_array(json, "slowest");
    for (unsigned i = 0; i < profile->exemplars->len; i++)
        write_wait(json, profile,
                   (struct live_wait){.wait = profile_wait_at(profile->exemplars, i)});
    json_end_array(json);

    const GArray *waits = findings->waits;
    json_begin_array(json, "in_progress");
    for (unsigned i = 0; i < waits->len; i++)
        write_wait(json, profile, g_array_index(waits, struct live_wait, i));
    json_end_array(json);
}
