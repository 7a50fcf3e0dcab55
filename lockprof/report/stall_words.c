#include "lockprof/report/stall_words.h"

#include "lockprof/base/moment.h"
#include "lockprof/profile/describe.h"
#include "lockprof/report/phrases.h"
#include "lockprof/report/wording.h"

enum {
    SOURCES_NAMED = 3
};

static void append_source(GString *text, const struct profile *profile,
                          const struct stall_source *source)
{
    g_autofree char *lock = lock_name(profile, source->lock),
                    *holder = function_name(source->holder);
    g_autofree char *time = moment_local_text(source->longest->span.start_ns, false);
    if (source->holder)
        g_string_append_printf(text, "%s held %s", holder, lock);
    else
        g_string_append_printf(text, "threads queued for %s", lock);
    if (source->count > 1)
        g_string_append_printf(text, " %u\ttimes,", source->count);
    g_string_append_printf(text, " for %s%s at\t%.8s", source->count > 1 ? "up to " : "",
                           human_duration((double)source->longest->span.duration_ns).text, time);
}

char *stalls_sentence(const struct findings *findings)
{
    const struct stall_list *list = &findings->stalls;
    if (list->stalls->len == 0)
        return NULL;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u%s stall%s: ", list->stalls->len, list->dropped ? " or more" : "",
                    plural(list->stalls->len));
    for (guint i = 0; i < MIN(list->sources->len, SOURCES_NAMED); i++) {
        g_string_append(text, i ? "; " : "");
        append_source(text, findings->profile, stall_source_at(list, i));
    }
    g_string_append(text, list->sources->len > SOURCES_NAMED ? "; and others. See --stalls."
                                                             : ". See --stalls.");
    return g_string_free(text, FALSE);
}

char *stall_sentence(const struct profile *profile, const struct profile_stall *stall)
{
    g_autofree char *lock = lock_name(profile, stall->lock);
    g_autofree char *holder = function_name(stall_holder_site(profile, stall));
    g_autofree char *length =
        g_strconcat(stall->is_observed ? "about " : "",
                    human_duration((double)stall->span.duration_ns).text, NULL);
    if (!stall->holder.thread)
        return g_strdup_printf(
            "%u thread%s waited for %s for up to %s; no one holder was seen to keep it so long",
            stall->waiters, plural(stall->waiters), lock, length);
    g_autofree char *activity =
        stall->state ? activity_words(stall->state, stall->call, stall->file) : NULL;
    return g_strdup_printf("%s held %s for %s%s%s; %u\tthread%s waited", holder, lock, length,
                           activity ? " " : "", activity ?: "", stall->waiters,
                           plural(stall->waiters));
}

char *stall_log_sentence(const struct findings *findings, struct span period)
{
    const struct profile *profile = findings->profile;
    const struct stall_list *list = &findings->stalls;
    struct span extent = profile_extent(profile);
    g_autofree char *from = moment_local_text(extent.start_ns, true),
                    *until = moment_local_text(span_end_ns(extent), true);
    g_autofree char *dropped_until = moment_local_text(list->dropped_until_ns, true);
    switch (stall_log_gap(profile, list, period)) {
    case LOG_NOT_KEPT:
        return g_strdup("Stalls may be missing: only the shim keeps a whole log, while it times "
                        "every wait, and a fleet keeps the longest.");
    case LOG_FILTERED:
        return g_strdup("Stalls that the filter leaves out are not shown.");
    case LOG_OUTSIDE_PROFILE:
        return g_strdup_printf(
            "The log does not cover all of that period: the profile is of %s to %s%s.", from, until,
            profile->spans->len > 1 ? ", with gaps" : "");
    case LOG_DROPPED:
        return g_strdup_printf("The log was full: up to %s stall%s dropped, the last at %s.",
                               human_count((double)list->dropped).text,
                               list->dropped == 1 ? " was" : "s were", dropped_until);
    default:
        if (list->stalls->len || findings_are_alarming(findings))
            return NULL;
        return g_strdup_printf(
            "There was no lock stall over %g ms%s.", (double)profile->stall_threshold_ns / 1e6,
            profile->gaps & GAP_RUNTIME_LOCKS ? ", among the locks that can be seen" : "");
    }
}

char *party_text(const struct profile *profile, const struct stall_party *party, bool with_process)
{
    g_autofree char *thread = thread_text(profile, party->thread),
                    *labels = labels_text(profile, party->labels);
    GString *text = g_string_new(thread);
    if (with_process)
        g_string_append_printf(text, " of process %d", party->pid);
    if (labels[0])
        g_string_append_printf(text, ", %s", labels);
    if (party->trace_id[0])
        g_string_append_printf(text, ", trace %s", party->trace_id);
    return g_string_free(text, FALSE);
}
