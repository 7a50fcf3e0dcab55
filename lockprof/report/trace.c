/* Each stall as slices on its threads' tracks, with an arrow from the holder to each victim. */
#include "lockprof/base/moment.h"
#include "lockprof/report/json_parts.h"
#include "lockprof/report/sentences.h"
#include "lockprof/report/stall_words.h"

struct trace {
    struct json json;
    const struct profile *profile;
    GHashTable *named; /* the tracks that have a name */
    int64_t origin_ns;
    int64_t arrows;
};

struct track {
    uint32_t thread;
    int32_t pid;
};

static void begin_event(struct trace *trace, const char *phase, const char *name,
                        struct track track, int64_t at_ns)
{
    /* A fleet's threads have no ids. */
    int64_t tid = profile_thread_at(trace->profile, track.thread)->tid ?: (int64_t)track.thread;
    json_begin_object(&trace->json, NULL);
    json_string(&trace->json, "ph", phase);
    json_string(&trace->json, "cat", "lockprof");
    json_string(&trace->json, "name", name);
    json_int(&trace->json, "pid", track.pid);
    json_int(&trace->json, "tid", tid);
    json_int(&trace->json, "ts", (at_ns - trace->origin_ns) / 1000);
}

static void name_track(struct trace *trace, struct track track)
{
    if (!g_hash_table_add(trace->named,
                          GSIZE_TO_POINTER((gsize)(uint32_t)track.pid << 32 | track.thread)))
        return;
    begin_event(trace, "M", "thread_name", track, trace->origin_ns);
    json_begin_object(&trace->json, "args");
    json_string(&trace->json, "name", profile_thread_at(trace->profile, track.thread)->name);
    json_end_object(&trace->json);
    json_end_object(&trace->json);
}

static void write_slice(struct trace *trace, const struct profile_stall *stall, struct track track,
                        const char *verb, int64_t length_ns)
{
    g_autofree char *name =
        g_strconcat(verb, profile_lock_at(trace->profile, stall->lock)->name, NULL);
    g_autofree char *time = moment_local_text(stall->span.start_ns, true);
    g_autofree char *sentence = sentence_plain(stall_sentence(trace->profile, stall), true);
    name_track(trace, track);
    begin_event(trace, "X", name, track, span_end_ns(stall->span) - length_ns);
    json_int(&trace->json, "dur", length_ns / 1000);
    json_begin_object(&trace->json, "args");
    json_string(&trace->json, "time", time);
    json_string(&trace->json, "summary", sentence);
    put_stall(&trace->json, trace->profile, stall);
    json_end_object(&trace->json);
    json_end_object(&trace->json);
}

static void write_arrow(struct trace *trace, struct track from, struct track to, int64_t at_ns)
{
    trace->arrows++;
    begin_event(trace, "s", "blocks", from, at_ns);
    json_int(&trace->json, "id", trace->arrows);
    json_end_object(&trace->json);
    begin_event(trace, "f", "blocks", to, at_ns + 1000);
    json_int(&trace->json, "id", trace->arrows);
    json_string(&trace->json, "bp", "e");
    json_end_object(&trace->json);
}

static void write_stall(struct trace *trace, const struct profile_stall *stall)
{
    struct track holder = {stall->holder.thread, stall->holder.pid};
    if (holder.thread)
        write_slice(trace, stall, holder, "holds ", stall->span.duration_ns);
    for (const struct stall_lane *lane = stall->lanes;
         lane < stall->lanes + STALL_LANES_KEPT && lane->thread; lane++) {
        struct track victim = {lane->thread, lane->pid};
        write_slice(trace, stall, victim, "waits for ", lane->wait_ns);
        if (holder.thread)
            write_arrow(trace, holder, victim, span_end_ns(stall->span) - lane->wait_ns / 2);
    }
}

void report_write_trace(FILE *out, const struct profile *profile)
{
    struct stall_list list = stall_list_of(profile);
    struct trace trace = {{.out = out},
                          profile,
                          g_hash_table_new(NULL, NULL),
                          .origin_ns = profile_extent(profile).start_ns};
    if (list.stalls->len)
        trace.origin_ns =
            MIN(trace.origin_ns, stall_of_list(&list, list.stalls->len - 1)->span.start_ns);
    g_autofree char *origin = moment_local_text(trace.origin_ns, true);
    json_begin_object(&trace.json, NULL);
    json_begin_array(&trace.json, "traceEvents");
    for (guint i = list.stalls->len; i-- > 0;)
        write_stall(&trace, stall_of_list(&list, i));
    json_end_array(&trace.json);
    json_string(&trace.json, "displayTimeUnit", "ms");
    json_begin_object(&trace.json, "otherData");
    json_string(&trace.json, "time_zero", origin);
    json_end_object(&trace.json);
    json_end_object(&trace.json);
    fputc('\n', out);
    g_hash_table_unref(trace.named);
    stall_list_clear(&list);
}
