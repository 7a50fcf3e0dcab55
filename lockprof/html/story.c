#include "lockprof/html/story.h"

#include "lockprof/html/observed_data.h"
#include "lockprof/html/page.h"
#include "lockprof/profile/describe.h"
#include "lockprof/profile/own_code.h"
#include "lockprof/report/sentences.h"
#include "lockprof/report/wording.h"

enum {
    ROOTS_SHOWN = 4
};

static void write_activities(struct json *json, const struct root *root)
{
    json_begin_array(json, "activities");
    for (unsigned i = 0; i < root->activity_count; i++) {
        const struct activity *activity = &root->activities[i];
        g_autofree char *words = observed_activity(activity->state, activity->call);
        json_begin_object(json, NULL);
        json_string(json, "state", thread_state_name(activity->state));
        json_string(json, "words", words);
        json_int(json, "wait_ns", activity->wait_ns);
        json_end_object(json);
    }
    json_end_array(json);
}

/* From the leaf outwards. */
static void write_root_stack(struct json *json, const struct profile *profile,
                             const struct root *root)
{
    uint32_t stack = cause_root(&root->heaviest)->stack, site = stack_shown_depth(profile, stack);
    json_begin_array(json, "stack");
    for (uint32_t depth = root->holder ? site : 0; depth > 0; depth--) {
        const struct profile_frame *frame = stack_frame_at(profile, stack, depth);
        if (depth == site || !is_scaffolding(frame))
            page_write_frame(json, NULL, frame);
    }
    json_end_array(json);
}

static void write_root(struct json *json, const struct findings *findings, const struct root *root)
{
    const struct profile *profile = findings->profile;
    const struct cause_key *chain = &root->heaviest.key;
    uint32_t next = findings_next_in_cycle(findings, root->lock);
    json_begin_object(json, NULL);
    page_write_estimate(json, "wait_ns", root->wait_ns);
    json_bool(json, "is_known", root->is_known);
    json_string(json, "closes_on", next == NO_LOCK ? NULL : profile_lock_at(profile, next)->name);
    write_activities(json, root);
    write_root_stack(json, profile, root);
    json_begin_array(json, "links");
    for (uint32_t i = 0; i < chain->length; i++) {
        json_begin_object(json, NULL);
        json_string(json, "lock", profile_lock_at(profile, chain->links[i].lock)->name);
        page_write_frame(json, "holder", holding_frame(findings->summary, chain->links[i]));
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_gain(struct json *json, struct gain gain)
{
    g_autofree char *sentence = sentence_plain(gain_sentence(gain), true);
    if (!sentence) {
        json_null(json, "gain");
        return;
    }
    json_begin_object(json, "gain");
    json_double(json, "factor", gain.is_little ? NAN : gain.factor);
    json_string(json, "sentence", sentence);
    json_end_object(json);
}

void story_write(struct json *json, const struct findings *findings, const struct story *story)
{
    guint shown = MIN(story->roots->len, ROOTS_SHOWN);
    json_begin_array(json, "causes");
    for (guint i = 0; i < shown; i++)
        write_root(json, findings, root_at(story->roots, i));
    json_end_array(json);
    json_int(json, "causes_left_out", story->roots->len - shown);
    write_gain(json, findings->gains[story->lock->key.lock]);
    json_begin_array(json, "advice");
    for (guint i = 0; i < story->advice->len; i++)
        json_string(json, NULL, advice_at(story->advice, i)->text);
    json_end_array(json);
}
